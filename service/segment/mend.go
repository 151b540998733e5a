package segment

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/frond-id/frond/problem"
)

const (
	probeInterval = 500 * time.Millisecond
	// termInterval is how soon a node without etcd acts on a term that it has seen.
	termInterval = 100 * time.Millisecond
	// mostHolds is how many tries to put its marks back a node may hold a new term
	// for. One that keeps failing must not stop the others for good.
	mostHolds   = 3
	mendBatch   = 1000
	mendsAtOnce = 4
)

// EtcdBehind reports whether etcd may lack some of this node's marks.
func (a *Allocator) EtcdBehind() bool {
	return a.Fence != nil && (a.stale.Load() || a.mending.Load() || len(*a.own.byInheritance.Load()) > 0)
}

// Keep brings the stores into step with this node's marks whenever one of them
// may have lost something, until ctx ends.
func (a *Allocator) Keep(ctx context.Context) {
	tend, interval := (&termWatch{Allocator: a}).tend, termInterval
	if a.Fence != nil {
		tend, interval = (&etcdWatch{Allocator: a}).tend, probeInterval
	}
	for ctx.Err() == nil {
		next := time.After(interval)
		if err := tend(ctx); err != nil && ctx.Err() == nil {
			a.complain.Do(func() { a.Log.Warn("the counters are not yet in step with this node's marks", zap.Error(err)) })
			next = time.After(probeInterval)
		}
		select {
		case <-ctx.Done():
		case <-next:
		}
	}
}

// etcdWatch notices when etcd may have gone back, or missed ranges.
type etcdWatch struct {
	*Allocator
	revision   int64
	answeredAt time.Time
}

func (w *etcdWatch) tend(ctx context.Context) error {
	revision, err := w.probe(ctx)
	if err != nil {
		w.stale.Store(true)
		return nil // the store logs its own state
	}
	// After a restore the revision may have passed its old value again, so any
	// time in which etcd was not seen counts as well.
	if revision < w.revision || time.Since(w.answeredAt) > 3*probeInterval {
		w.stale.Store(true)
	}
	w.revision = revision
	defer func() { w.answeredAt = time.Now() }()

	if w.stale.Load() {
		w.mending.Store(true)
		defer w.mending.Store(false)
		w.stale.Store(false)
		if err := w.mend(ctx, w.own.inUse(), func(context.Context, []Mark) error { return nil }); err != nil {
			w.stale.Store(true)
			return err
		}
	}
	return w.inherit(ctx)
}

// termWatch raises the counters to the node's marks in a term that is new to it.
type termWatch struct {
	*Allocator
	term  string
	holds int
}

func (w *termWatch) tend(ctx context.Context) error {
	if term := w.Member.Status().Database.Term; term != w.term {
		w.term, w.holds = term, 0
	}
	done, err := w.Local.Term()
	if err == nil && w.term != "" && w.term != done {
		if err = w.putBack(ctx); err == nil {
			err = w.Local.SetTerm(w.term)
		}
	}
	if err != nil {
		return err
	}
	return w.inherit(ctx)
}

// putBack goes through all marks, those in use first. However long that takes,
// the term gives no range meanwhile.
func (w *termWatch) putBack(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var holding sync.WaitGroup
	defer holding.Wait()
	defer cancel()
	holding.Go(func() {
		if w.holds < mostHolds && w.Member.HoldTerm(ctx, w.term) {
			w.holds++
		}
	})
	// The failover may have lost a tag, which will then be added again.
	failed := w.mend(ctx, w.own.inUse(), w.Store.Remember)
	err := EachPage(ctx, w.Local, func(page []Mark) error {
		failed = cmp.Or(failed, w.mend(ctx, page, w.Store.Remember))
		return ctx.Err()
	})
	return cmp.Or(failed, err)
}

// inherit raises the counters to the inherited marks, and drops those.
func (a *Allocator) inherit(ctx context.Context) error {
	if a.Inheritance.Drop == nil || a.Member.Status().Database.ID == "" {
		return nil
	}
	var orphans []Mark
	err := a.mend(ctx, a.Inheritance.Marks, func(_ context.Context, marks []Mark) error {
		orphans = append(orphans, marks...)
		return nil
	})
	if err != nil {
		return err
	}
	for _, mark := range orphans {
		if mark.Period == 0 {
			a.Log.Warn("this node has had IDs of a tag that the database lacks; if you add that tag, start it at this max_id or above",
				zap.String("tag", mark.Tag), zap.Int64("max_id", mark.End))
		}
	}
	if err := a.Inheritance.Drop(); err != nil {
		return err
	}
	a.Log.Info("the counters are at or above the marks that the data directory brought", zap.Int("marks", len(a.Inheritance.Marks)))
	a.Inheritance = Inheritance{}
	a.own.byInheritance.Store(&map[Counter]Mark{})
	return nil
}

// mend makes a fetch of no IDs for each of the marks' counters that the database
// or etcd is behind on, and fails if one of those is worth trying again. The marks
// whose tags the database lacks go to orphaned.
func (a *Allocator) mend(ctx context.Context, marks []Mark, orphaned func(context.Context, []Mark) error) error {
	var fetches errgroup.Group
	fetches.SetLimit(mendsAtOnce)
	for batch := range slices.Chunk(marks, mendBatch) {
		behind, orphans, err := a.compare(ctx, batch)
		if err == nil {
			err = orphaned(ctx, orphans)
		}
		if err != nil {
			_ = fetches.Wait() // err says as much
			return err
		}
		for _, row := range behind {
			fetches.Go(func() error {
				if _, err := a.Take(ctx, Order{Tag: row.Tag, Period: row.Period}); err != nil && problem.Retryable(err) {
					return err
				}
				return nil // a lasting refusal is the tag's own, and its callers hear of it
			})
		}
	}
	return fetches.Wait()
}

func (a *Allocator) compare(ctx context.Context, marks []Mark) (behind []Row, orphans []Mark, err error) {
	counters, shared := countersOf(marks), make([]Record, len(marks))
	if a.Fence != nil {
		if shared, err = a.Fence.Read(ctx, counters); err != nil {
			return nil, nil, err
		}
	}
	rows, err := a.Peek(ctx, counters)
	if err != nil {
		return nil, nil, err
	}
	for i, mark := range marks {
		row, exists := rows[mark.Counter]
		if !exists {
			orphans = append(orphans, mark)
		}
		if !exists || row.Fingerprint() != mark.Fingerprint || row.Dated() && mark.Period == 0 {
			continue
		}
		etcdBehind := a.Fence != nil && (shared[i].Mark < max(mark.End, row.Copy.Mark) || shared[i].Ceiling < row.Copy.Ceiling)
		if etcdBehind || row.Below(max(mark.End, shared[i].Mark)) {
			behind = append(behind, row)
		}
	}
	return behind, orphans, nil
}
