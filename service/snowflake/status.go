package snowflake

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
)

const endWarning = 365 * 24 * time.Hour

// ErrSkewed is the cause of the refusals of a node that waits for a wrong clock.
var ErrSkewed = errors.New("the clocks disagree")

// clockLog is what the log has been told of the clock.
type clockLog struct {
	steps    int64
	leaping  bool
	warnedAt time.Time
}

// logClock logs steps of the wall clock, and warns daily once the layout's end is near.
func (h *Holder) logClock() {
	status := h.Clock.Status()
	if status.Steps != h.logged.steps {
		h.Log.Warn("clock stepped", zap.Int64("by_ms", status.LastStep.Milliseconds()))
	}
	if status.Leap > 0 && !h.logged.leaping {
		h.Log.Warn("going on by the monotonic clock until the wall clock's leap is confirmed", zap.Duration("leap", status.Leap))
	}
	h.logged.steps, h.logged.leaping = status.Steps, status.Leap > 0
	if h.layout.LastMs()-h.nowMs() < endWarning.Milliseconds() && time.Since(h.logged.warnedAt) >= 24*time.Hour {
		h.logged.warnedAt = time.Now()
		h.Log.Warn("the snowflake layout runs out within a year", zap.String("ends_at", FormatMs(h.layout.LastMs())))
	}
}

// Source is what a node's right to its slot rests on.
type Source string

// The sources of a slot.
const (
	FromEtcd     Source = "etcd"
	FromDatabase Source = "database"
	FromFile     Source = "file"
	Standalone   Source = "standalone"
)

// Status is a holder's state.
type Status struct {
	// Serving reports whether an ID could be issued now.
	Serving bool
	// Source is "" without a slot, and then the next three fields mean nothing.
	Source                  Source
	Slot, MarkMs, CeilingMs int64
	// AheadMs is how far the last timestamp is ahead of the clock.
	AheadMs    int64
	ClockSteps int64
	// SkewMs is how far the node's time is ahead of the cluster's clock, and LeapMs
	// how far its wall clock has leapt ahead of that time without being believed.
	SkewMs, LeapMs int64
	// Err is what is wrong, which need not stop the node serving yet.
	Err error
}

// Status returns the holder's state.
func (h *Holder) Status() Status {
	wall := h.Clock.Status()
	status := Status{ClockSteps: wall.Steps, LeapMs: wall.Leap.Milliseconds(), SkewMs: h.Clock.Skew().Milliseconds()}

	h.mu.Lock()
	defer h.mu.Unlock()
	status.Err = cmp.Or(h.admitErr, h.fileErr, h.slotErr)
	s := h.Generator.span.Load()
	if s == nil {
		return status
	}
	nowMs, issuingMs := h.nowMs(), h.issuingMs()
	limitMs, refusal := h.limit()
	status.Serving = (issuingMs < limitMs || refusal == nil && issuingMs < h.ceilingMs()) && h.layout.EpochMs <= issuingMs && issuingMs <= h.layout.LastMs()
	status.Slot, status.MarkMs, status.CeilingMs, status.AheadMs = s.slot, h.record.MarkMs, h.record.CeilingMs, max(issuingMs-nowMs, 0)
	switch {
	case h.Registry == nil:
		status.Source = Standalone
	case h.inTouch:
		status.Source = h.Registry.Source()
	default:
		status.Source = FromFile
	}
	return status
}

// Skewed says by how much the clock is wrong, while the node waits for that reason.
func (h *Holder) Skewed() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if errors.Is(h.slotErr, ErrSkewed) {
		return h.slotErr
	}
	return nil
}

// Worker is a slot in use.
type Worker struct {
	Entry
	// SkewMs is its node's wall clock minus this one's, if that has been measured.
	SkewMs *int64
}

// Workers returns the cluster's slots that are in use, and how many of this
// node's pool are free.
func (h *Holder) Workers(ctx context.Context) (inUse []Worker, free int64, err error) {
	if h.Registry == nil {
		return []Worker{{Entry: Entry{Number: h.Pool.First, Slot: Slot{Node: h.Node}, Live: true}}}, 0, nil
	}
	entries, err := h.Registry.List(ctx)
	if err != nil {
		return nil, 0, err
	}
	skews, nowMs := h.skews(), h.nowMs()
	for _, entry := range entries {
		if !entry.Free(nowMs) {
			inUse = append(inUse, Worker{entry, skews[entry.Number]})
		}
	}
	return inUse, h.Pool.CountFree(entries, nowMs), nil
}

func (h *Holder) skews() map[int64]*int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	bySlot := map[int64]*int64{}
	for _, peer := range h.peers {
		if peer.Heard {
			bySlot[peer.Slot] = new(peer.Clock.Wall.Add(time.Since(peer.Clock.At)).UnixMilli() - h.Clock.Wall().UnixMilli())
		}
	}
	return bySlot
}
