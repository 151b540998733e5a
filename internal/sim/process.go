package sim

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/frond-id/frond/service/cluster"
)

var errKilled = errors.New("the process was killed")

// process is what a run's calls to its stores must get past. A frozen process
// stops at them, and a killed one has no effect through them.
type process struct {
	mu     sync.Mutex
	thawed chan struct{} // nil unless frozen
	killed bool
	// member is the record that its calls to etcd work under.
	member atomic.Pointer[cluster.EtcdRecord]
}

// Freeze stops each call to a store, before or after it takes effect.
func (p *process) Freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thawed == nil && !p.killed {
		p.thawed = make(chan struct{})
	}
}

// Thaw ends a freeze.
func (p *process) Thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thawed != nil {
		close(p.thawed)
		p.thawed = nil
	}
}

// Frozen reports whether the process is frozen.
func (p *process) Frozen() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.thawed != nil
}

// Killed reports whether the process was killed.
func (p *process) Killed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.killed
}

func (p *process) kill() {
	p.mu.Lock()
	p.killed = true
	p.mu.Unlock()
	p.Thaw()
}

func (p *process) proceed() error {
	p.mu.Lock()
	thawed := p.thawed
	p.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
	if p.Killed() {
		return errKilled
	}
	return nil
}
