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
func (r Row) start() int64 { return max(r.MaxID, r.FloorOf(r.Period)) }

// room returns how many IDs there are from start on.
func (r Row) room(start int64) int64 { return max(r.Last()-start+1, 0) }

// Below reports whether the row has gone back behind a range's end.
func (r Row) Below(end int64) bool { return r.start() < max(end, r.Copy.Mark) }

// Headroom returns how many IDs the counter could still give without etcd.
func (r Row) Headroom() int64 {
	if r.Strict || r.Copy.Term != r.Cluster.Term || !r.Cluster.InTerm() {
		return 0
	}
	return max(r.Copy.Ceiling-max(r.start(), r.Copy.Mark), 0)
}
