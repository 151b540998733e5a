package snowflake

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/clock"
)

// errAgain ends a round whose result calls for another at once.
var errAgain = errors.New("the slots have changed")

// tendSlot runs one round, and returns how long to wait for the next. It fails
// only for what must stop the node; the rest is kept for callers who cannot be
// served.
func (h *Holder) tendSlot(ctx context.Context) (pause time.Duration, fatal error) {
	if !h.admit() {
		h.state = h.state.lose()
		return retryInterval, nil
	}
	o := observation{cutOff: true}
	refusal, err := h.round(ctx, &o)
	mismatch, mismatched := errors.AsType[*LayoutMismatchError](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return 0, nil
	case err == nil, errors.Is(err, errAgain), errors.Is(err, ErrSettling):
	case mismatched:
		if h.Generator.close(); !h.confirmed {
			return 0, mismatch
		}
		h.state, refusal = h.state.lose(), problem.New(problem.Unavailable, "%s", mismatch).ForOperator()
	default:
		h.state, refusal = h.state.lose(), problem.From(err)
	}

	h.observeSelf(&o)
	if _, skew := h.state.judgeClock(o); skew != nil {
		refusal = skew
	}
	// Without the registry, only a run that has not yet issued may open its file's slot.
	if !h.open() && (!o.cutOff || !h.state.joined) && h.state.mayOpen(o) {
		h.openSpan(o)
	}
	h.change(func() {
		if refusal != nil && problem.Detail(refusal) != problem.Detail(h.slotErr) {
			h.Log.Warn("the worker slot could not be secured", zap.Error(refusal))
		}
		h.slotErr, h.inTouch, h.peers = refusal, h.state.inContact, o.attendance.Peers
		h.confirmed = h.confirmed || h.inTouch && o.held()
	})
	switch {
	case errors.Is(err, errAgain):
		return againInterval, nil
	case h.state.inContact && h.open() && o.issuingMs < o.CeilingMs:
		return roundInterval, nil
	}
	return retryInterval, nil
}

// round observes the registry, takes a step, and makes the step's writes.
func (h *Holder) round(ctx context.Context, o *observation) (refusal, err error) {
	stored, err := h.Registry.Pin(ctx, h.layout)
	if err != nil {
		return nil, err
	}
	if stored != h.layout {
		return nil, &LayoutMismatchError{Where: "the cluster", Stored: stored, Configured: h.layout}
	}
	if h.observeSelf(o); o.held() {
		o.entries = make([]Entry, 1)
		o.entries[0], err = h.Registry.Read(ctx, o.Slot)
	} else {
		o.entries, err = h.Registry.List(ctx)
	}
	if err != nil {
		return nil, err
	}

	// A slot is left or put back even if the announcement fails.
	presence := h.state.presence(*o)
	presence.Clock = clock.Reading{Wall: h.Clock.Wall(), At: time.Now()}
	if o.attendance, err = h.Registry.Announce(ctx, presence); err == nil {
		o.cutOff = false
		h.Clock.ObservePeers(o.attendance.clocks())
	}
	h.observeSelf(o)
	var p plan
	switch h.state, p = h.state.step(*o); {
	case p.leave:
		return nil, h.leave(o.own())
	case p.write != nil && err == nil:
		err = h.apply(ctx, *o, *p.write)
	case p.write != nil:
		_ = h.apply(ctx, *o, *p.write) // the first failure is the one to report
	}
	return p.refusal, err
}

func (h *Holder) observeSelf(o *observation) {
	o.uptime, o.skew = time.Since(h.Generator.born), h.Clock.Skew()
	h.mu.Lock()
	defer h.mu.Unlock()
	o.Record, o.nowMs, o.issuingMs = h.record, h.nowMs(), h.issuingMs()
}

// leave stops issuing at once, whether or not the file can be written.
func (h *Holder) leave(taken Entry) error {
	h.change(func() {
		h.Generator.close()
		h.record.Tenure = Tenure{}
	})
	h.Log.Error("the worker slot has another owner; claiming a new one", zap.Int64("slot", taken.Number), zap.String("owner", taken.Node))
	if err := h.save(func(r *Record) { r.Tenure = Tenure{} }); err != nil {
		return err
	}
	return errAgain
}

// apply makes a write. Its result counts only once the registry has acknowledged it.
func (h *Holder) apply(ctx context.Context, o observation, w write) error {
	if o.lostBy(w.read) {
		h.Log.Error("the slot's record in the registry was gone or older; repairing it", zap.Int64("slot", w.read.Number))
	}
	if w.offer != o.Tenure {
		if err := h.save(func(r *Record) { r.Tenure = w.offer }); err != nil {
			return err
		}
	}
	if w.next != w.read.Slot {
		swap := h.Registry.Swap
		if w.claim {
			swap = h.Registry.Claim
		}
		if swapped, err := swap(ctx, w.read, w.next); err != nil {
			return err
		} else if !swapped {
			return errAgain
		}
	}
	if w.result != w.offer {
		if err := h.save(func(r *Record) { r.Tenure = w.result }); err != nil {
			return err
		}
	}
	if w.claim {
		return errAgain // to announce the slot
	}
	return nil
}

// openSpan starts issuing on the record's slot, above all that the node has issued.
func (h *Holder) openSpan(o observation) {
	h.state.joined = true
	h.change(func() { h.Generator.open(o.Slot, max(o.FloorMs, h.record.MarkMs)) })
	h.tendTimeMark(false)
	if !h.state.inContact {
		h.Log.Warn("the registry has not confirmed the slot; using the worker file", zap.Int64("slot", o.Slot), zap.String("until", FormatMs(o.CeilingMs)))
		return
	}
	datacenter, worker := h.layout.SplitSlot(o.Slot)
	h.Log.Info("worker slot held", zap.Int64("worker_id", worker), zap.Int64("datacenter_id", datacenter), zap.String("ceiling", FormatMs(o.CeilingMs)))
}
