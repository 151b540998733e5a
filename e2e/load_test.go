package e2e

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	callersPerServer = 2
	// callerPause leaves the machine to the servers under test.
	callerPause = 5 * time.Millisecond
	loadCount   = 20
	// progressReplies is how many replies use up more IDs than a node holds of smallOrders.
	progressReplies = 20
)

// load is callers that take IDs in the background until stopped.
type load struct {
	scene   *scene
	stop    func()
	served  []atomic.Int64 // by server
	failed  atomic.Int64
	failure atomic.Pointer[outcome] // the first
}

// startLoad takes IDs of path from each of the nodes.
func (s *scene) startLoad(path string, nodes ...*testbed.Node) *load {
	return s.startCallers(len(nodes), func(i int) outcome { return s.try(nodes[i], path, loadCount) })
}

// startCallers repeats call for each of a number of servers.
func (s *scene) startCallers(servers int, call func(server int) outcome) *load {
	ctx, cancel := context.WithCancel(context.Background())
	var callers sync.WaitGroup
	l := &load{scene: s, served: make([]atomic.Int64, servers), stop: func() {
		cancel()
		callers.Wait()
	}}
	s.t.Cleanup(l.stop)
	for caller := range servers * callersPerServer {
		callers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(callerPause) {
				if o := call(caller % servers); o.served() {
					l.served[caller%servers].Add(1)
				} else {
					l.failed.Add(1)
					l.failure.CompareAndSwap(nil, &o)
				}
			}
		})
	}
	return l
}

// awaitProgress waits until every server has served progressReplies more.
func (l *load) awaitProgress() {
	l.scene.t.Helper()
	goals := make([]int64, len(l.served))
	for i := range goals {
		goals[i] = l.served[i].Load() + progressReplies
	}
	for i, goal := range goals {
		l.scene.eventually("every server under load serves", func() bool { return l.served[i].Load() >= goal })
	}
}

// requireNoFailure sees the load make progress once more, and ends it.
func (l *load) requireNoFailure() {
	l.scene.t.Helper()
	l.awaitProgress()
	l.stop()
	if first := l.failure.Load(); first != nil {
		require.NoError(l.scene.t, first.Err(), "%d requests failed", l.failed.Load())
	}
}
