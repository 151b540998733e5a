// Package catalog finds tags by name, issues their IDs in the way their kind
// asks for, and keeps the tags in use in step with the database.
package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/idtext"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// Store is the database of tags. Names match exactly.
type Store interface {
	// Tag returns a tag, or says why there is none.
	Tag(ctx context.Context, name string) (tag.Tag, error)
	// Tags returns those of the named tags that exist.
	Tags(ctx context.Context, names []string) (map[string]tag.Tag, error)
	// Digest changes whenever the set of names does.
	Digest(ctx context.Context) (string, error)
	// EachName calls visit with the name of every tag.
	EachName(ctx context.Context, visit func(string)) error
	// Used returns the names of the tags that were lately buffered for callers.
	Used(ctx context.Context, within time.Duration, limit int) ([]string, error)
}

// Options are the parts of a Catalog.
type Options struct {
	Store     Store
	Allocator *segment.Allocator
	Cover     time.Duration
	Refills   *buffer.Refills
	// Now dates buffered IDs. DatabaseTime dates strict ones, from a reading of
	// the database's clock.
	Now          func() time.Time
	DatabaseTime func(read time.Time) time.Time
	// Admit says why the node may issue nothing, or returns nil.
	Admit func() error
	// Skewed says why Now may date nothing, or returns nil.
	Skewed func() error
	Log    *zap.Logger
}

// Catalog holds the tags that this node has been asked for.
type Catalog struct {
	Options
	ctx   context.Context
	inUse *xsync.Map[string, *entry]

	loads singleflight.Group
	flood floodGauge
	index *nameIndex
}

// New returns a catalog whose background work ends with ctx.
func New(ctx context.Context, options Options) *Catalog {
	return &Catalog{
		Options: options, ctx: ctx, inUse: xsync.NewMap[string, *entry](),
		flood: floodGauge{lookups: rate.NewLimiter(100, 20)}, index: newNameIndex(options.Store),
	}
}

// AppendNext takes the next ID of a tag and writes it to dst.
func (c *Catalog) AppendNext(ctx context.Context, dst []byte, name string) ([]byte, error) {
	if e, ok := c.inUse.Load(name); ok {
		return e.appendNext(ctx, dst)
	}
	return cold(ctx, c, name, func(ctx context.Context, e *entry) ([]byte, error) { return e.appendNext(ctx, dst) })
}

// Take claims count IDs of a tag: all of them, or none.
func (c *Catalog) Take(ctx context.Context, name string, count int64) (idtext.Batch, error) {
	if e, ok := c.inUse.Load(name); ok {
		return e.take(ctx, count)
	}
	return cold(ctx, c, name, func(ctx context.Context, e *entry) (idtext.Batch, error) { return e.take(ctx, count) })
}

// Numbers appends to dst the ranges of count IDs of a tag that has no format.
func (c *Catalog) Numbers(ctx context.Context, name string, count int64, dst []buffer.Range) ([]buffer.Range, error) {
	if e, ok := c.inUse.Load(name); ok {
		return e.numbers(ctx, count, dst)
	}
	return cold(ctx, c, name, func(ctx context.Context, e *entry) ([]buffer.Range, error) { return e.numbers(ctx, count, dst) })
}

// Consecutive takes exactly count IDs in a row, of a tag that has no format.
func (c *Catalog) Consecutive(ctx context.Context, name string, count int64) (buffer.Range, error) {
	return cold(ctx, c, name, func(ctx context.Context, e *entry) (buffer.Range, error) { return e.consecutive(ctx, count) })
}

// Lease hands over size consecutive IDs of a plain tag, or fewer: no more than
// its max_step or else a million, a hundredth of its space, and what it has left.
func (c *Catalog) Lease(ctx context.Context, name string, size int64) (buffer.Range, error) {
	return cold(ctx, c, name, func(ctx context.Context, e *entry) (buffer.Range, error) { return e.lease(ctx, size) })
}

// allocate takes a range for e, and retires e if its tag is gone.
func (c *Catalog) allocate(ctx context.Context, e *entry, order segment.Order) (segment.Grant, error) {
	order.Tag = *e.tag.Load()
	grant, err := c.Allocator.Take(ctx, order)
	if errors.Is(err, problem.UnknownTag) || errors.Is(err, segment.ErrKindChanged) {
		c.retire(e, err)
	}
	return grant, err
}

// retire stops e at once: its callers get reason.
func (c *Catalog) retire(e *entry, reason error) {
	c.forget(e)
	for _, p := range e.periods() {
		p.buffer.Close(reason)
	}
}

// forget takes e out of the catalog, unless another has taken its place.
func (c *Catalog) forget(e *entry) {
	c.inUse.Compute(e.tag.Load().Name, func(current *entry, _ bool) (*entry, xsync.ComputeOp) {
		if current == e {
			return nil, xsync.DeleteOp
		}
		return nil, xsync.CancelOp
	})
}
