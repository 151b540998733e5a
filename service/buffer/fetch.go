package buffer

import (
	"math"
	"slices"
	"time"

	"github.com/frond-id/frond/problem"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = 500 * time.Millisecond
	// answerLife is how long a lasting refusal, or the room that is left, answers
	// for the source. So callers of an exhausted tag do not each cost a transaction.
	answerLife = 500 * time.Millisecond
	// errorLife is how long a failure that may have passed is reported, where no
	// fetch has been due since to find out.
	errorLife = 10 * time.Second
)

// Fetched is a source's answer.
type Fetched struct {
	// Range is empty if the demand's size was 0.
	Range
	Date Date
	// Room is how many IDs the source has left, and Exhausted the refusal for a
	// caller who needs more.
	Room      int64
	Exhausted func() error
}

// Date is the period that a range belongs to, and the time when it was taken.
type Date struct {
	Period int64
	At     time.Time
}

// fetchState is what a buffer remembers of its fetches.
type fetchState struct {
	// running lasts through the pause after a failure. queued is set while the
	// buffer waits for its turn among the refills.
	running, queued bool
	allowed         Range // for the attempt in flight

	// latest and err are the source's latest answer, given at answeredAt.
	latest     Fetched
	err        error
	answeredAt time.Time
	// failingSince is the start of the failures that err is the latest of.
	failingSince time.Time

	last       Fetched   // the latest that was not empty
	lastAt     time.Time // when last was asked for
	lastIssued int64     // the buffer's count at that time
}

// refusal returns why asking the source just now would not bring count IDs, if
// that is known.
func (b *Buffer) refusal(count int64) error {
	switch f := &b.fetches; {
	case b.closed != nil:
		return b.closed
	case f.err == nil && count <= f.latest.Room, time.Since(f.answeredAt) >= answerLife:
		return nil
	case f.err == nil:
		return f.latest.Exhausted()
	case !problem.Retryable(f.err):
		return f.err
	}
	return nil
}

// worthAskingAhead is false just after an answer that another would repeat.
func (b *Buffer) worthAskingAhead() bool {
	f := &b.fetches
	return b.closed == nil && (f.latest.Len() > 0 && f.latest.Room > 0 || f.err != nil && problem.Retryable(f.err) || time.Since(f.answeredAt) >= answerLife)
}

func (b *Buffer) aheadDue() bool {
	return !b.options.Strict && (b.warmed || b.issued > 0) && b.stock.untilPrefetch() == 0
}

// startFetch starts a fetch for callers who wait, and queues one that is due ahead of need.
func (b *Buffer) startFetch() {
	switch f := &b.fetches; {
	case f.running:
	case len(b.waiters) > 0:
		f.running = true
		go b.fetch()
	case !f.queued && b.aheadDue() && b.worthAskingAhead():
		f.queued = true
		b.options.Refills.add(b)
	}
}

// refill is the buffer's turn among the refills. A caller may have overtaken it.
func (b *Buffer) refill() {
	b.mu.Lock()
	overtaken := b.fetches.running
	b.fetches.running, b.fetches.queued = true, false
	b.mu.Unlock()
	if !overtaken {
		b.fetch()
	}
}

// fetch asks the source once. After a failure that may pass it pauses, for about
// as long as the failures have lasted, and then the fetch is due again.
func (b *Buffer) fetch() {
	f := &b.fetches
	b.lock()
	askedAt, issued, demand := time.Now(), b.issued, b.demand()
	f.allowed, f.running = Range{0, math.MaxInt64}, b.closed == nil && (len(b.waiters) > 0 || b.aheadDue())
	due := f.running
	b.unlock()
	if !due {
		return
	}

	fetched, err := b.source(b.ctx, demand)
	for _, w := range demand.waiters {
		w.counted.CompareAndSwap(true, err == nil)
	}

	b.lock()
	defer b.unlock()
	if err != nil && (f.err == nil || askedAt.Sub(f.answeredAt) > b.options.Wait) {
		f.failingSince = askedAt
	}
	f.latest, f.err, f.answeredAt = fetched, err, time.Now()
	switch {
	case b.closed != nil:
	case err == nil:
		if fetched.Len() > 0 {
			f.last, f.lastAt, f.lastIssued = fetched, askedAt, issued
			b.stock = append(b.stock, Held{fetched.Range, fetched.Start})
			b.stock.restrict(f.allowed)
		}
	case b.ctx.Err() != nil:
		b.closed = err
	case problem.Retryable(err):
		// Waiters ride out a short failure. In a long one they are better off
		// hearing of it soon and trying another node.
		if time.Since(f.failingSince) >= b.options.Wait {
			b.failWaiters(err)
		}
		time.AfterFunc(min(max(askedAt.Sub(f.failingSince), firstPause), longestPause), b.endPause)
		return
	}
	if b.answerWaiters(); b.options.Strict {
		b.stock = nil
	}
	f.running = false
}

func (b *Buffer) endPause() {
	b.lock()
	defer b.unlock()
	b.fetches.running = false
}

// demand returns what to ask of the source, and notes who was waiting by then.
func (b *Buffer) demand() Demand {
	b.dropGone()
	f := &b.fetches
	d := Demand{ForCallers: b.issued > 0 || len(b.waiters) > 0, held: b.stock.left(), want: b.options.First, ahead: b.aheadDue(), exact: b.options.Strict}
	if f.last.Len() > 0 {
		d.want = nextStep(f.last.Len(), b.issued-f.lastIssued, time.Since(f.lastAt), b.options.Cover)
	}
	d.waiters = slices.Clone(b.waiters)
	for _, w := range b.waiters {
		w.asked = true
	}
	return d
}
