// Package buffer serves IDs from ranges held in memory, and fetches the next
// range before the current one runs out. The server fills it from the
// database and the Go client from a server.
package buffer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Source returns a new range, or an error. It is never called twice at once.
type Source func(context.Context, Demand) (Range, error)

// Options tune a Buffer.
type Options struct {
	// Cover is how long the source may be away before the buffer runs dry.
	Cover time.Duration
	// Wait is how long a caller waits for the source.
	Wait time.Duration
	// First is the Want of the first fetch, when there is no rate to go by.
	First int64
}

// window is the part of the current range that callers take without the lock.
// ID before+i belongs to whoever moves taken to i, for i ≤ size.
type window struct {
	before, size int64
	_            [48]byte // keeps the contended counter off the line that is only read
	taken        atomic.Int64
	_            [56]byte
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
func (b *Buffer) Next(ctx context.Context) (int64, error) { return b.NextOr(ctx, (*Buffer).nextLocked) }

// NextOr takes an ID without the lock, or else calls slow. The compiler prices a
// call to an argument low enough to inline this, and one wrapper around it, into
// the caller's loop, which saves a quarter of the cost of an ID.
func (b *Buffer) NextOr(ctx context.Context, slow func(*Buffer, context.Context) (int64, error)) (id int64, err error) {
	w := b.window.Load()
	if id = w.taken.Add(1); id <= w.size {
		return w.before + id, nil
	}
	id, err = slow(b, ctx)
	return
}

func (b *Buffer) nextLocked(ctx context.Context) (int64, error) {
	ranges, err := b.takeLocked(ctx, &waiter{count: 1})
	if err != nil {
		return 0, err
	}
	return ranges[0].Start, nil
}

// Take appends ranges of count IDs in all to dst. On an error it takes none.
func (b *Buffer) Take(ctx context.Context, count int64, dst []Range) ([]Range, error) {
	w := b.window.Load()
	for i := w.taken.Load(); count <= w.size-i; i = w.taken.Load() {
		if w.taken.CompareAndSwap(i, i+count) {
			return append(dst, Range{w.before + i + 1, w.before + i + 1 + count}), nil
		}
	}
	ranges, err := b.takeLocked(ctx, &waiter{count: count})
	return append(dst, ranges...), err
}

// Lease takes count consecutive IDs, or fewer if the source is exhausted. Held
// IDs below them are dropped, so that IDs still rise.
func (b *Buffer) Lease(ctx context.Context, count int64) (Range, error) {
	ranges, err := b.takeLocked(ctx, &waiter{count: count, consecutive: true})
	if err != nil {
		return Range{}, err
	}
	return ranges[0], nil
}

// Warm starts a fetch if one is due, and does not wait for it.
func (b *Buffer) Warm() {
	b.lock()
	defer b.unlock()
}

// Restrict drops the IDs outside allowed, from the stock and from the fetch in
// flight. Later fetches are the source's to restrict.
func (b *Buffer) Restrict(allowed Range) {
	b.lock()
	defer b.unlock()
	b.stock.restrict(allowed)
	b.fetches.allowed, b.fetches.refusal = allowed, nil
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
	Issued int64
	Left   int64
	Held   []Held
	// Last is the range fetched last.
	Last Range
	// Err is why the latest fetch failed, if it did.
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
	return Stats{Issued: b.issued + used, Left: held.left(), Held: held, Last: b.fetches.last, Err: b.fetches.err}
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
	untilPrefetch := b.stock.untilPrefetch()
	if untilPrefetch == 0 || len(b.waiters) > 0 {
		b.startFetch()
	}
	if len(b.stock) == 0 {
		return
	}
	current := b.stock[0]
	size := current.End - current.Next
	if untilPrefetch > 0 {
		// One short, so that the caller who makes the fetch due starts it.
		size = min(size, untilPrefetch-1)
	}
	b.window.Store(&window{before: current.Next - 1, size: size})
}
