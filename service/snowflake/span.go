package snowflake

import "sync/atomic"

// sealed is the state of a lane that issues no more.
const sealed = -1 << 62

// span is the right to issue one slot's timestamps: floor < t ≤ limit.
// Timestamps here are ticks, milliseconds since the layout's epoch.
type span struct {
	slot int64
	// limit is the least of the time mark, the ceiling and the layout's last tick.
	limit atomic.Int64
	// lanes has one lane for each business code in use.
	lanes []lane
}

// lane is one sequence. The floor is its starting state, so it needs no check.
type lane struct {
	// state is tick<<sequenceBits | sequence, of the last ID issued.
	state atomic.Int64
	// pace is tick minus monotonic milliseconds, as of the last time the lane
	// was in step with a clock. Borrowed ticks are measured against it.
	pace atomic.Int64
	// bits is the slot and business fields of the lane's IDs.
	bits int64
	_    [40]byte // lanes do not share a cache line
}

func newSpan(layout Layout, slot int64, codes []int64, floorTick, monoMs int64) *span {
	s := &span{slot: slot, lanes: make([]lane, len(codes))}
	s.limit.Store(floorTick)
	datacenter, worker := layout.SplitSlot(slot)
	for i, code := range codes {
		l := &s.lanes[i]
		l.bits = layout.Encode(Parts{TimeMs: layout.EpochMs, Datacenter: datacenter, Worker: worker, Business: code})
		l.state.Store((floorTick+1)<<layout.SequenceBits - 1)
		l.pace.Store(floorTick - monoMs)
	}
	return s
}

// lastTick returns the latest tick used, or the floor.
func (s *span) lastTick(sequenceBits int) int64 {
	last := int64(sealed)
	for i := range s.lanes {
		last = max(last, s.lanes[i].state.Load())
	}
	return last >> sequenceBits
}

// seal ends issuing for good, and returns the exact last tick.
func (s *span) seal(sequenceBits int) int64 {
	last := int64(sealed)
	for i := range s.lanes {
		last = max(last, s.lanes[i].state.Swap(sealed))
	}
	return last >> sequenceBits
}
