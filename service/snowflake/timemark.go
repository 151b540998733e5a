package snowflake

import (
	"context"
	"time"

	"github.com/frond-id/frond/problem"
)

const (
	// timeMarkLead is how far the time mark is put ahead, and so how far ahead of
	// the clock a node's timestamps may be after a crash.
	timeMarkLead = 5 * time.Second
	// timeMarkMargin is what is left of the lead when it is written again.
	timeMarkMargin = 3 * time.Second
	// waitersLead is the lead over timestamps that are ahead of the clock. It has
	// room for the ticks that waiting callers have claimed.
	waitersLead = problem.StoreWait + 200*time.Millisecond

	timeMarkInterval = 250 * time.Millisecond
)

// nextTimeMark returns the time mark that the worker file should have. It moves
// in steps, so that the disk sees few writes however many callers are starved.
func nextTimeMark(markMs, nowMs, issuingMs int64, starved bool) int64 {
	wantMs := max(nowMs+timeMarkLead.Milliseconds(), issuingMs+waitersLead.Milliseconds())
	leastMs := max(nowMs+timeMarkMargin.Milliseconds(), issuingMs+waitersLead.Milliseconds()/2)
	if starved {
		leastMs = wantMs - timeMarkInterval.Milliseconds()
	}
	if markMs < leastMs {
		return wantMs
	}
	return markMs
}

// keepTimeMark is a loop of its own, so that a frozen registry cannot hold it up.
func (h *Holder) keepTimeMark(ctx context.Context) {
	for ticks := time.Tick(timeMarkInterval); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticks:
			h.logClock()
			h.admit()
			h.tendTimeMark(false)
		case <-h.Generator.starved:
			h.tendTimeMark(true)
		}
	}
}

func (h *Holder) tendTimeMark(starved bool) {
	h.mu.Lock()
	markMs := nextTimeMark(h.record.MarkMs, h.nowMs(), h.issuingMs(), starved)
	due := markMs > h.record.MarkMs && h.open() && (!starved || h.fileErr == nil)
	h.mu.Unlock()
	if due {
		// A failure is logged, and callers hear of it when they reach the time mark.
		_ = h.save(func(r *Record) { r.MarkMs = max(r.MarkMs, markMs) })
	}
}
