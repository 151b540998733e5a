package gate

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket reads and writes with recvfrom and sendto. They skip the kernel's layer
// for files and, as they never block, need not tell Go's scheduler either.
type socket struct {
	net.Conn
	raw        syscall.RawConn
	in, out    transfer
	recv, send func(fd uintptr) bool
}

// transfer is a read or a write in progress.
type transfer struct {
	p     []byte
	done  int
	errno syscall.Errno
}

func newSocket(tcp *net.TCPConn) net.Conn {
	s := &socket{Conn: tcp}
	s.raw, _ = tcp.SyscallConn() // fails only for a nil connection
	s.recv = func(fd uintptr) bool { return s.in.try(unix.SYS_RECVFROM, fd, 0) }
	s.send = func(fd uintptr) bool { return s.out.try(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL) }
	return s
}

// try reports whether the call came to an end, as against having to wait.
func (t *transfer) try(call, fd, flags uintptr) bool {
	n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(t.p))), uintptr(len(t.p)), flags, 0, 0)
	if errno == 0 {
		t.done = int(n)
	} else if errno != unix.EAGAIN {
		t.errno = errno
	}
	return errno != unix.EAGAIN
}

// end lets go of the caller's buffer.
func (t *transfer) end(op string, err error) (int, error) {
	done, errno := t.done, t.errno
	if *t = (transfer{}); errno != 0 {
		err = &net.OpError{Op: op, Net: "tcp", Err: os.NewSyscallError(op, errno)}
	}
	return done, err
}

func (s *socket) Read(p []byte) (int, error) {
	s.in.p = p
	n, err := s.in.end("read", s.raw.Read(s.recv))
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) {
		s.out.p = p[written:]
		n, err := s.out.end("write", s.raw.Write(s.send))
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
