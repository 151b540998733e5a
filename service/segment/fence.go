package segment

import (
	"context"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
)

// Record is one counter's fence. etcd holds it, and the database a copy. The
// term holds the counter up to the ceiling, so a failover skips the headroom:
//
//	               Mark        Ceiling
//	term A ──ranges──┤··headroom··┤
//	term B                        ├──ranges──┤··headroom··┤
//	                          TakenFrom
//
// Neither Mark nor Ceiling ever falls.
type Record struct {
	// Fingerprint and Mark are the counter's Mark.
	Fingerprint string
	Mark        int64
	// Term is "" while no term has held the counter.
	Term    string
	Ceiling int64
	// TakenFrom is where Term took the counter from another, and 0 if it did not.
	TakenFrom int64
}

// Fence is the records in etcd.
type Fence interface {
	Marks
	// Swap stores next, in one atomic step, if the counters' records are still
	// old. Otherwise it returns the records that they have.
	Swap(ctx context.Context, counters []Counter, old, next []Record) (found []Record, err error)
	// Read returns the counters' records, in order.
	Read(context.Context, []Counter) ([]Record, error)
	// Probe succeeds if Swap could. Its revision falls only when data is lost.
	Probe(context.Context) (revision int64, err error)
}

// etcdIs is what a fetch has of etcd.
type etcdIs int

const (
	notUsed etcdIs = iota
	answering
	away
)

// facts is all that a range is chosen from, beside its order.
type facts struct {
	row  Row
	etcd etcdIs
	// shared is etcd's record, while that is answering.
	shared Record
	// had is the end of the highest range that this node has had.
	had int64
	// headroom is the setting, in ranges.
	headroom int64
}

// decision is a range, and the record that must be stored before it is served.
type decision struct {
	buffer.Range
	record Record
}

// decide is the fence. No other code chooses a range.
func decide(f facts, order Order) (decision, error) {
	row, term := f.row, f.row.Cluster.Term

	// A range starts above everything that is known to have been taken, and above
	// all that another term may still be serving without etcd.
	start := max(row.start(), f.had)
	for _, r := range [...]Record{row.Copy, f.shared} {
		if start = max(start, r.Mark); r.Term != term {
			start = max(start, r.Ceiling)
		}
	}
	if f.etcd == notUsed {
		start = max(start, row.pastLostTerms())
	}
	end := start + order.size(row.Tag, row.room(start))

	if f.etcd == away {
		// Two primaries cannot keep one order, so a strict tag has no way to go on.
		if row.Strict {
			return decision{}, needsEtcd(row, "is strict")
		}
		if row.Copy.Term != term {
			return decision{}, needsEtcd(row, "has no headroom on this database server")
		}
		if end > row.Copy.Ceiling {
			if end = start + order.size(row.Tag, max(row.Copy.Ceiling-start, 0)); end == start {
				return decision{}, needsEtcd(row, "has used up its headroom")
			}
		}
		next := row.Copy
		next.Mark = end
		return decision{buffer.Range{Start: start, End: end}, next}, nil
	}

	next := Record{Fingerprint: row.Fingerprint(), Mark: end, Term: term, TakenFrom: f.shared.TakenFrom}
	if f.shared.Term != "" && f.shared.Term != term {
		next.TakenFrom = start
	}
	next.Ceiling = max(row.Copy.Ceiling, f.shared.Ceiling, end+f.headroomAfter(next, end-start), end+min(order.Headroom, row.room(end)))
	return decision{buffer.Range{Start: start, End: end}, next}, nil
}

// headroomAfter returns how far past its mark a new record's ceiling goes, for
// ranges of a size.
func (f facts) headroomAfter(next Record, size int64) int64 {
	row := f.row
	switch {
	case !row.Strict:
		size = max(size, row.Step)
	case f.etcd == notUsed:
		size = row.Step
	default:
		return 0
	}
	headroom := min(row.Space()/100, row.room(next.Mark))
	if f.headroom <= headroom/size {
		headroom = f.headroom * size
	}
	// Two writable servers would otherwise burn a whole headroom at each turn.
	if next.TakenFrom != 0 {
		headroom = min(headroom, next.Mark-next.TakenFrom)
	}
	return headroom
}

func needsEtcd(row Row, because string) error {
	return problem.New(problem.Unavailable, "tag %q %s, so it needs etcd, which this node cannot use just now; restore etcd, or try another node", row.Name, because)
}
