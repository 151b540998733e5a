package segment

import (
	"context"
	"time"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// Store is the database of counters.
type Store interface {
	// Advance runs one transaction. It locks the counter and shows it to work,
	// which may call write more than once. A nil error means that the commit is
	// known to have happened.
	//
	// period hears the database's clock, and picks a dated tag's counter; a strict
	// tag takes its latest counter instead if that is later.
	Advance(ctx context.Context, t tag.Tag, period func(time.Time) format.Period, work func(Row, Write) error) error
	// Peek returns the rows of those counters whose tags exist, without locks.
	Peek(context.Context, []Counter) (map[Counter]Row, cluster.State, error)
	// Remember raises the copies to the marks, whether or not their tags exist. A
	// copy with another fingerprint stays as it is.
	Remember(context.Context, []Mark) error
}

// Write stores the copy of a counter's record, and moves max_id to its mark.
// forCallers notes that the tag is in use.
type Write func(copy Record, forCallers bool) error

// Row is a counter: its tag as that now stands, with the counter's MaxID.
type Row struct {
	tag.Tag
	Period format.Period
	// Copy is the database's copy of the counter's record.
	Copy    Record
	Cluster cluster.State
}

// start returns where the row alone would have the next range begin.
func (r Row) start() int64 { return max(r.MaxID, r.LowestIn(r.Period)) }

// room returns how many IDs there are from start on.
func (r Row) room(start int64) int64 { return max(r.Last()-start+1, 0) }

// pastLostTerms returns where a range may start if the copy is the only record.
// Each term between the copy's and this one may have taken the counter over at
// the ceiling, in a commit that was then lost, and so counts for a headroom.
func (r Row) pastLostTerms() int64 {
	between, headroom := cluster.TermNumber(r.Cluster.Term)-cluster.TermNumber(r.Copy.Term)-1, r.Copy.Ceiling-r.Copy.Mark
	if between <= 0 || headroom <= 0 {
		return 0
	}
	return r.Copy.Ceiling + min(between, r.room(r.Copy.Ceiling)/headroom)*headroom
}

// Below reports whether the row has gone back behind a range's end.
func (r Row) Below(end int64) bool { return r.start() < max(end, r.Copy.Mark) }

// Headroom returns how many IDs the counter could still give without etcd.
func (r Row) Headroom() int64 {
	if r.Strict || r.Copy.Term != r.Cluster.Term || !r.Cluster.InTerm() {
		return 0
	}
	return max(r.Copy.Ceiling-max(r.start(), r.Copy.Mark), 0)
}

// Lacks reports whether the counter has less than half of a headroom, and room for more.
func (r Row) Lacks(headroom int64) bool {
	return r.Headroom() < (min(headroom, r.room(max(r.start(), r.Copy.Mark)))+1)/2
}
