package segment

import (
	"context"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// Inheritance is marks that the data directory kept before the node was in this
// cluster, or had etcd. They raise the counters once, and are then dropped.
type Inheritance struct {
	Marks []Mark
	// Drop deletes them from the directory. It is nil if there is nothing to drop.
	Drop func() error
}

// ownMarks is the ends of the ranges that this node has had.
type ownMarks struct {
	thisRun *xsync.Map[Counter, Mark]
	disk    LocalMarks // nil with etcd
	// byInheritance holds the inherited marks until they are dropped.
	byInheritance atomic.Pointer[map[Counter]Mark]
}

func newOwnMarks(disk LocalMarks, inherited []Mark) *ownMarks {
	o, byCounter := &ownMarks{thisRun: xsync.NewMap[Counter, Mark](), disk: disk}, make(map[Counter]Mark, len(inherited))
	for _, mark := range inherited {
		byCounter[mark.Counter] = mark
	}
	o.byInheritance.Store(&byCounter)
	return o
}

// get returns the end of the node's mark for one of a tag's counters.
func (o *ownMarks) get(t tag.Tag, period format.Period) (int64, error) {
	mark, known := o.thisRun.Load(Counter{t.Name, period})
	if !known && o.disk != nil {
		var err error
		if mark, err = o.disk.Get(Counter{t.Name, period}); err != nil {
			return 0, err
		}
	}
	return mark.End, sameKind(t, mark.Fingerprint)
}

// inherited is get for the inherited marks. One of another kind was of another tag.
func (o *ownMarks) inherited(t tag.Tag, period format.Period) int64 {
	if mark, known := (*o.byInheritance.Load())[Counter{t.Name, period}]; known && mark.Fingerprint == t.Fingerprint() {
		return mark.End
	}
	return 0
}

func (o *ownMarks) raise(ctx context.Context, marks ...Mark) error {
	if o.disk != nil {
		if err := o.disk.Raise(ctx, marks...); err != nil {
			return err
		}
	}
	for _, mark := range marks {
		o.thisRun.Store(mark.Counter, mark)
	}
	return nil
}

// inUse returns the marks of this run.
func (o *ownMarks) inUse() []Mark {
	marks := make([]Mark, 0, o.thisRun.Size())
	for _, mark := range o.thisRun.Range {
		marks = append(marks, mark)
	}
	return marks
}

// sameKind refuses a tag whose counter was fenced under another fingerprint.
func sameKind(t tag.Tag, fenced string) error {
	if fenced == "" || fenced == t.Fingerprint() {
		return nil
	}
	return problem.New(problem.Unavailable,
		"tag %q has another kind, format or key than the fence recorded for it, as after a restore, so its IDs could repeat; restore its row in frond_tag, or use a new name",
		t.Name).ForOperator()
}
