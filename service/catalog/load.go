package catalog

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

// floodGauge tells ordinary lookups of new names, which go straight to the
// database, from a flood, in which a name must be in the index first.
type floodGauge struct {
	lookups *rate.Limiter
	until   atomic.Pointer[time.Time]
}

func (g *floodGauge) flooded() bool {
	if !g.lookups.Allow() {
		g.until.Store(new(time.Now().Add(time.Second)))
	}
	until := g.until.Load()
	return until != nil && time.Now().Before(*until)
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
	if err := c.Admit(); err != nil {
		return nil, err
	}
	if tag.CheckName(name) != nil {
		return nil, problem.UnknownTagNamed(name)
	}
	if c.flood.flooded() {
		if listed, err := c.index.has(ctx, name); err != nil {
			return nil, err
		} else if !listed {
			return nil, problem.UnknownTagNamed(name)
		}
	}
	e, shared, err := c.read(ctx, name)
	if shared && errors.Is(err, problem.UnknownTag) { // that reading may have begun before the tag was added
		e, _, err = c.read(ctx, name)
	}
	return e, err
}

// read loads a tag from the database, once for all who ask meanwhile.
func (c *Catalog) read(ctx context.Context, name string) (e *entry, shared bool, err error) {
	loading := c.loads.DoChan(name, func() (any, error) {
		t, err := c.Store.Tag(c.ctx, name)
		if err != nil {
			return nil, err
		}
		return c.admit(t)
	})
	select {
	case loaded := <-loading:
		e, _ = loaded.Val.(*entry)
		return e, loaded.Shared, loaded.Err
	case <-ctx.Done():
		return nil, false, problem.New(problem.Unavailable, "the database did not give the tag's row in time; try again, or try another node")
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
