// Package segment takes ranges from the database and lets through only those
// that the fence proves new.
package segment

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// mostAttempts allows for a new term, two calls to a dead etcd, a trial and a
// later period, all in one Take.
const mostAttempts = 6

// Order asks for a range.
type Order struct {
	Tag tag.Tag
	// Period is the period wanted, and 0 for an undated tag.
	Period format.Period
	// PeriodAt, if it is set, gives the period from the database's clock instead.
	PeriodAt func(time.Time) format.Period
	// Size returns how many IDs to take, at most room. If it is nil the order
	// takes none, and only brings the counter and its records into step.
	Size func(t tag.Tag, room int64) int64
	// Headroom is for a period that is not yet in use: the present one's.
	Headroom int64
	// ForCallers is false where IDs are only stocked.
	ForCallers bool
}

func (o Order) size(t tag.Tag, room int64) int64 {
	if o.Size == nil {
		return 0
	}
	return o.Size(t, room)
}

// Grant is a range that no one has had before. It is empty if no size would do.
type Grant struct {
	buffer.Range
	Period format.Period
	// Room is how many IDs the counter has left after it.
	Room int64
}

// Options are the parts of an Allocator.
type Options struct {
	Store  Store
	Member *cluster.Member
	// Exactly one of Fence and Local is set: the first with etcd, the second without.
	Fence Fence
	Local LocalMarks
	// Headroom is how many ranges a ceiling runs past its mark.
	Headroom int64
	// Inheritance is what the data directory brings from an earlier life.
	Inheritance Inheritance
	// Observe hears how long each fetch took.
	Observe func(time.Duration, error)
	Log     *zap.Logger
}

// Allocator takes fenced ranges.
type Allocator struct {
	Options
	own    *ownMarks
	turns  *xsync.Map[string, *turn]
	outage outage
	// stale is set while etcd may be behind this node's marks, and no work on
	// that has begun; mending is set during that work.
	stale, mending atomic.Bool

	rewinds  atomic.Int64
	complain rate.Sometimes
}

// turn lets a tag have one fetch at a time, as the node's own marks are read
// before a transaction and raised after it.
type turn struct {
	*semaphore.Weighted
	// failing is set from a fetch that may have used up a range without serving
	// it, until the next one that succeeds.
	failing bool
}

// NewAllocator returns an allocator.
func NewAllocator(options Options) *Allocator {
	return &Allocator{
		Options: options, own: newOwnMarks(options.Local, options.Inheritance.Marks),
		turns: xsync.NewMap[string, *turn](), complain: rate.Sometimes{Interval: 5 * time.Second},
	}
}

// Rewinds returns how often a max_id was found below its fence.
func (a *Allocator) Rewinds() int64 { return a.rewinds.Load() }

// Take returns a range that is committed in the database and recorded in the
// fence. After an error, whatever it may have taken stays unused.
func (a *Allocator) Take(ctx context.Context, order Order) (grant Grant, err error) {
	turn, _ := a.turns.LoadOrCompute(order.Tag.Name, func() (*turn, bool) { return &turn{Weighted: semaphore.NewWeighted(1)}, false })
	if err := turn.Acquire(ctx, 1); err != nil {
		return Grant{}, err
	}
	defer turn.Release(1)

	began := time.Now()
	for range mostAttempts {
		// While fetches fail late, a trial that takes no IDs goes first, so that
		// what the tag loses does not grow with the retries.
		f := fetch{Allocator: a, turn: turn, order: order}
		trial := turn.failing && order.Size != nil
		if trial {
			f.order.Size = nil
		}
		if grant, err = f.run(ctx); err == nil && trial {
			grant, err = Grant{}, again(nil)
		}
		if !errors.Is(err, errAgain) {
			break
		}
	}
	if order.Size != nil {
		a.Observe(time.Since(began), err)
		if errors.Is(err, problem.Unavailable) && ctx.Err() == nil {
			a.complain.Do(func() { a.Log.Warn("fetch failed", zap.String("tag", order.Tag.Name), zap.Error(err)) })
		}
	}
	return grant, err
}

// Peek returns the rows of those counters whose tags exist.
func (a *Allocator) Peek(ctx context.Context, counters []Counter) (map[Counter]Row, error) {
	rows, state, err := a.Store.Peek(ctx, counters)
	if err == nil {
		err = a.Member.Check(state)
	}
	return rows, err
}
