package buffer

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/problem"
)

// waiter is a caller whom the window could not serve.
type waiter struct {
	// count is how many IDs it wants, and least how few will do if the source has no more.
	count, least int64
	consecutive  bool
	// asked is set once a fetch has begun after the waiter arrived.
	asked bool
	// counted is set while a fetch is taking IDs for the waiter alone.
	counted, gone atomic.Bool

	done   chan struct{}
	ranges []Range
	date   Date
	err    error
}

// await answers w at once if it can, and else waits for a fetch. A waiter for
// many IDs does not hold up a later one whom the stock can serve.
func (b *Buffer) await(ctx context.Context, w *waiter) error {
	b.lock()
	if !b.answer(w) {
		w.done = make(chan struct{})
		b.waiters = append(b.waiters, w)
	}
	b.unlock()
	if w.done == nil {
		return w.err
	}

	// IDs that are being taken for w would be lost if it left now.
	if b.wait(ctx, w) || w.counted.Load() && b.wait(ctx, w) {
		return w.err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if w.gone.Store(true); w.ranges != nil || w.err != nil {
		return w.err
	}
	if b.refused += w.count; b.fetches.err != nil {
		return b.fetches.err
	}
	return problem.New(problem.Unavailable, "this node holds too few IDs of the tag, and the database gave none in time; try again, or try another node")
}

// wait reports whether w was answered in time.
func (b *Buffer) wait(ctx context.Context, w *waiter) bool {
	timeout := time.NewTimer(b.options.Wait)
	defer timeout.Stop()
	select {
	case <-w.done:
		return true
	case <-timeout.C:
	case <-ctx.Done():
	}
	return false
}

// answer serves or refuses w, and reports false if only a fetch can tell which.
func (b *Buffer) answer(w *waiter) bool {
	// Only a transaction that began after a caller arrived puts its IDs above all
	// that any node had returned by then.
	if (w.asked || !b.options.Strict) && b.serve(w, w.count) {
		return true
	}
	short := max(w.least-b.stock.left(), 1)
	if b.options.Strict {
		short = w.least
	}
	refusal := b.refusal(short)
	if refusal == nil {
		return false
	}
	if w.least == w.count || b.fetches.err != nil || !b.serve(w, max(b.stock.leadingRun(), w.least)) {
		w.err, b.refused = refusal, b.refused+w.count
	}
	return true
}

// serve gives w count IDs if the stock has them.
func (b *Buffer) serve(w *waiter, count int64) bool {
	if w.consecutive {
		start, found := b.stock.firstRun(count)
		if !found {
			return false
		}
		if start != b.stock[0].Next {
			b.stock.restrict(Range{start, math.MaxInt64})
		}
	} else if b.stock.left() < count {
		return false
	}
	w.ranges, w.date = b.stock.take(count, nil), b.fetches.last.Date
	b.issued += count
	return true
}

// answerWaiters answers, in order of arrival, everyone who can be.
func (b *Buffer) answerWaiters() {
	b.dropGone()
	var unanswered []*waiter
	for _, w := range b.waiters {
		if b.answer(w) {
			close(w.done)
		} else {
			unanswered = append(unanswered, w)
		}
	}
	b.waiters = unanswered
}

func (b *Buffer) failWaiters(reason error) {
	b.dropGone()
	for _, w := range b.waiters {
		w.err, b.refused = reason, b.refused+w.count
		close(w.done)
	}
	b.waiters = nil
}

func (b *Buffer) dropGone() {
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool { return w.gone.Load() })
}
