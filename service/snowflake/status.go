package snowflake

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
)

const (
	// leastStepMs is the least change of the wall clock, against the monotonic
	// one, that counts as a step.
	leastStepMs = 100
	endWarning  = 365 * 24 * time.Hour
)

// clockWatch logs and counts steps of the wall clock, and warns daily once the
// layout's end is near.
type clockWatch struct {
	mu         sync.Mutex
	offsetMs   int64 // wall minus monotonic, 0 before the first reading
	steps      int64
	nextWarnMs int64 // monotonic
}

func (c *clockWatch) observe(log *zap.Logger, layout Layout, wallMs, monoMs int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stepMs := wallMs - monoMs - c.offsetMs; c.offsetMs != 0 && max(stepMs, -stepMs) >= leastStepMs {
		c.steps++
		log.Warn("clock stepped", zap.Int64("by_ms", stepMs))
	}
	c.offsetMs = wallMs - monoMs
	if layout.LastMs()-wallMs < endWarning.Milliseconds() && monoMs >= c.nextWarnMs {
		c.nextWarnMs = monoMs + (24 * time.Hour).Milliseconds()
		log.Warn("the snowflake layout runs out within a year", zap.String("ends_at", FormatMs(layout.LastMs())))
	}
}

// watchClock reads both clocks. A reading that was interrupted would pass for a
// step, and is skipped.
func (h *Holder) watchClock() {
	before := time.Since(h.Generator.born)
	wallMs := h.wallMs()
	if after := time.Since(h.Generator.born); after-before < 10*time.Millisecond {
		h.clock.observe(h.Log, h.layout, wallMs, after.Milliseconds())
	}
}

// Source is what a node's right to its slot rests on.
type Source string

// The sources of a slot.
const (
	FromEtcd   Source = "etcd"
	FromFile   Source = "file"
	Standalone Source = "standalone"
)

// Status is a holder's state.
type Status struct {
	// Serving reports whether an ID could be issued now.
	Serving bool
	// Source is "" without a slot, and then the next three fields mean nothing.
	Source                  Source
	Slot, MarkMs, CeilingMs int64
	// AheadMs is how far the last timestamp is ahead of the wall clock.
	AheadMs    int64
	ClockSteps int64
	// Err is what is wrong, which need not stop the node serving yet.
	Err error
}

// Status returns the holder's state.
func (h *Holder) Status() Status {
	h.clock.mu.Lock()
	status := Status{ClockSteps: h.clock.steps}
	h.clock.mu.Unlock()

	h.mu.Lock()
	defer h.mu.Unlock()
	if status.Err = h.fileErr; status.Err == nil {
		status.Err = h.slotErr
	}
	s := h.Generator.span.Load()
	if s == nil {
		return status
	}
	wallMs, nowMs := h.wallMs(), h.timeMs()
	limitMs, refusal := h.limit()
	status.Serving = (nowMs < limitMs || refusal == nil) && h.layout.EpochMs <= nowMs && nowMs <= h.layout.LastMs()
	status.Slot, status.MarkMs, status.CeilingMs, status.AheadMs = s.slot, h.record.MarkMs, h.record.CeilingMs, max(nowMs-wallMs, 0)
	switch {
	case h.Registry == nil:
		status.Source = Standalone
	case h.inTouch:
		status.Source = FromEtcd
	default:
		status.Source = FromFile
	}
	return status
}

// Workers returns the cluster's slots that are in use, and how many of this
// node's pool are free.
func (h *Holder) Workers(ctx context.Context) (inUse []Seen, free int64, err error) {
	if h.Registry == nil {
		return []Seen{{Number: h.Pool.First, Slot: Slot{Node: h.Node}, Live: true}}, 0, nil
	}
	recorded, err := h.Registry.List(ctx)
	if err != nil {
		return nil, 0, problem.New(problem.Unavailable, "the worker slots are in etcd, which does not answer; try again").Because(err)
	}
	nowMs := h.wallMs()
	for _, seen := range recorded {
		if !seen.Free(nowMs) {
			inUse = append(inUse, seen)
		}
	}
	return inUse, h.Pool.CountFree(recorded, nowMs), nil
}
