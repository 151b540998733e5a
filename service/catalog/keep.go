package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

const (
	// followInterval keeps the promise that a change reaches every node within
	// five seconds.
	followInterval = 2500 * time.Millisecond
	followBatch    = 1000
	// idleLife is how long an unused tag keeps its memory and its ranges.
	idleLife      = 24 * time.Hour
	mostPreloaded = 1000
	// preloadPause spreads the start-up fetches, so that they leave the stores
	// to tags that callers are waiting for.
	preloadPause = 5 * time.Millisecond
)

// Keep keeps the tags in use in step with the database, until ctx ends.
func (c *Catalog) Keep(ctx context.Context) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			c.follow(ctx, c.tend())
		}
	}
}

// tended is an entry and the end of the last range that it had fetched.
type tended struct {
	*entry
	fetchedEnd int64
}

// tend does the upkeep that waits for no answer from the database, and returns the
// entries still in use.
func (c *Catalog) tend() map[string]tended {
	entries := make(map[string]tended, c.inUse.Size())
	for name, e := range c.inUse.Range {
		usage := e.report()
		if usage.idle > idleLife {
			c.forget(e)
			continue
		}
		// A buffer that was refused would ask again only when it ran dry.
		if usage.Err != nil && usage.Buffered > 0 && !errors.Is(usage.Err, problem.Exhausted) {
			e.periods()[0].buffer.Warm()
		}
		if e.calendar != nil {
			// From now on an outage as long as the cover may span midnight.
			e.calendar.prepare(min(max(c.Cover, time.Minute), 12*time.Hour))
		}
		entries[name] = tended{e, usage.fetchedEnd}
	}
	return entries
}

// follow reads the tags of entries again. While the database is away they stay
// as they are.
func (c *Catalog) follow(ctx context.Context, entries map[string]tended) {
	for names := range slices.Chunk(slices.Sorted(maps.Keys(entries)), followBatch) {
		tags, err := c.Store.Tags(ctx, names)
		if err != nil {
			return
		}
		for _, name := range names {
			e := entries[name]
			t, exists := tags[name]
			if !exists || t.Kind != e.tag.Load().Kind {
				c.retire(e.entry, problem.UnknownTagNamed(name))
				continue
			}
			e.follow(t)
			if !t.Dated() && t.MaxID < e.fetchedEnd {
				c.heal(ctx, e.entry)
			}
		}
	}
}

// heal lifts a rewound row back above its fence by taking one ID from it. Left
// until the next fetch, the row could meet a node that has lost etcd by then.
func (c *Catalog) heal(ctx context.Context, e *entry) {
	// A failure is logged, and the next round finds the row still low.
	_, _ = c.allocate(ctx, e, segment.Order{Size: func(_ tag.Tag, room int64) int64 { return min(room, 1) }})
}

// Preload stocks the tags that the cluster has used in the last hour, so that a
// failover just after a deploy finds this node ready. It waits for the database
// as long as ctx lasts.
func (c *Catalog) Preload(ctx context.Context) {
	for c.preload(ctx) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func (c *Catalog) preload(ctx context.Context) error {
	names, err := c.Store.Active(ctx, mostPreloaded)
	if err != nil || len(names) == 0 {
		return err
	}
	tags, err := c.Store.Tags(ctx, names)
	if err != nil {
		return err
	}
	loaded := 0
	for _, name := range names {
		t, exists := tags[name]
		// A tag still at its floor was added or changed lately, not used.
		if !exists || t.Strict || !t.Dated() && t.MaxID <= t.Floor || ctx.Err() != nil {
			continue
		}
		if e, err := c.admit(t); err == nil {
			e.periods()[0].buffer.Warm()
			loaded++
			time.Sleep(preloadPause)
		}
	}
	c.Log.Info("recently used tags loaded", zap.Int("tags", loaded))
	return nil
}
