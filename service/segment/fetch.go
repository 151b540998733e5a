package segment

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// mostSwaps bounds a fetch's race for etcd's record with another writable server.
const mostSwaps = 4

var (
	// ErrKindChanged is the cause of a refusal for a tag that the database no
	// longer knows in the kind that was ordered.
	ErrKindChanged = errors.New("the tag's kind has changed")

	errAgain   = errors.New("the fetch is to be repeated")
	errNewTerm = errors.New("a new term must begin first")
	errNoRoom  = errors.New("there is nothing to take")
)

// fetch is one transaction of a Take. It gathers the facts for decide, and
// stores what that decides: in the database, then in etcd while the row is still
// locked, and only then by the commit. So whatever can be refused is refused
// before the fence moves, and no commit that a failover loses is missing from etcd.
type fetch struct {
	*Allocator
	turn  *turn
	order Order

	facts
	decision
	// fenced is the highest mark that was met, other than an inherited one.
	fenced int64
}

func (f *fetch) run(ctx context.Context) (Grant, error) {
	// Waiting for a dead etcd under the row lock would hold up every other node.
	if f.Fence != nil && f.outage.inDoubt(time.Now()) {
		if _, err := f.probe(ctx); unanswered(err) && f.outage.inDoubt(time.Now()) {
			return Grant{}, again(err)
		}
	}
	root, err := f.own.get(f.order.Tag, 0)
	if err != nil {
		return Grant{}, err
	}
	period := func(now time.Time) format.Period {
		period := f.order.Period
		if f.order.PeriodAt != nil {
			period = f.order.PeriodAt(now)
		}
		if f.order.Tag.Strict {
			period = max(period, format.Period(root))
		}
		return period
	}
	wasFailing := f.turn.failing
	err = f.Store.Advance(ctx, f.order.Tag, period, func(row Row, write Write) error {
		if err := f.gather(row); err != nil {
			return err
		}
		return f.store(ctx, write)
	})
	switch {
	case errors.Is(err, errNewTerm):
		if err = f.Member.BeginTerm(ctx, f.row.Cluster); err == nil {
			err = again(nil)
		}
	case errors.Is(err, errNoRoom):
		return f.grant(), nil
	case err == nil:
		f.reportRewind(wasFailing)
		err = f.own.raise(ctx, f.marks()...)
	}
	if err != nil {
		return Grant{}, err
	}
	if f.turn.failing = false; f.etcd == away {
		f.stale.Store(true)
	}
	return f.grant(), nil
}

func (f *fetch) grant() Grant { return Grant{f.Range, f.row.Period, f.row.room(f.End)} }

// gather sets the facts, and refuses a row that may give no range.
func (f *fetch) gather(row Row) error {
	f.facts = facts{row: row, headroom: f.Headroom}
	if err := f.Member.Check(row.Cluster); err != nil {
		return err
	}
	if !row.Cluster.InTerm() {
		return again(errNewTerm)
	}
	if err := checkRow(row, f.order); err != nil {
		return err
	}
	own, err := f.own.get(row.Tag, row.Period)
	if err != nil {
		return err
	}
	f.fenced, f.had = max(own, row.Copy.Mark), max(own, f.own.inherited(row.Tag, row.Period))

	switch {
	case f.Fence != nil && f.outage.holds(time.Now()):
		f.etcd = away
	case f.Fence != nil:
		// etcd's record is nearly always the copy, and the swap finds out if not.
		f.etcd, f.shared = answering, row.Copy
	case row.Cluster.Settling() && f.order.Size != nil:
		return problem.New(problem.Unavailable, "the database has just begun a new term, as after a failover, and waits a few seconds for running nodes to put back anything that it lost; try again")
	case row.Cluster.Term != "" && max(row.start(), row.Copy.Mark) < own:
		// The server has forgotten commits, perhaps other nodes' too. A new term
		// makes them all look.
		if term, err := f.Local.Term(); err != nil {
			return err
		} else if term == row.Cluster.Term {
			return again(errNewTerm)
		}
	}
	return nil
}

// store decides, and writes the decision. In etcd a dated tag's period 0 goes
// with the counter.
func (f *fetch) store(ctx context.Context, write Write) (err error) {
	counters, old := []Counter{{f.row.Name, f.row.Period}}, []Record{f.shared}
	var root []Record
	if f.row.Dated() {
		mark := f.rootMark()
		root = []Record{{Fingerprint: mark.Fingerprint, Mark: mark.End}}
		counters, old = append(counters, mark.Counter), append(old, root...)
	}
	for range mostSwaps {
		if f.decision, err = decide(f.facts, f.order); err != nil {
			return err
		}
		if f.Len() == 0 && f.order.Size != nil {
			return problem.New(problem.Exhausted, "no room").Because(errNoRoom)
		}
		if err := write(f.record, f.order.ForCallers); err != nil {
			return err
		}
		if f.etcd == answering {
			if old, err = f.swap(ctx, counters, old, append([]Record{f.record}, root...)); err != nil {
				return err
			} else if old != nil {
				continue
			}
		}
		f.turn.failing = true // until the commit is known
		return nil
	}
	return again(nil)
}

// swap stores next in etcd, or else learns the records that are there and returns them.
func (f *fetch) swap(ctx context.Context, counters []Counter, old, next []Record) ([]Record, error) {
	began := time.Now()
	found, err := f.Fence.Swap(ctx, counters, old, next)
	if ctx.Err() == nil {
		f.outage.record(began, time.Now(), err)
	}
	if unanswered(err) {
		f.turn.failing, err = true, again(err) // it may have been stored
	}
	if err != nil || found == nil {
		return nil, err
	}

	for _, record := range found {
		if err := sameKind(f.row.Tag, record.Fingerprint); err != nil {
			return nil, err
		}
	}
	if root := f.rootMark(); len(found) > 1 && found[1].Mark > root.End {
		root.End = found[1].Mark // a strict tag has been in a later period
		return nil, again(f.own.raise(ctx, root))
	}
	f.shared = found[0]
	return found, nil
}

func (f *fetch) marks() []Mark {
	marks := []Mark{{Counter{f.row.Name, f.row.Period}, f.record.Fingerprint, f.End}}
	if f.row.Dated() {
		marks = append(marks, f.rootMark())
	}
	return marks
}

func (f *fetch) rootMark() Mark {
	root := Mark{Counter: Counter{Tag: f.row.Name}, Fingerprint: f.row.Fingerprint()}
	if f.row.Strict {
		root.End = int64(f.row.Period)
	}
	return root
}

// reportRewind tells of a row that was found below a mark. A commit that failed
// after etcd had moved looks the same. That is so after a failure on this node,
// and likely on a strict tag, which always has a commit in flight.
func (f *fetch) reportRewind(afterFailure bool) {
	row, mark := f.row, max(f.fenced, f.shared.Mark)
	if row.start() >= mark {
		return
	}
	fields := []zap.Field{zap.String("tag", row.Name), zap.Int64("period", int64(row.Period)), zap.Int64("max_id", row.MaxID), zap.Int64("fence", mark)}
	if row.start() >= f.fenced && (row.Strict || afterFailure) {
		f.Log.Warn("max_id was behind the fence in etcd; continuing above it", fields...)
		return
	}
	f.rewinds.Add(1)
	f.Log.Error("rewind: max_id is below the fence", fields...)
}

// checkRow refuses a row that is not the tag ordered, or that SQL has spoilt.
func checkRow(row Row, order Order) error {
	refuse := func(format string, args ...any) *problem.Error {
		return problem.New(problem.Unavailable, format, args...).ForOperator()
	}
	switch {
	case row.Flaw != "":
		return Flawed(row.Tag)
	case row.Kind != order.Tag.Kind:
		return refuse("tag %q has been replaced; try again", row.Name).Because(ErrKindChanged)
	case row.Step < 1:
		return refuse("the row of tag %q has step %d; set a step of at least 1", row.Name, row.Step)
	case row.MaxID < 0:
		return refuse("the row of tag %q has max_id %d; set a max_id that is not negative", row.Name, row.MaxID)
	}
	return sameKind(row.Tag, row.Copy.Fingerprint)
}

// Flawed is the refusal for a tag whose row cannot be read.
func Flawed(t tag.Tag) error {
	return problem.New(problem.Unavailable, "the row of tag %q cannot be used: %s", t.Name, t.Flaw).ForOperator()
}

func again(cause error) error {
	return problem.New(problem.Unavailable, "the fence could not be moved; try again").Because(errors.Join(errAgain, cause))
}
