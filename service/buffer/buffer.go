// Package buffer serves IDs from ranges held in memory, and fetches the next
// range before the current one runs out. A strict buffer holds none, and only
// makes the callers who arrive together share a fetch.
package buffer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/problem"
)

// Source returns a new range, or an error. It is never called twice at once.
type Source func(context.Context, Demand) (Fetched, error)

// Options tune a Buffer.
type Options struct {
	// Cover is how long the source may be away before the buffer runs dry.
	Cover time.Duration
	// Wait is how long a caller waits for the source.
	Wait time.Duration
	// First is the size wanted of the first fetch, when there is no rate to go by.
	First int64
	// Refills runs the fetches ahead of need.
	Refills *Refills
	// Strict fetches nothing ahead, and serves each caller from a fetch that
	// began after it arrived.
	Strict bool
}

// window is the part of the current range that callers take without the lock.
// ID before+i belongs to whoever moves taken to i, for i ≤ size.
type window struct {
	before, size int64
	taken        atomic.Int64
}

// Buffer is the double buffer.
//
//	        current range                      next range
//	|-issued-|==window==|-------------|   |--------------------------|
//	                    ^ 10%: the window ends here until the next range is asked for
//
// A caller who finds the window used up takes the lock, and that is where
// fetches start and ranges change. IDs leave in the order the source gave them.
type Buffer struct {
	window atomic.Pointer[window]

	ctx     context.Context
	source  Source
	options Options

	mu      sync.Mutex
	shut    *window // the window while the lock's holder works on stock
	stock   stock
	issued  int64 // not counting the open window
	refused int64 // IDs asked for in vain
	warmed  bool
	waiters []*waiter
	fetches fetchState
	closed  error
}

// New returns an empty buffer. Its fetches end with ctx.
func New(ctx context.Context, source Source, options Options) *Buffer {
	b := &Buffer{ctx: ctx, source: source, options: options, shut: &window{}}
	b.window.Store(b.shut)
	return b
}

// Next takes one ID.
func (b *Buffer) Next(ctx context.Context) (int64, error) {
	w := b.window.Load()
	if i := w.taken.Add(1); i <= w.size {
		return w.before + i, nil
	}
	one, _, err := b.Run(ctx, 1, 1)
	return one.Start, err
}

// Take appends ranges of count IDs in all to dst. On an error it takes none.
func (b *Buffer) Take(ctx context.Context, count int64, dst []Range) ([]Range, error) {
	w := b.window.Load()
	for i := w.taken.Load(); count <= w.size-i; i = w.taken.Load() {
		if w.taken.CompareAndSwap(i, i+count) {
			return append(dst, Range{w.before + i + 1, w.before + i + 1 + count}), nil
		}
	}
	caller := &waiter{count: count, least: count}
	err := b.await(ctx, caller)
	return append(dst, caller.ranges...), err
}

// Run takes count consecutive IDs, or as few as least if the source has no more.
// Held IDs below them are dropped, so that IDs still rise.
func (b *Buffer) Run(ctx context.Context, count, least int64) (Range, Date, error) {
	w := &waiter{count: count, least: least, consecutive: true}
	if err := b.await(ctx, w); err != nil {
		return Range{}, Date{}, err
	}
	return w.ranges[0], w.date, nil
}

// Warm starts a fetch if one is due, and does not wait for it.
func (b *Buffer) Warm() {
	b.lock()
	defer b.unlock()
	b.warmed = true
}

// Restrict drops the IDs outside allowed, from the stock and from the fetch in
// flight. Later fetches are the source's to restrict.
func (b *Buffer) Restrict(allowed Range) {
	b.lock()
	defer b.unlock()
	b.stock.restrict(allowed)
	b.fetches.allowed, b.fetches.answeredAt = allowed, time.Time{}
}

// Close drops what is held. Waiting and later callers get reason.
func (b *Buffer) Close(reason error) {
	b.lock()
	defer b.unlock()
	b.closed, b.stock = reason, nil
	b.failWaiters(reason)
}

// Stats is a buffer's state at one moment.
type Stats struct {
	// Asked counts the IDs that were refused as well as those issued.
	Issued, Asked int64
	Left          int64
	Held          []Held
	// Last is the range fetched last.
	Last Fetched
	// Err is why the latest fetch failed or gave nothing, if so.
	Err error
}

// Stats returns the buffer's state.
func (b *Buffer) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := b.window.Load()
	used := min(w.taken.Load(), w.size)
	held := slices.Clone(b.stock)
	held.take(used, nil)
	f := &b.fetches
	stats := Stats{Issued: b.issued + used, Asked: b.issued + used + b.refused, Left: held.left(), Held: held, Last: f.last, Err: f.err}
	if f.err != nil && !f.running && problem.Retryable(f.err) && time.Since(f.answeredAt) > errorLife {
		stats.Err = nil
	}
	if f.err == nil && f.latest.Exhausted != nil && f.latest.Len()+f.latest.Room == 0 {
		stats.Err = f.latest.Exhausted()
	}
	return stats
}

// lock takes the lock and closes the window, after which stock is exact.
func (b *Buffer) lock() {
	b.mu.Lock()
	w := b.window.Swap(b.shut)
	used := min(w.taken.Swap(w.size), w.size)
	var scratch [1]Range
	b.stock.take(used, scratch[:0])
	b.issued += used
}

// unlock starts the fetch that is due and opens a new window.
func (b *Buffer) unlock() {
	defer b.mu.Unlock()
	b.startFetch()
	if len(b.stock) == 0 {
		return
	}
	current := b.stock[0]
	size := current.End - current.Next
	if untilPrefetch := b.stock.untilPrefetch(); untilPrefetch > 0 {
		// One short, so that the caller who makes the fetch due starts it.
		size = min(size, untilPrefetch-1)
	}
	b.window.Store(&window{before: current.Next - 1, size: size})
}
