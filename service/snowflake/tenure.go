package snowflake

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
)

// errRaced means that a record changed between reading and swapping it.
var errRaced = errors.New("the slot changed while it was being written")

// tendSlot renews the node's slot, or claims one. It returns an error only for
// what must stop the node; the rest is kept for callers who cannot be served.
func (h *Holder) tendSlot(ctx context.Context) error {
	err := h.secureSlot(ctx)
	if ctx.Err() != nil {
		return nil
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.grant()
	var refusal error
	mismatch, mismatched := errors.AsType[*LayoutMismatchError](err)
	_, explained := errors.AsType[*problem.Error](err)
	switch {
	case err == nil, errors.Is(err, ErrSettling), errors.Is(err, errRaced):
	case mismatched:
		h.Generator.close()
		if !h.confirmed {
			return mismatch
		}
		refusal = problem.New(problem.Unavailable, "%s", mismatch).ForOperator()
	case explained:
		refusal = err
	default:
		refusal = problem.New(problem.Unavailable, "this node needs etcd to own a worker slot for the present time, and etcd does not answer; restore etcd, or try another node").Because(err)
	}
	if refusal != nil && problem.Detail(refusal) != problem.Detail(h.slotErr) {
		h.Log.Warn("the worker slot could not be secured", zap.Error(refusal))
	}
	h.slotErr, h.inTouch = refusal, err == nil
	return nil
}

func (h *Holder) secureSlot(ctx context.Context) error {
	stored, err := h.Registry.Pin(ctx, h.layout)
	if err != nil {
		return err
	}
	if stored != h.layout {
		return &LayoutMismatchError{Where: "the cluster", Stored: stored, Configured: h.layout}
	}

	tenure := h.tenure()
	if tenure == (Tenure{}) {
		return h.claim(ctx)
	}
	seen, err := h.Registry.Read(ctx, tenure.Slot)
	switch {
	case err != nil:
		return err
	case tenure.owns(seen) || tenure.outdates(seen):
		return h.renew(ctx, tenure, seen)
	}

	h.mu.Lock()
	h.Generator.close()
	h.record.Tenure = Tenure{}
	h.mu.Unlock()
	if tenure.held() {
		h.Log.Error("the worker slot has another owner; claiming a new one", zap.Int64("slot", tenure.Slot), zap.String("owner", seen.Node))
	}
	if err := h.save(func(r *Record) { r.Tenure = Tenure{} }); err != nil {
		return err
	}
	return h.claim(ctx)
}

// renew brings the slot's record up to date: this run's token, and a ceiling
// that is far enough ahead.
func (h *Holder) renew(ctx context.Context, tenure Tenure, seen Seen) error {
	next := Slot{Token: h.token, Node: h.Node, FloorMs: max(seen.FloorMs, tenure.FloorMs), CeilingMs: max(seen.CeilingMs, tenure.CeilingMs)}
	next.CeilingMs = h.ceilingAfter(next)
	if seen.CeilingMs < tenure.CeilingMs {
		h.Log.Error("the slot's record in etcd was gone or lower; repairing it", zap.Int64("slot", seen.Number))
		h.Repaired()
	}

	if tenure.Token != h.token && tenure.Offered != h.token {
		// Of the tokens in the file, the one that etcd has must stay.
		err := h.save(func(r *Record) {
			if r.Offered = h.token; tenure.owns(seen) {
				r.Token, r.FloorMs = seen.Token, next.FloorMs
			}
		})
		if err != nil {
			return err
		}
	}
	if next != seen.Slot {
		if swapped, err := h.Registry.Swap(ctx, seen, next); err != nil {
			return err
		} else if !swapped {
			return errRaced
		}
	}
	return h.accept(ctx, seen, next)
}

// claim takes the highest free slot of the pool.
func (h *Holder) claim(ctx context.Context) error {
	recorded, err := h.Registry.List(ctx)
	if err != nil {
		return err
	}
	raced := false
	for seen := range h.Pool.free(recorded, h.wallMs()) {
		if offer := (Tenure{Slot: seen.Number, Offered: h.token}); offer != h.tenure() {
			if err := h.save(func(r *Record) { r.Tenure = offer }); err != nil {
				return err
			}
		}
		next := seen.successor(h.token, h.Node)
		next.CeilingMs = h.ceilingAfter(next)
		swapped, err := h.Registry.Claim(ctx, seen, next)
		if err != nil {
			return err
		}
		if swapped {
			return h.accept(ctx, seen, next)
		}
		raced = true
	}
	if raced {
		return errRaced
	}
	return h.Pool.Full(h.layout, recorded)
}

// accept makes a record that etcd has acknowledged the node's tenure.
func (h *Holder) accept(ctx context.Context, seen Seen, stored Slot) error {
	tenure := Tenure{Slot: seen.Number, Token: stored.Token, FloorMs: stored.FloorMs, CeilingMs: stored.CeilingMs}
	if tenure != h.tenure() {
		if err := h.save(func(r *Record) { r.Tenure = tenure }); err != nil {
			return err
		}
	}

	h.mu.Lock()
	opening := h.Generator.span.Load() == nil
	if h.confirmed = true; opening {
		h.openSpan()
	}
	h.mu.Unlock()
	if opening {
		h.tendMark(false)
		datacenter, worker := h.layout.SplitSlot(seen.Number)
		h.Log.Info("worker slot held", zap.Int64("worker_id", worker), zap.Int64("datacenter_id", datacenter), zap.String("ceiling", FormatMs(stored.CeilingMs)))
	}
	return h.Registry.Announce(ctx, seen, h.Node, h.wallMs())
}

// Release is a clean stop, after Keep has returned. It ends issuing, then lowers
// the ceiling to the reserve: in the file first, so that the file never claims
// more than etcd protects.
func (h *Holder) Release(ctx context.Context) error {
	h.mu.Lock()
	stopped := h.stopped
	h.mu.Unlock()
	if stopped {
		return nil
	}
	markMs := h.stop(problem.New(problem.Unavailable, "this node is stopping; try another"))
	tenure := h.tenure()
	tenure.CeilingMs = min(tenure.CeilingMs, max(h.wallMs()+h.Reserve.Milliseconds(), markMs, tenure.FloorMs))
	if err := h.save(func(r *Record) { r.MarkMs, r.Tenure = markMs, tenure }); err != nil || h.Registry == nil || !tenure.held() {
		return err
	}

	seen, err := h.Registry.Read(ctx, tenure.Slot)
	if err != nil {
		return err
	}
	if tenure.owns(seen) && seen.CeilingMs > tenure.CeilingMs {
		lowered := seen.Slot
		lowered.CeilingMs = max(tenure.CeilingMs, seen.FloorMs)
		if _, err := h.Registry.Swap(ctx, seen, lowered); err != nil {
			return err
		}
	}
	return h.Registry.Withdraw(ctx)
}

func (h *Holder) tenure() Tenure {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.record.Tenure
}

func (h *Holder) ceilingAfter(slot Slot) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return nextCeiling(slot.CeilingMs, max(h.timeMs(), slot.FloorMs), time.Since(h.Generator.born), h.Reserve)
}
