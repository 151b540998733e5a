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
	// next is the counter that a dated buffer will turn to, once it has fetched.
	next segment.Counter
}

// tend does the upkeep that waits for no answer from the database, and returns the
// entries still in use.
func (c *Catalog) tend() []tended {
	refusal, entries := c.Admit(), make([]tended, 0, c.inUse.Size())
	for name, e := range c.inUse.Range {
		usage := e.report(c.Now)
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
		t := tended{entry: e, counter: segment.Counter{Tag: name, Period: usage.period}, last: usage.last}
		if e.calendar != nil && usage.period != 0 && usage.last.Len() > 0 {
			t.next = segment.Counter{Tag: name, Period: e.format.NextPeriod(c.Now())}
		}
		entries = append(entries, t)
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
	var counters []segment.Counter
	for _, e := range entries {
		if counters = append(counters, e.counter); e.next.Period != 0 {
			counters = append(counters, e.next)
		}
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
			// So that the tag goes on past midnight without etcd. A failure is met
			// again in the next round.
			if next, dated := rows[e.next]; dated && next.Lacks(row.Headroom()) {
				_, _ = c.allocate(ctx, e.entry, segment.Order{Period: next.Period, Headroom: row.Headroom()})
			}
			if !row.Below(e.last.End) {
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
