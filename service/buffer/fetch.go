package buffer

import (
	"math"
	"time"

	"github.com/frond-id/frond/problem"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = 500 * time.Millisecond
	// refusalLife is how long a lasting refusal answers for the source, so that
	// callers of an exhausted tag do not each cost a transaction.
	refusalLife = 500 * time.Millisecond
)

// fetchState is what a buffer remembers of its fetches.
type fetchState struct {
	running bool
	allowed Range // for the attempt in flight
	err     error

	refusal   error
	refusedAt time.Time

	last       Range
	lastAt     time.Time // when last was asked for
	lastIssued int64     // the buffer's count at that time
}

// refusal returns why the source need not be asked just now, if it need not.
func (b *Buffer) refusal() error {
	if b.closed != nil {
		return b.closed
	}
	if f := &b.fetches; f.refusal != nil && time.Since(f.refusedAt) < refusalLife {
		return f.refusal
	}
	return nil
}

func (b *Buffer) startFetch() {
	if !b.fetches.running && b.refusal() == nil {
		b.fetches.running = true
		go b.fetch()
	}
}

// fetch asks the source until it gives a range or a lasting refusal.
func (b *Buffer) fetch() {
	began := time.Now()
	for pause := firstPause; !b.attempt(began); pause = min(2*pause, longestPause) {
		select {
		case <-time.After(pause):
		case <-b.ctx.Done():
		}
	}
}

// attempt asks the source once, and reports whether the fetch is over.
func (b *Buffer) attempt(began time.Time) bool {
	f := &b.fetches
	b.lock()
	askedAt, issued := time.Now(), b.issued
	demand := Demand{Need: b.need(), Want: b.options.First}
	if f.last.Len() > 0 {
		demand.Want = nextStep(f.last.Len(), issued-f.lastIssued, askedAt.Sub(f.lastAt), b.options.Cover)
	}
	f.allowed = Range{0, math.MaxInt64}
	closed := b.closed != nil
	b.unlock()
	if closed {
		return true
	}

	fetched, err := b.source(b.ctx, demand)

	b.lock()
	defer b.unlock()
	f.err = err
	switch {
	case b.closed != nil:
	case err == nil:
		f.last, f.lastAt, f.lastIssued = fetched, askedAt, issued
		b.stock = append(b.stock, Held{fetched, fetched.Start})
		b.stock.restrict(f.allowed)
		b.serveWaiters()
	case b.ctx.Err() != nil:
		b.closed = err
		b.failWaiters(err)
	case !problem.Passing(err):
		f.refusal, f.refusedAt = err, time.Now()
		b.failWaiters(err)
	default:
		// Waiters ride out a short failure. In a long one they are better off
		// hearing of it soon and trying another node.
		if time.Since(began) >= b.options.Wait {
			b.failWaiters(err)
		}
		return false
	}
	f.running = false
	return true
}
