package gate

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
)

const (
	// SendBufferBytes bounds what a caller who never reads has the node format and
	// the kernel hold. Left alone, Linux takes 4 MB for each.
	SendBufferBytes = 128 << 10
	acceptPause     = 50 * time.Millisecond
	stopPoll        = 5 * time.Millisecond
)

// Listener is one port behind a gate.
type Listener struct {
	gate   *Gate
	tcp    net.Listener
	secure *tls.Config
	conns  *xsync.Map[*Conn, struct{}]

	stopping context.Context
	stop     context.CancelFunc
	// accepting is held by Serve, so that Shutdown misses no connection.
	accepting sync.Mutex
}

// Listen puts a TCP listener behind the gate. It speaks TLS unless secure is nil.
func (g *Gate) Listen(tcp net.Listener, secure *tls.Config) *Listener {
	l := &Listener{gate: g, tcp: tcp, secure: secure, conns: xsync.NewMap[*Conn, struct{}]()}
	l.stopping, l.stop = context.WithCancel(context.Background())
	return l
}

// Serve calls serve for each connection, in a goroutine of its own, and closes
// the connection after it. It returns once Shutdown has begun.
func (l *Listener) Serve(serve func(*Conn)) {
	l.accepting.Lock()
	defer l.accepting.Unlock()
	for l.stopping.Err() == nil {
		accepted, err := l.tcp.Accept()
		if err != nil {
			// Such as a lack of file descriptors, which passes.
			time.Sleep(acceptPause)
			continue
		}
		// The place is taken second, or a port with no callers would keep one.
		if l.gate.places.Acquire(l.stopping, 1) != nil {
			_ = accepted.Close() // nothing was written to it
			return
		}
		c := l.admit(accepted.(*net.TCPConn))
		go func() {
			defer l.release(c)
			serve(c)
		}()
	}
}

func (l *Listener) admit(tcp *net.TCPConn) *Conn {
	g := l.gate
	_ = tcp.SetWriteBuffer(SendBufferBytes) // fails only once closed
	c := &Conn{Conn: newSocket(tcp), tcp: tcp, gate: g, readRound: -1, writeRound: -1}
	if l.secure != nil {
		c.Conn = tls.Server(c.Conn, l.secure)
	}
	if c.frugal = g.roomy.Add(1) > mostRoomy; c.frugal {
		g.roomy.Add(-1)
	}
	if g.open.Add(1) == g.Most {
		g.Full()
	}
	l.conns.Store(c, struct{}{})
	return c
}

func (l *Listener) release(c *Conn) {
	c.end()
	if !c.frugal {
		l.gate.roomy.Add(-1)
	}
	l.gate.open.Add(-1)
	l.gate.places.Release(1)
	l.conns.Delete(c)
}

// Stopping reports whether Shutdown has begun.
func (l *Listener) Stopping() bool { return l.stopping.Err() != nil }

// Shutdown stops accepting. After grace it ends each connection that is between
// requests, and when ctx ends it cuts the rest.
func (l *Listener) Shutdown(ctx context.Context, grace time.Duration) error {
	l.stop()
	err := l.tcp.Close()
	l.accepting.Lock()
	defer l.accepting.Unlock()
	for began := time.Now(); l.conns.Size() > 0; time.Sleep(stopPoll) {
		late := ctx.Err()
		for c := range l.conns.All() {
			if late != nil {
				_ = c.tcp.Close() // its answer is given up
			} else if time.Since(began) >= grace {
				c.interrupt()
			}
		}
		if late != nil {
			return errors.Join(err, late)
		}
	}
	return err
}
