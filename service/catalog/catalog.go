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
	// Tags returns those of the named tags that exist.
	Tags(ctx context.Context, names []string) (map[string]tag.Tag, error)
	// Digest changes whenever the set of names does.
	Digest(ctx context.Context) (string, error)
	// EachName calls visit with the name of every tag.
	EachName(ctx context.Context, visit func(string)) error
	// Active returns the names of buffered tags fetched from in the last hour.
	Active(ctx context.Context, limit int) ([]string, error)
}

// Allocator takes ranges.
type Allocator interface {
	Take(context.Context, segment.Order) (segment.Grant, error)
}

// Options are the parts of a Catalog.
type Options struct {
	Store     Store
	Allocator Allocator
	Cover     time.Duration
	// Now is the wall clock, which dates formatted IDs.
	Now func() time.Time
	Log *zap.Logger
}

// Catalog holds the tags that this node has been asked for.
type Catalog struct {
	Options
	ctx   context.Context
	inUse *xsync.Map[string, *entry]

	loads singleflight.Group
	// direct is the budget of lookups that go to the database unfiltered. Past
	// it, a name must be in the index first.
	direct *rate.Limiter
	index  *nameIndex
}

// New returns a catalog whose background work ends with ctx.
func New(ctx context.Context, options Options) *Catalog {
	return &Catalog{
		Options: options, ctx: ctx, inUse: xsync.NewMap[string, *entry](),
		direct: rate.NewLimiter(2, 10), index: newNameIndex(options.Store),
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

// Lease hands over size consecutive IDs of a plain tag, or fewer where its
// max_step or max_value says so.
func (c *Catalog) Lease(ctx context.Context, name string, size int64) (buffer.Range, error) {
	return cold(ctx, c, name, func(ctx context.Context, e *entry) (buffer.Range, error) { return e.lease(ctx, size) })
}

// cold loads a tag and uses it, both within one wait for the store.
func cold[T any](ctx context.Context, c *Catalog, name string, use func(context.Context, *entry) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, problem.StoreWait)
	defer cancel()
	e, err := c.load(ctx, name)
	if err != nil {
		var none T
		return none, err
	}
	return use(ctx, e)
}

func (c *Catalog) load(ctx context.Context, name string) (*entry, error) {
	if e, ok := c.inUse.Load(name); ok {
		return e, nil
	}
	if tag.CheckName(name) != nil {
		return nil, problem.UnknownTagNamed(name)
	}
	if !c.direct.Allow() {
		if listed, err := c.index.has(ctx, name); err != nil {
			return nil, err
		} else if !listed {
			return nil, problem.UnknownTagNamed(name)
		}
	}
	loading := c.loads.DoChan(name, func() (any, error) {
		tags, err := c.Store.Tags(c.ctx, []string{name})
		if err != nil {
			return nil, err
		}
		t, exists := tags[name]
		if !exists {
			return nil, problem.UnknownTagNamed(name)
		}
		return c.admit(t)
	})
	select {
	case loaded := <-loading:
		e, _ := loaded.Val.(*entry)
		return e, loaded.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// admit returns the entry for t, making one if there is none.
func (c *Catalog) admit(t tag.Tag) (*entry, error) {
	e, err := newEntry(c, t)
	if err != nil {
		return nil, err
	}
	e, _ = c.inUse.LoadOrStore(t.Name, e)
	return e, nil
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
