package sim

import (
	"context"
	"slices"
	"time"

	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

// Etcd is the cluster's fence and worker slots.
type Etcd struct {
	markTable
	layout    snowflake.Layout
	settledAt time.Time
	slots     map[int64]snowflake.Slot
	leases    map[int64]lease

	wipes int
	spans map[int64][]Span
}

// Span is one owner's hold on a slot, as it was last stored.
type Span struct {
	snowflake.Slot
	// Wipes is how often etcd had been wiped by then.
	Wipes int
}

// NewEtcd returns an empty etcd.
func NewEtcd() *Etcd {
	return &Etcd{
		markTable: markTable{marks: map[string]segment.Mark{}},
		slots:     map[int64]snowflake.Slot{}, leases: map[int64]lease{}, spans: map[int64][]Span{},
	}
}

// Wipe loses all data.
func (e *Etcd) Wipe() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.marks)
	clear(e.slots)
	clear(e.leases)
	e.layout, e.writes = snowflake.Layout{}, 0
	e.wipes++
}

// Spans returns every hold that there has been on a slot, the oldest first.
func (e *Etcd) Spans(number int64) []Span {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.spans[number])
}

// Marks returns the fence.
func (e *Etcd) Marks() segment.SharedMarks { return e.marksVia(direct()) }

func (e *Etcd) marksVia(r route) sharedMarks { return sharedMarks{markClient{r, &e.markTable}} }

// sharedMarks implements segment.SharedMarks.
type sharedMarks struct{ markClient }

func (c sharedMarks) Move(ctx context.Context, mark segment.Mark, start int64) (segment.Mark, bool, error) {
	inTheWay, err := call(ctx, c.route, OpMove, &c.table.mu, func() segment.Mark {
		if stored, found := c.table.marks[mark.Key()]; found && (stored.Kind != mark.Kind || stored.End > start) {
			return stored
		}
		c.table.put(mark)
		return segment.Mark{}
	})
	return inTheWay, err == nil && inTheWay == segment.Mark{}, err
}

func (c sharedMarks) Probe(ctx context.Context) (int64, error) {
	return call(ctx, c.route, opOther, &c.table.mu, func() int64 { return c.table.writes })
}
