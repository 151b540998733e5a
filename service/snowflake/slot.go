package snowflake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/frond-id/frond/problem"
)

const (
	leastAhead = time.Minute
	// MostAhead bounds the ceiling's lead: a long weekend without etcd.
	MostAhead = 72 * time.Hour
)

// ErrSettling is why no slot can be claimed in the first seconds of a layout
// key's life. If etcd was wiped, running nodes need them to put their records back.
var ErrSettling = errors.New("the registry is new, and only holders may claim yet")

// Slot is the record of who owns a worker ID for the timestamps
// FloorMs < t ≤ CeilingMs. It has no lease.
type Slot struct {
	Token     string `json:"token"`
	Node      string `json:"node"`
	FloorMs   int64  `json:"floor_ms"`
	CeilingMs int64  `json:"ceiling_ms"`
}

// Seen is a slot as it was read.
type Seen struct {
	Number int64
	Slot
	// Stamp identifies this state of the record, for a swap. It is "" when
	// there is no record.
	Stamp string
	// Live reports whether a running node holds the slot's lease.
	Live bool
	// SkewMs is that node's clock minus this one's, if it has been measured.
	SkewMs *int64
}

// Registry is the cluster's store of slots.
type Registry interface {
	// Pin returns the cluster's layout, storing the given one if there is none.
	Pin(context.Context, Layout) (Layout, error)
	Read(ctx context.Context, number int64) (Seen, error)
	// List returns every slot that has a record, by number.
	List(context.Context) ([]Seen, error)
	// Swap replaces a record that is still as it was seen.
	Swap(ctx context.Context, seen Seen, next Slot) (swapped bool, err error)
	// Claim is Swap for a new owner: it also needs the slot's lease to be gone,
	// and fails with ErrSettling while the layout key is new.
	Claim(ctx context.Context, seen Seen, next Slot) (swapped bool, err error)
	// Announce keeps the slot's live key up, with this node's clock in it.
	Announce(ctx context.Context, seen Seen, node string, clockMs int64) error
	// Withdraw ends this node's lease.
	Withdraw(context.Context) error
}

// Pool is the slots that a node may hold, both ends included.
type Pool struct{ First, Last int64 }

func (p Pool) has(number int64) bool { return p.First <= number && number <= p.Last }

// Free reports whether the slot may pass to a new owner.
func (s Seen) Free(nowMs int64) bool { return !s.Live && s.CeilingMs < nowMs }

// successor returns the record for the slot's next owner, whose floor is the old
// ceiling. That, and not the clock, is what keeps the two owners' IDs apart.
func (s Seen) successor(token, node string) Slot {
	return Slot{Token: token, Node: node, FloorMs: s.CeilingMs, CeilingMs: s.CeilingMs}
}

// free yields the slots that may be claimed, from the top down, because Leaf
// counts up from 0.
func (p Pool) free(recorded []Seen, nowMs int64) func(yield func(Seen) bool) {
	byNumber := make(map[int64]Seen, len(recorded))
	for _, seen := range recorded {
		byNumber[seen.Number] = seen
	}
	return func(yield func(Seen) bool) {
		for number := p.Last; number >= p.First; number-- {
			seen := byNumber[number]
			if seen.Number = number; seen.Free(nowMs) && !yield(seen) {
				return
			}
		}
	}
}

// CountFree returns how many slots of the pool may be claimed.
func (p Pool) CountFree(recorded []Seen, nowMs int64) int64 {
	free := p.Last - p.First + 1
	for _, seen := range recorded {
		if p.has(seen.Number) && !seen.Free(nowMs) {
			free--
		}
	}
	return free
}

// Full is the refusal for a pool with no free slot.
func (p Pool) Full(layout Layout, recorded []Seen) error {
	when, soonestMs := "each is held by a running node", int64(0)
	for _, seen := range recorded {
		if p.has(seen.Number) && !seen.Live && (soonestMs == 0 || seen.CeilingMs < soonestMs) {
			soonestMs = seen.CeilingMs
			when = fmt.Sprintf("the first frees at %s, from node %q", FormatMs(soonestMs), seen.Node)
		}
	}
	_, first := layout.SplitSlot(p.First)
	_, last := layout.SplitSlot(p.Last)
	return problem.New(problem.Unavailable,
		"every worker slot from %d to %d is taken: %s; widen snowflake.worker_range (FROND_SNOWFLAKE_WORKER_RANGE) or change snowflake.worker_id, and set snowflake.reserve (FROND_SNOWFLAKE_RESERVE) to 0s on nodes whose data directory does not outlive them",
		first, last, when)
}

// nextCeiling returns the ceiling that a holder should have stored. It runs
// ahead by the node's uptime, so that a long-running node outlasts a long outage
// and a crash loop ties up little. It moves in steps, to spare etcd.
func nextCeiling(ceilingMs, nowMs int64, uptime, reserve time.Duration) int64 {
	ahead := max(uptime, reserve, leastAhead)
	step := min(ahead, MostAhead) / 16
	ahead = min(ahead+step, MostAhead)
	if ceilingMs >= nowMs+(ahead-step).Milliseconds() {
		return ceilingMs
	}
	return nowMs + ahead.Milliseconds()
}
