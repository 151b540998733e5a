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
	"golang.org/x/time/rate"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// mostAttempts allows for a new server, two calls to a dead etcd and a later
// period, all in one Take.
const mostAttempts = 5

// Store is the database of counters.
type Store interface {
	// Advance runs one transaction. It locks the counter, shows it to decide,
	// and stores the max_id that decide returns. A nil error means that the
	// commit is known to have happened.
	//
	// For a dated tag period picks the counter, given the database's clock; a
	// strict tag takes its latest counter instead if that is later.
	Advance(ctx context.Context, t tag.Tag, period func(time.Time) format.Period, decide func(Row) (maxID int64, err error)) error
}

// Row is a locked counter: the tag as it now stands, with the counter's MaxID.
type Row struct {
	tag.Tag
	Period format.Period
	// Server identifies the database server.
	Server string
}

// start returns where the row alone would have the next range begin.
func (r Row) start() int64 { return max(r.MaxID, r.Floor) }

// Order asks for a range.
type Order struct {
	Tag tag.Tag
	// Period is the period wanted, and 0 for an undated or a strict tag.
	Period format.Period
	// PeriodAt gives a strict, dated tag its period from the database's clock.
	PeriodAt func(time.Time) format.Period
	// Size returns how many IDs to take, at most room; 0 means exhausted.
	Size func(t tag.Tag, room int64) int64
}

// Grant is a range that no one has had before.
type Grant struct {
	buffer.Range
	Period format.Period
}

// Allocator takes fenced ranges.
type Allocator struct {
	store   Store
	fence   *Fence
	log     *zap.Logger
	observe func(time.Duration, error)

	busy     *xsync.Map[Counter, struct{}]
	rewinds  atomic.Int64
	complain rate.Sometimes
}

// NewAllocator returns an allocator that reports each Take's time to observe.
func NewAllocator(store Store, fence *Fence, log *zap.Logger, observe func(time.Duration, error)) *Allocator {
	return &Allocator{
		store: store, fence: fence, log: log, observe: observe,
		busy: xsync.NewMap[Counter, struct{}](), complain: rate.Sometimes{Interval: 5 * time.Second},
	}
}

// Rewinds returns how often a max_id was found below its fence.
func (a *Allocator) Rewinds() int64 { return a.rewinds.Load() }

// Take returns a range that is committed in the database and recorded in the
// fence. After an error, whatever it may have taken stays unused.
func (a *Allocator) Take(ctx context.Context, order Order) (grant Grant, err error) {
	// The local fence is read and raised in two steps, so a counter has one
	// Take at a time. Two meet only when a tag is removed and added again.
	counter := Counter{order.Tag.Name, order.Period}
	if _, busy := a.busy.LoadOrStore(counter, struct{}{}); busy {
		return Grant{}, problem.New(problem.Unavailable, "tag %q is being reloaded; try again", counter.Tag)
	}
	defer a.busy.Delete(counter)

	began := time.Now()
	for range mostAttempts {
		try := attempt{Allocator: a, order: order}
		if grant, err = try.run(ctx); !errors.Is(err, errAgain) {
			break
		}
	}
	a.observe(time.Since(began), err)
	if errors.Is(err, problem.Unavailable) && ctx.Err() == nil {
		a.complain.Do(func() { a.log.Warn("fetch failed", zap.String("tag", counter.Tag), zap.Error(err)) })
	}
	return grant, err
}
