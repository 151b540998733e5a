package snowflake

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/frond-id/frond/problem"
)

const (
	leastAhead = time.Minute
	// MostAhead bounds the ceiling's lead: a long weekend without the registry.
	MostAhead = 72 * time.Hour
)

// Slot is the record of who owns a worker ID for the timestamps
// FloorMs < t ≤ CeilingMs. It has no lease.
type Slot struct {
	Token     string `json:"token"`
	Node      string `json:"node"`
	FloorMs   int64  `json:"floor_ms"`
	CeilingMs int64  `json:"ceiling_ms"`
	// Generation rises with each new token. It is 0, for unknown, in a record that
	// an earlier release wrote.
	Generation int64 `json:"generation,omitempty"`
}

// Entry is a slot as the registry had it. Its Token is "" if there was no record.
type Entry struct {
	Number int64
	Slot
	// Stored is what the registry needs to swap the record, and "" if there is none.
	Stored string
	// Live reports whether a running node has announced the slot as its own.
	Live bool
}

// Free reports whether the slot may pass to a new owner.
func (e Entry) Free(nowMs int64) bool { return !e.Live && e.CeilingMs < nowMs }

// successor returns the record for the slot's next owner, whose floor is the old
// ceiling. That, and not the clock, is what keeps the two owners' IDs apart.
//
// The generation is at least the time, so that it also exceeds those of the
// owners whom a wiped or restored registry has forgotten.
func (e Entry) successor(token, node string, nowMs int64) Slot {
	return Slot{Token: token, Node: node, FloorMs: e.CeilingMs, CeilingMs: e.CeilingMs, Generation: max(e.Generation+1, nowMs)}
}

// PastLostRenewals returns the record of a slot that was held when a database
// failed over. Its holder may be out of reach with a ceiling that the failover has
// lost, so this is to a slot what skipping the headroom is to a counter.
func (s Slot) PastLostRenewals(nowMs int64) Slot {
	s.CeilingMs = max(s.CeilingMs, min(s.CeilingMs, nowMs)+MostAhead.Milliseconds())
	return s
}

// Pool is the slots that a node may hold, both ends included.
type Pool struct{ First, Last int64 }

func (p Pool) has(number int64) bool { return p.First <= number && number <= p.Last }

// highestFree returns the slot to claim: from the top down, because Leaf counts
// up from 0. The entries are in the order of their numbers.
func (p Pool) highestFree(entries []Entry, nowMs int64) (Entry, bool) {
	for number := p.Last; number >= p.First; number-- {
		if entry := find(entries, number); entry.Free(nowMs) {
			return entry, true
		}
	}
	return Entry{}, false
}

// InOrder returns entries as Registry.List does.
func InOrder(byNumber map[int64]Entry) []Entry {
	return slices.SortedFunc(maps.Values(byNumber), func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) })
}

func find(entries []Entry, number int64) Entry {
	if i, found := slices.BinarySearchFunc(entries, number, func(e Entry, n int64) int { return cmp.Compare(e.Number, n) }); found {
		return entries[i]
	}
	return Entry{Number: number}
}

// CountFree returns how many slots of the pool may be claimed.
func (p Pool) CountFree(entries []Entry, nowMs int64) int64 {
	free := p.Last - p.First + 1
	for _, entry := range entries {
		if p.has(entry.Number) && !entry.Free(nowMs) {
			free--
		}
	}
	return free
}

// Full is the refusal for a pool with no free slot.
func (p Pool) Full(layout Layout, entries []Entry) error {
	when, soonestMs := "each is held by a running node", int64(0)
	for _, entry := range entries {
		if p.has(entry.Number) && !entry.Live && (soonestMs == 0 || entry.CeilingMs < soonestMs) {
			soonestMs = entry.CeilingMs
			when = fmt.Sprintf("the first frees at %s, from node %q", FormatMs(soonestMs), entry.Node)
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
