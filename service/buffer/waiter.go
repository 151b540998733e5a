package buffer

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/frond-id/frond/problem"
)

// waiter is a caller whom the window could not serve.
type waiter struct {
	count       int64
	consecutive bool

	done   chan struct{}
	ranges []Range
	err    error
	gone   bool
}

// takeLocked serves w from stock, or waits for the fetch in flight. A waiter
// for many IDs does not hold up a later one whom the stock can serve.
func (b *Buffer) takeLocked(ctx context.Context, w *waiter) ([]Range, error) {
	b.lock()
	switch refusal := b.refusal(); {
	case b.serve(w):
	case refusal != nil:
		b.refuse(w, refusal)
	default:
		w.done = make(chan struct{})
		b.waiters = append(b.waiters, w)
	}
	b.unlock()
	if w.done == nil {
		return w.ranges, w.err
	}

	timeout := time.NewTimer(b.options.Wait)
	defer timeout.Stop()
	select {
	case <-w.done:
		return w.ranges, w.err
	case <-timeout.C:
	case <-ctx.Done():
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	w.gone = true
	switch {
	case w.ranges != nil:
		return w.ranges, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case b.fetches.err != nil:
		return nil, b.fetches.err
	}
	return nil, problem.New(problem.Unavailable, "no IDs are buffered, and no new range came within %s; try again, or try another node", b.options.Wait)
}

// serve gives w its IDs if the stock has them.
func (b *Buffer) serve(w *waiter) bool {
	if w.consecutive {
		start, found := b.stock.firstRun(w.count)
		if !found {
			return false
		}
		if start != b.stock[0].Next {
			b.stock.restrict(Range{start, math.MaxInt64})
		}
	} else if b.stock.left() < w.count {
		return false
	}
	w.ranges = b.stock.take(w.count, nil)
	b.issued += w.count
	return true
}

// refuse fails w, except that a lease of an exhausted source gets what is left.
func (b *Buffer) refuse(w *waiter, reason error) {
	if w.consecutive && len(b.stock) > 0 && errors.Is(reason, problem.Exhausted) {
		for len(b.stock) > 0 && (w.ranges == nil || w.ranges[0].End == b.stock[0].Next) {
			n := b.stock[0].End - b.stock[0].Next
			w.ranges = b.stock.take(n, w.ranges)
			b.issued += n
		}
		return
	}
	w.err = reason
}

// serveWaiters serves, in order of arrival, everyone whom the stock can.
func (b *Buffer) serveWaiters() {
	var unserved []*waiter
	for _, w := range b.waiters {
		switch {
		case w.gone:
		case b.serve(w):
			close(w.done)
		default:
			unserved = append(unserved, w)
		}
	}
	b.waiters = unserved
}

func (b *Buffer) failWaiters(reason error) {
	for _, w := range b.waiters {
		if !w.gone {
			b.refuse(w, reason)
			close(w.done)
		}
	}
	b.waiters = nil
}

// need returns how many IDs the waiters ask for. It ignores the stock, which
// other callers may have taken by the time the range arrives.
func (b *Buffer) need() (n int64) {
	for _, w := range b.waiters {
		if !w.gone {
			n += w.count
		}
	}
	return n
}
