package sim

import (
	"context"

	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

// Etcd is the cluster's fence and worker slots.
type Etcd struct {
	markTable
	Slots *Slots
}

// NewEtcd returns an empty etcd.
func NewEtcd() *Etcd {
	return &Etcd{
		markTable: markTable{marks: map[string]segment.Mark{}},
		Slots:     NewSlots(snowflake.FromEtcd),
	}
}

// Wipe loses all data.
func (e *Etcd) Wipe() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.marks)
	e.writes = 0
	e.Slots.Wipe()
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
