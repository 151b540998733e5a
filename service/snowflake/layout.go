// Package snowflake issues IDs made of a timestamp, a worker and a sequence.
//
// A lease alone cannot make a worker ID safe, because a node that is paused or
// cut off goes on using it. So a node owns its slot for a span of timestamps,
// and the spans of one slot never overlap.
package snowflake

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/frond-id/frond/problem"
)

// TimeFormat is how timestamps are shown: RFC 3339 with milliseconds.
const TimeFormat = "2006-01-02T15:04:05.000Z07:00"

// mostSlotBits bounds the records that a claim has to read.
const mostSlotBits = 20

// Layout is the meaning of an ID's 63 bits.
//
//	| 0 | ms since the epoch | datacenter | worker | business | sequence |
//	                         |------- slot --------|
type Layout struct {
	EpochMs        int64 `json:"epoch_ms"`
	TimeBits       int   `json:"time_bits"`
	DatacenterBits int   `json:"datacenter_bits"`
	WorkerBits     int   `json:"worker_bits"`
	BusinessBits   int   `json:"business_bits"`
	SequenceBits   int   `json:"sequence_bits"`
}

// NoEpoch is the EpochMs of a layout whose epoch the operator must give.
const NoEpoch = -1

// Named returns a well-known layout.
func Named(name string) (Layout, bool) {
	const twitterEpochMs = 1288834974657
	layout, known := map[string]Layout{
		"leaf":    {EpochMs: twitterEpochMs, TimeBits: 41, WorkerBits: 10, SequenceBits: 12},
		"twitter": {EpochMs: twitterEpochMs, TimeBits: 41, DatacenterBits: 5, WorkerBits: 5, SequenceBits: 12},
		// ShardingSphere counts from 2016-11-01 00:00 in the JVM's zone, and a
		// guess at that zone could replay hours of its IDs.
		"shardingsphere": {EpochMs: NoEpoch, TimeBits: 41, WorkerBits: 10, SequenceBits: 12},
		"js53":           {EpochMs: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), TimeBits: 41, WorkerBits: 5, SequenceBits: 7},
	}[name]
	return layout, known
}

// Validate names the setting that makes l unusable at the time nowMs.
func (l Layout) Validate(nowMs int64) error {
	switch {
	case min(l.DatacenterBits, l.WorkerBits, l.BusinessBits) < 0:
		return errors.New("snowflake.datacenter_bits, worker_bits and business_bits must not be negative")
	case l.TimeBits < 1 || l.TimeBits > 47:
		return fmt.Errorf("snowflake.time_bits must be from 1 to 47, not %d", l.TimeBits)
	case l.SequenceBits < 1:
		return fmt.Errorf("snowflake.sequence_bits must be at least 1, not %d", l.SequenceBits)
	case l.Bits() > 63:
		return fmt.Errorf("snowflake.time_bits (%d), datacenter_bits (%d), worker_bits (%d), business_bits (%d) and sequence_bits (%d) add up to %d; an ID has 63 bits",
			l.TimeBits, l.DatacenterBits, l.WorkerBits, l.BusinessBits, l.SequenceBits, l.Bits())
	case l.DatacenterBits+l.WorkerBits > mostSlotBits:
		return fmt.Errorf("snowflake.datacenter_bits and worker_bits may add up to %d at most", mostSlotBits)
	case l.EpochMs < 0:
		return errors.New("snowflake.epoch must be given for this layout, and be in 1970 or later; ShardingSphere's is 2016-11-01T00:00:00 in its JVM's time zone, such as 2016-11-01T00:00:00+08:00")
	case l.EpochMs > nowMs:
		return fmt.Errorf("snowflake.epoch %s is in the future", FormatMs(l.EpochMs))
	}
	return nil
}

// Bits returns the width of an ID.
func (l Layout) Bits() int { return l.TimeBits + l.timeShift() }

// LastMs returns the last timestamp that the layout can hold.
func (l Layout) LastMs() int64 { return l.EpochMs + 1<<l.TimeBits - 1 }

func (l Layout) slotShift() int { return l.BusinessBits + l.SequenceBits }
func (l Layout) timeShift() int { return l.DatacenterBits + l.WorkerBits + l.slotShift() }

// Slot returns the number of a datacenter's worker.
func (l Layout) Slot(datacenter, worker int64) int64 { return datacenter<<l.WorkerBits | worker }

// SplitSlot is the inverse of Slot.
func (l Layout) SplitSlot(slot int64) (datacenter, worker int64) {
	return slot >> l.WorkerBits, slot & (1<<l.WorkerBits - 1)
}

func (l Layout) String() string {
	return fmt.Sprintf("epoch %d (%s), bits %d/%d/%d/%d/%d (time/datacenter/worker/business/sequence)",
		l.EpochMs, FormatMs(l.EpochMs), l.TimeBits, l.DatacenterBits, l.WorkerBits, l.BusinessBits, l.SequenceBits)
}

// Parts is an ID taken apart.
type Parts struct {
	TimeMs, Datacenter, Worker, Business, Sequence int64
}

// Encode joins parts, each of which must fit its field.
func (l Layout) Encode(p Parts) int64 {
	return (p.TimeMs-l.EpochMs)<<l.timeShift() | l.Slot(p.Datacenter, p.Worker)<<l.slotShift() | p.Business<<l.SequenceBits | p.Sequence
}

// Decode takes an ID apart.
func (l Layout) Decode(id int64) Parts {
	p := Parts{
		TimeMs:   id>>l.timeShift() + l.EpochMs,
		Business: id >> l.SequenceBits & (1<<l.BusinessBits - 1),
		Sequence: id & (1<<l.SequenceBits - 1),
	}
	p.Datacenter, p.Worker = l.SplitSlot(id & (1<<l.timeShift() - 1) >> l.slotShift())
	return p
}

// ParseID reads an ID of this layout.
func (l Layout) ParseID(text string) (int64, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, l.Bits())
	if err != nil {
		return 0, problem.New(problem.InvalidRequest, "%.40q is not a snowflake ID of this layout: a whole number from 0 to 2^%d-1", text, l.Bits())
	}
	return int64(id), nil
}

// FormatMs shows a Unix time in milliseconds, in UTC.
func FormatMs(ms int64) string { return time.UnixMilli(ms).UTC().Format(TimeFormat) }

// LayoutMismatchError says that IDs were issued under another layout.
type LayoutMismatchError struct {
	Where              string
	Stored, Configured Layout
}

func (e *LayoutMismatchError) Error() string {
	return fmt.Sprintf("%s has the snowflake layout [%s], and this node is set to [%s]; the IDs of two layouts can collide, so set the stored one",
		e.Where, e.Stored, e.Configured)
}
