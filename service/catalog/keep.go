package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/segment"
)

const (
	// followInterval keeps the promise that a change reaches every node within
	// five seconds.
	followInterval = 2500 * time.Millisecond
	followBatch    = 1000
	// idleLife is how long an unused tag keeps its memory and its ranges.
	idleLife = 24 * time.Hour
)

// Keep keeps the tags in use in step with the database, until ctx ends.
func (c *Catalog) Keep(ctx context.Context) {
	for ticks := time.Tick(followInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			for batch := range slices.Chunk(c.tend(), followBatch) {
				if !c.follow(ctx, batch) {
					break
				}
			}
		}
	}
}

// tended is an entry, its counter in use, and the range that it had last fetched of that.
type tended struct {
	*entry
	counter segment.Counter
	last    buffer.Range
}

// tend does the upkeep that waits for no answer from the database, and returns the
// entries still in use.
func (c *Catalog) tend() []tended {
	refusal, entries := c.Admit(), make([]tended, 0, c.inUse.Size())
	for name, e := range c.inUse.Range {
		usage := e.report()
		switch {
		case refusal != nil:
			c.retire(e, refusal)
			continue
		case usage.idle > idleLife:
			c.forget(e)
			continue
		case usage.Err != nil && usage.Buffered > 0 && !errors.Is(usage.Err, problem.Exhausted):
			// A buffer that was refused would ask again only when it ran dry.
			e.periods()[0].buffer.Warm()
		}
		if e.calendar != nil && usage.Issued > 0 {
			// From now on an outage as long as the cover may span midnight.
			e.calendar.prepare(min(max(c.Cover, time.Minute), 12*time.Hour))
		}
		entries = append(entries, tended{e, segment.Counter{Tag: name, Period: usage.period}, usage.last})
	}
	return entries
}

// follow reads the entries' rows again, and reports whether it could. While the
// database is away they stay as they are.
func (c *Catalog) follow(ctx context.Context, entries []tended) bool {
	entries, err := c.changed(ctx, entries)
	if err != nil || len(entries) == 0 {
		return err == nil
	}
	counters := make([]segment.Counter, len(entries))
	for i, e := range entries {
		counters[i] = e.counter
	}
	rows, err := c.Allocator.Peek(ctx, counters)
	if err != nil {
		return false
	}
	for _, e := range entries {
		row, exists := rows[e.counter]
		switch {
		case exists && row.Flaw != "": // its buffers serve, and its fetches say what is wrong
			continue
		case exists && row.Kind == e.tag.Load().Kind:
			e.follow(row.Tag)
			e.mu.Lock()
			e.lastRead = &counterState{row.Period, row.Cluster.Term, row.MaxID, row.Headroom()}
			e.mu.Unlock()
			if !row.Below(e.last.End) {
				c.prepareNextPeriod(ctx, e)
				continue
			}
		}
		// A fetch of no IDs lifts a row that has gone back, before it can meet a node
		// that has lost etcd. It retires a tag that is gone, and after any other
		// failure the next round comes here again.
		_, _ = c.allocate(ctx, e.entry, segment.Order{Period: e.counter.Period})
	}
	return true
}

// changed returns the entries whose counters may not be as they were last read.
// Most are, and their tags alone cost half as much to read.
func (c *Catalog) changed(ctx context.Context, entries []tended) ([]tended, error) {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.counter.Tag
	}
	tags, err := c.Store.Tags(ctx, names)
	term := c.Allocator.Member.Status().Database.Term
	return slices.DeleteFunc(entries, func(e tended) bool {
		t := tags[e.counter.Tag]
		return t == *e.tag.Load() && !t.Dated() && t.MaxID >= e.last.End && e.lastRead != nil && e.lastRead.term == term
	}), err
}

// prepareNextPeriod gives a dated tag's next counter a ceiling, so that the tag
// goes on past midnight without etcd.
func (c *Catalog) prepareNextPeriod(ctx context.Context, e tended) {
	if e.calendar == nil || e.counter.Period == 0 || e.last.Len() == 0 {
		return
	}
	order := segment.Order{Period: e.format.NextPeriod(c.Now()), Usual: e.last.Len()}
	if order.Period == e.prepared.period && order.Usual < 2*e.prepared.usual {
		return
	}
	if _, err := c.allocate(ctx, e.entry, order); err == nil {
		e.prepared.period, e.prepared.usual = order.Period, order.Usual
	}
}
