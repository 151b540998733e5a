package testbed

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// Main gives a bed to a program or to TestMain, and exits with the status that
// run returns, or with 1 if the bed failed. SIGINT and SIGTERM end the bed and
// the program. Under Main a bed may be used from any goroutine.
func Main(run func(*Bed) int) {
	p := &program{}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		<-signals
		p.exit(130)
	}()
	p.exit(run(New(p)))
}

// program is the Owner outside a test.
type program struct {
	failed  atomic.Bool
	exiting atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (p *program) Helper() {}

func (p *program) Failed() bool { return p.failed.Load() }

func (p *program) Cleanup(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

func (p *program) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func (p *program) Errorf(format string, args ...any) {
	p.failed.Store(true)
	p.Logf(format, args...)
}

func (p *program) Fatalf(format string, args ...any) {
	// What fails because the bed is being taken down is no news.
	if !p.exiting.Load() {
		p.Errorf(format, args...)
	}
	p.exit(1)
}

func (p *program) exit(status int) {
	if p.exiting.Swap(true) {
		select {}
	}
	p.mu.Lock()
	cleanups := slices.Clone(p.cleanups)
	p.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
	if p.Failed() {
		status = 1
	}
	os.Exit(status)
}
