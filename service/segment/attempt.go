package segment

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/format"
)

var (
	// ErrKindChanged is the cause of a refusal for a tag that the database no
	// longer knows in the kind that was ordered.
	ErrKindChanged = errors.New("the tag's kind has changed")

	errAgain     = errors.New("the attempt is to be repeated")
	errNewServer = errors.New("the database server is not yet trusted")
)

// attempt is one transaction of a Take.
type attempt struct {
	*Allocator
	order Order

	kind   string
	server string
	alone  bool // only the local fence applies
	grant  Grant
	// exhausted is the answer, once the empty grant has lifted a rewound row.
	exhausted error
}

func (t *attempt) run(ctx context.Context) (Grant, error) {
	t.kind = t.order.Tag.Fingerprint()
	root, err := t.localMark(0)
	if err != nil {
		return Grant{}, err
	}
	period := func(now time.Time) format.Period {
		if t.order.PeriodAt == nil {
			return t.order.Period
		}
		return max(t.order.PeriodAt(now), format.Period(root.End))
	}

	err = t.store.Advance(ctx, t.order.Tag, period, func(row Row) (int64, error) {
		err := t.decide(ctx, row)
		return t.grant.End, err
	})
	if errors.Is(err, errNewServer) {
		if err = t.fence.adopt(ctx, t.server); err == nil {
			err = again(nil)
		}
	}
	// The commit failed or its outcome is unclear: the range is dropped.
	if err != nil {
		return Grant{}, err
	}

	marks := []Mark{t.mark()}
	if t.order.Tag.Dated() {
		marks = append(marks, t.rootMark())
	}
	if err := t.fence.local.Raise(ctx, marks...); err != nil {
		return Grant{}, err
	}
	if t.alone {
		t.fence.Republish()
	}
	if t.grant.Len() == 0 {
		return Grant{}, t.exhausted
	}
	return t.grant, nil
}

// decide chooses the range, and moves the fence in etcd, while the row is locked.
// Nodes then never race for the fence, and every commit is fenced before it is
// made, so whoever adopts the next server after a failover learns of it.
func (t *attempt) decide(ctx context.Context, row Row) error {
	if t.server = row.Server; !t.fence.trusts(row.Server) {
		return errNewServer
	}
	if err := t.check(row); err != nil {
		return err
	}
	known, err := t.localMark(row.Period)
	if err != nil {
		return err
	}
	start := row.start()
	if start < known.End {
		t.reportRewind(row, known)
		start = known.End
	}
	if err := t.plan(row, start); err != nil {
		return err
	}
	if t.alone = !t.fence.InForce(); t.alone {
		return nil
	}

	if row.Dated() {
		root := t.rootMark()
		if err := t.passOrLearn(ctx, root, root.End); err != nil {
			return err
		}
	}
	inTheWay, passed, err := t.pass(ctx, t.mark(), t.grant.Start)
	if passed || err != nil {
		return err
	}
	// A commit that failed after its fence had moved leaves the same picture as a
	// rewind. That is rare, except on a strict tag, which always has one in flight.
	if row.Strict {
		t.log.Warn("max_id was behind the fence in etcd; continuing above it",
			zap.String("tag", row.Name), zap.Int64("max_id", row.MaxID), zap.Int64("fence", inTheWay.End))
	} else {
		t.reportRewind(row, inTheWay)
	}
	if err := t.plan(row, inTheWay.End); err != nil {
		return err
	}
	return t.passOrLearn(ctx, t.mark(), t.grant.Start)
}

func (t *attempt) reportRewind(row Row, fence Mark) {
	t.rewinds.Add(1)
	t.log.Error("rewind: max_id is below the fence",
		zap.String("tag", row.Name), zap.Int64("period", int64(row.Period)), zap.Int64("max_id", row.MaxID), zap.Int64("fence", fence.End))
}

// check refuses a row that is not the tag ordered, or that SQL has spoilt.
func (t *attempt) check(row Row) error {
	switch {
	case row.Kind != t.order.Tag.Kind:
		return problem.New(problem.Unavailable, "tag %q has been replaced; try again", row.Name).Because(ErrKindChanged).ForOperator()
	case row.Step < 1:
		return problem.New(problem.Unavailable, "the row of tag %q has step %d; set a step of at least 1", row.Name, row.Step).ForOperator()
	case row.MaxID < 0:
		return problem.New(problem.Unavailable, "the row of tag %q has max_id %d; set a max_id that is not negative", row.Name, row.MaxID).ForOperator()
	}
	return nil
}

// plan sets the grant to a range from start that stays within the tag's space.
// With no room the grant is empty, and is committed only to lift a rewound row.
func (t *attempt) plan(row Row, start int64) error {
	size := t.order.Size(row.Tag, max(row.Last()-start+1, 0))
	if size == 0 {
		t.exhausted = row.Exhausted()
		if rewound := start > row.start(); !rewound {
			return t.exhausted
		}
	}
	t.grant = Grant{buffer.Range{Start: start, End: start + size}, row.Period}
	return nil
}

func (t *attempt) mark() Mark {
	return Mark{Counter{t.order.Tag.Name, t.grant.Period}, t.kind, t.grant.End}
}

func (t *attempt) rootMark() Mark {
	root := Mark{Counter: Counter{Tag: t.order.Tag.Name}, Kind: t.kind}
	if t.order.Tag.Strict {
		root.End = int64(t.grant.Period)
	}
	return root
}

func (t *attempt) localMark(period format.Period) (Mark, error) {
	mark, err := t.fence.local.Get(Counter{t.order.Tag.Name, period})
	if err != nil {
		return Mark{}, err
	}
	return mark, t.sameKind(mark)
}

// pass moves the fence in etcd to mark, if it stands at or below start.
func (t *attempt) pass(ctx context.Context, mark Mark, start int64) (inTheWay Mark, passed bool, err error) {
	inTheWay, passed, err = t.fence.move(ctx, mark, start)
	if err != nil && problem.Passing(err) {
		err = again(err)
	}
	if err != nil {
		return Mark{}, false, err
	}
	return inTheWay, passed, t.sameKind(inTheWay)
}

// passOrLearn is pass, but notes a mark that is in the way for the next attempt.
func (t *attempt) passOrLearn(ctx context.Context, mark Mark, start int64) error {
	inTheWay, passed, err := t.pass(ctx, mark, start)
	if passed || err != nil {
		return err
	}
	if err := t.fence.local.Raise(ctx, inTheWay); err != nil {
		return err
	}
	return again(nil)
}

func (t *attempt) sameKind(mark Mark) error {
	if mark.Kind == "" || mark.Kind == t.kind {
		return nil
	}
	return errOtherKind(mark.Tag)
}

func errOtherKind(name string) error {
	return problem.New(problem.Unavailable,
		"tag %q has another kind, format or key than the fence recorded for it, as after a restore, so its IDs could repeat; restore its row in frond_tag, or use a new name",
		name).ForOperator()
}

func again(cause error) error {
	return problem.New(problem.Unavailable, "the fence could not be moved; try again").Because(errors.Join(errAgain, cause))
}
