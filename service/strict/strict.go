// Package strict issues IDs that are each larger than every ID that any node
// has returned. Nothing is buffered. Callers who arrive while a transaction is
// in flight share the next one, which begins after the last of them arrived.
package strict

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/segment"
)

const retryPause = 50 * time.Millisecond

// Commit takes size(room) IDs in one transaction.
type Commit func(ctx context.Context, size func(room int64) int64) (segment.Grant, error)

// Group commits the requests for one tag.
type Group struct {
	ctx    context.Context
	commit Commit
	// failingSince belongs to the one goroutine that commits.
	failingSince time.Time

	mu      sync.Mutex
	queue   []*request
	running bool
	issued  int64
	last    buffer.Range
	err     error // of the latest transaction
}

type request struct {
	count  int64
	gone   atomic.Bool
	result chan result
}

type result struct {
	grant segment.Grant
	err   error
}

// NewGroup returns a group whose transactions end with ctx.
func NewGroup(ctx context.Context, commit Commit) *Group { return &Group{ctx: ctx, commit: commit} }

// State returns how many IDs were issued, the range committed last, and why the
// latest transaction failed, if it did.
func (g *Group) State() (issued int64, last buffer.Range, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.issued, g.last, g.err
}

// Take returns count consecutive IDs.
func (g *Group) Take(ctx context.Context, count int64) (segment.Grant, error) {
	r := &request{count: count, result: make(chan result, 1)}
	g.mu.Lock()
	g.queue = append(g.queue, r)
	if !g.running {
		g.running = true
		go g.run()
	}
	g.mu.Unlock()

	timeout := time.NewTimer(problem.StoreWait)
	defer timeout.Stop()
	select {
	case got := <-r.result:
		return got.grant, got.err
	case <-timeout.C:
	case <-ctx.Done():
	}
	r.gone.Store(true)
	if _, _, err := g.State(); err != nil {
		return segment.Grant{}, err
	}
	return segment.Grant{}, problem.New(problem.Unavailable, "a strict tag needs the database for every ID, and it did not commit in time; try again")
}

// run commits until no one waits.
func (g *Group) run() {
	var batch []*request
	for {
		g.mu.Lock()
		batch = slices.DeleteFunc(append(batch, g.queue...), func(r *request) bool { return r.gone.Load() })
		g.queue, g.running = g.queue[:0], len(batch) > 0
		g.mu.Unlock()
		if len(batch) == 0 {
			return
		}

		var err error
		if batch, err = g.serve(batch); err == nil {
			g.failingSince = time.Time{}
		} else if g.failingSince.IsZero() {
			g.failingSince = time.Now()
		}
		// Callers ride out a short failure, and hear of a long one at once.
		switch {
		case err == nil:
		case problem.Passing(err) && time.Since(g.failingSince) < problem.StoreWait && g.ctx.Err() == nil:
			time.Sleep(retryPause)
		default:
			for _, r := range batch {
				r.result <- result{err: err}
			}
			batch = nil
		}
	}
}

// serve runs one transaction for batch, and returns the requests left unserved:
// all after an error, else those that the tag had no room for.
func (g *Group) serve(batch []*request) (unserved []*request, err error) {
	grant, err := g.commit(g.ctx, func(room int64) (size int64) {
		for _, r := range batch {
			if r.count <= room-size {
				size += r.count
			}
		}
		return size
	})
	g.mu.Lock()
	if g.err = err; err == nil {
		g.issued, g.last = g.issued+grant.Len(), grant.Range
	}
	g.mu.Unlock()
	if err != nil {
		return batch, err
	}
	for _, r := range batch {
		if r.count > grant.Len() {
			unserved = append(unserved, r)
			continue
		}
		share := buffer.Range{Start: grant.Start, End: grant.Start + r.count}
		r.result <- result{grant: segment.Grant{Range: share, Period: grant.Period}}
		grant.Start = share.End
	}
	return unserved, nil
}
