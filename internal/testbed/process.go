package testbed

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Process is a server or node that can be stopped, killed, frozen and started
// again on the same address and data.
type Process struct {
	// Addr is the host:port that clients connect to.
	Addr string

	bed     *Bed
	label   string
	dir     string
	command func() *exec.Cmd
	answers func() error
	last    atomic.Pointer[child]
}

// child is one life of a Process. status is valid once exited is closed.
type child struct {
	process *os.Process
	exited  chan struct{}
	status  int
}

// newProcess reserves an address and a directory. The caller sets command and
// answers.
func (b *Bed) newProcess(label string) *Process {
	b.owner.Helper()
	p := &Process{Addr: b.FreeAddr(), bed: b, label: label, dir: b.NewDir(label)}
	b.owner.Cleanup(func() {
		p.Kill()
		if b.owner.Failed() {
			b.owner.Logf("log of %s at %s:\n%s", p.label, p.Addr, lastLines(p.Log(), 25))
		}
	})
	return p
}

// NewProcess prepares any other program, whose command runs in a directory of its
// own. The bed cannot tell when it is up, so Start waits no longer than Launch.
func (b *Bed) NewProcess(label string, command func(dir string) *exec.Cmd) *Process {
	b.owner.Helper()
	p := b.newProcess(label)
	p.command = func() *exec.Cmd { return command(p.dir) }
	p.answers = func() error { return nil }
	return p
}

// spawn starts cmd so that the kernel kills it when this process dies, however
// it dies. The kernel watches the thread that forked, so that thread is held
// until the child has exited.
func spawn(cmd *exec.Cmd) (*child, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	c := &child{exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		c.process = cmd.Process
		started <- err
		if err == nil {
			_ = cmd.Wait()
			c.status = cmd.ProcessState.ExitCode()
			close(c.exited)
		}
	}()
	return c, <-started
}

// runToEnd returns cmd's exit status and all that it printed.
func runToEnd(cmd *exec.Cmd) (int, string, error) {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	c, err := spawn(cmd)
	if err != nil {
		return 0, "", err
	}
	<-c.exited
	return c.status, output.String(), nil
}

// run returns what cmd printed, and fails the bed unless cmd succeeds.
func (b *Bed) run(cmd *exec.Cmd) string {
	b.owner.Helper()
	status, output, err := runToEnd(cmd)
	if status != 0 {
		err = fmt.Errorf("exit status %d\n%s", status, output)
	}
	b.must(err, cmd.String())
	return output
}

// Launch starts the process and returns without waiting for it to answer.
func (p *Process) Launch() {
	p.bed.owner.Helper()
	if p.Running() {
		p.bed.owner.Fatalf("testbed: %s is already running", p.label)
	}
	log, err := os.OpenFile(p.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	p.bed.must(err, "open the log of "+p.label)
	cmd := p.command()
	cmd.Dir = p.dir
	// A pipe, so that a limit on the size of the process's files spares its log.
	pipe := io.MultiWriter(log)
	cmd.Stdout, cmd.Stderr = pipe, pipe
	c, err := spawn(cmd)
	p.bed.must(err, "start "+p.label)
	go func() {
		<-c.exited
		_ = log.Close()
	}()
	p.last.Store(c)
}

// Start starts the process and waits until it answers.
func (p *Process) Start() {
	p.bed.owner.Helper()
	p.Launch()
	p.WaitUp()
}

// WaitUp waits until a launched process answers.
func (p *Process) WaitUp() {
	p.bed.owner.Helper()
	p.await("answer", p.answers)
}

func (p *Process) await(what string, try func() error) {
	p.bed.owner.Helper()
	err := retry(p.last.Load().exited, try)
	if err != nil && !p.Running() {
		err = fmt.Errorf("it exited with status %d", p.last.Load().status)
	}
	p.bed.must(err, "wait for "+p.label+" to "+what)
}

// Running reports whether the process exists, frozen or not.
func (p *Process) Running() bool {
	c := p.last.Load()
	if c == nil {
		return false
	}
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// PID is the process ID of the latest start.
func (p *Process) PID() int { return p.last.Load().process.Pid }

// Signal sends sig if the process is running.
func (p *Process) Signal(sig syscall.Signal) {
	if c := p.last.Load(); c != nil {
		if err := c.process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
			p.bed.owner.Errorf("testbed: signal %s: %v", p.label, err)
		}
	}
}

// Wait waits for the process to exit and returns its status, -1 if a signal
// ended it.
func (p *Process) Wait() int {
	p.bed.owner.Helper()
	c := p.last.Load()
	select {
	case <-c.exited:
	case <-time.After(patience):
		p.bed.owner.Fatalf("testbed: %s did not exit", p.label)
	}
	return c.status
}

// Stop sends SIGTERM and returns the exit status.
func (p *Process) Stop() int {
	p.bed.owner.Helper()
	p.Signal(syscall.SIGTERM)
	p.Thaw()
	return p.Wait()
}

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	if c := p.last.Load(); c != nil {
		p.Signal(syscall.SIGKILL)
		<-c.exited
	}
}

// Freeze suspends the process. Its connections stay open and go unanswered.
// It returns once every thread has stopped, as one may be in a system call.
func (p *Process) Freeze() {
	if !p.Running() {
		return
	}
	p.Signal(syscall.SIGSTOP)
	_ = retry(p.last.Load().exited, func() error { // one that has exited is still enough
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.PID()))
		for _, thread := range threads {
			if status, err := os.ReadFile(thread); err == nil && !strings.Contains(string(status), "State:\tT") {
				return errors.New("a thread runs")
			}
		}
		return nil
	})
}

// Thaw resumes a frozen process.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// LogPath is the file that collects the output of every start.
func (p *Process) LogPath() string { return filepath.Join(p.dir, "log") }

// Log returns all that the process has printed, over every start.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.LogPath())
	return string(log)
}

func (p *Process) dataDir() string { return filepath.Join(p.dir, "data") }

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
