package client

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// mostCount is the most IDs that a node gives in one answer.
const mostCount = 100_000

// singles lets concurrent calls for single IDs share a request.
//
// A route has one request in flight, and a call joins only a request that has
// not begun. So its ID is issued after the call began and before it returns,
// which keeps a strict tag's order. No ID is fetched ahead of its caller.
type singles struct {
	fetch func(ctx context.Context, r route, count int) ([]string, error)

	mu sync.Mutex
	// waiting holds the calls for a route's next request. A route is in it just
	// while a goroutine serves it.
	waiting map[route][]*single
}

// single is one call.
type single struct {
	ctx    context.Context
	shared *sharedRequest // nil while it waits; guarded by singles.mu

	done chan struct{}
	id   string
	err  error
}

// sharedRequest is given up when the last of its callers leaves.
type sharedRequest struct {
	callers int
	cancel  context.CancelCauseFunc
}

func (s *singles) get(ctx context.Context, r route) (string, error) {
	call := &single{ctx: ctx, done: make(chan struct{})}
	s.mu.Lock()
	calls, served := s.waiting[r]
	s.waiting[r] = append(calls, call)
	s.mu.Unlock()
	if !served {
		go s.serve(r)
	}

	select {
	case <-call.done:
		return call.id, call.err
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if call.shared != nil {
		if call.shared.callers--; call.shared.callers == 0 {
			call.shared.cancel(ctx.Err())
		}
	}
	return "", ctx.Err()
}

// serve makes one request after another, until nobody waits.
func (s *singles) serve(r route) {
	for {
		s.mu.Lock()
		calls := slices.DeleteFunc(s.waiting[r], func(call *single) bool { return call.ctx.Err() != nil })
		if len(calls) == 0 {
			delete(s.waiting, r)
			s.mu.Unlock()
			return
		}
		s.waiting[r] = nil
		// The request carries the first caller's values, such as a trace, but
		// must outlive that caller for the others' sake.
		ctx, cancel := context.WithCancelCause(context.WithoutCancel(calls[0].ctx))
		shared := &sharedRequest{callers: len(calls), cancel: cancel}
		for _, call := range calls {
			call.shared = shared
		}
		s.mu.Unlock()

		s.answer(ctx, r, calls)
		cancel(nil)
	}
}

// answer gives each call an ID or an error. A node meets a request whole or not
// at all, so a tag's last IDs are asked for in ever smaller parts.
func (s *singles) answer(ctx context.Context, r route, calls []*single) {
	for count := mostCount; len(calls) > 0; {
		count = min(count, len(calls))
		ids, err := s.fetch(ctx, r, count)
		switch {
		case err == nil:
			for i, id := range ids {
				calls[i].id = id
				close(calls[i].done)
			}
			calls = calls[count:]
		case errors.Is(err, ErrExhausted) && count > 1:
			count /= 2
		default:
			for _, call := range calls {
				call.err = err
				close(call.done)
			}
			return
		}
	}
}
