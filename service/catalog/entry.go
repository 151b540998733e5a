package catalog

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/idtext"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/strict"
	"github.com/frond-id/frond/service/tag"
)

// entry is a tag in use. Exactly one of plain, strict and calendar issues its IDs.
type entry struct {
	plain    *buffer.Buffer
	strict   *strict.Group
	calendar *calendar

	tag    atomic.Pointer[tag.Tag]
	format *format.Format // nil for bare numbers

	mu    sync.Mutex
	usage usage
}

func newEntry(c *Catalog, t tag.Tag) (*entry, error) {
	e := &entry{usage: newUsage()}
	e.tag.Store(&t)
	if t.Formatted() {
		var err error
		if e.format, err = formatOf(t); err != nil {
			return nil, err
		}
	}
	switch {
	case t.Strict:
		e.strict = c.newGroup(e)
	case t.Formatted():
		e.calendar = newCalendar(e.format, c.Now, func(p format.Period, first int64) *buffer.Buffer { return c.newBuffer(e, p, first) })
	default:
		e.plain = c.newBuffer(e, 0, 0)
	}
	return e, nil
}

func formatOf(t tag.Tag) (*format.Format, error) {
	f, err := format.New(t.Format, []byte(t.Key))
	if err != nil {
		return nil, problem.New(problem.Unavailable, "the row of tag %q in frond_tag is damaged: %s", t.Name, err).ForOperator()
	}
	return f, nil
}

func (c *Catalog) newBuffer(e *entry, period format.Period, first int64) *buffer.Buffer {
	source := func(ctx context.Context, demand buffer.Demand) (buffer.Range, error) {
		grant, err := c.allocate(ctx, e, segment.Order{Period: period, Size: func(t tag.Tag, room int64) int64 {
			return min(demand.Size(t.Step, t.LargestRange()), room)
		}})
		return grant.Range, err
	}
	return buffer.New(c.ctx, source, buffer.Options{Cover: c.Cover, Wait: problem.StoreWait, First: first})
}

func (c *Catalog) newGroup(e *entry) *strict.Group {
	return strict.NewGroup(c.ctx, func(ctx context.Context, size func(room int64) int64) (segment.Grant, error) {
		order := segment.Order{Size: func(_ tag.Tag, room int64) int64 { return size(room) }}
		if e.tag.Load().Dated() {
			order.PeriodAt = e.format.PeriodAt
		}
		return c.allocate(ctx, e, order)
	})
}

func (e *entry) appendNext(ctx context.Context, dst []byte) ([]byte, error) {
	switch {
	case e.plain != nil:
		id, err := e.plain.Next(ctx)
		if err != nil {
			return nil, err
		}
		return strconv.AppendInt(dst, id, 10), nil
	case e.calendar != nil:
		p := e.calendar.current()
		counter, err := p.buffer.Next(ctx)
		if err != nil {
			return nil, err
		}
		return p.printer.Append(dst, counter), nil
	}
	batch, err := e.take(ctx, 1)
	if err != nil {
		return nil, err
	}
	return batch.Append(dst, 1, ""), nil
}

func (e *entry) take(ctx context.Context, count int64) (idtext.Batch, error) {
	switch {
	case e.plain != nil:
		ranges, err := e.plain.Take(ctx, count, nil)
		return &idtext.Decimal{Ranges: ranges}, err
	case e.calendar != nil:
		p := e.calendar.current()
		ranges, err := p.buffer.Take(ctx, count, nil)
		return p.printer.Batch(ranges), err
	}
	grant, err := e.strict.Take(ctx, count)
	if e.format == nil {
		return &idtext.Decimal{Ranges: idtext.Cursor{grant.Range}}, err
	}
	return e.format.Printer(grant.Period).Batch(idtext.Cursor{grant.Range}), err
}

func (e *entry) numbers(ctx context.Context, count int64, dst []buffer.Range) ([]buffer.Range, error) {
	if e.plain != nil {
		return e.plain.Take(ctx, count, dst)
	}
	run, err := e.consecutive(ctx, count)
	return append(dst, run), err
}

func (e *entry) consecutive(ctx context.Context, count int64) (buffer.Range, error) {
	switch {
	case e.format != nil:
		return buffer.Range{}, problem.New(problem.Conflict, "tag %q has a format, so its IDs are not integers", e.tag.Load().Name)
	case e.plain != nil:
		return e.plain.Lease(ctx, count)
	}
	grant, err := e.strict.Take(ctx, count)
	return grant.Range, err
}

func (e *entry) lease(ctx context.Context, size int64) (buffer.Range, error) {
	t := e.tag.Load()
	if e.plain == nil {
		return buffer.Range{}, problem.New(problem.Conflict, "tag %q is %s, and only plain tags lease ranges; use the get route with count", t.Name, t.Label())
	}
	if t.MaxStep > 0 {
		size = min(size, t.MaxStep)
	}
	return e.plain.Lease(ctx, size)
}

// periods returns the entry's buffers, the one in use first.
func (e *entry) periods() []*period {
	switch {
	case e.plain != nil:
		return []*period{{buffer: e.plain}}
	case e.calendar != nil:
		return e.calendar.all()
	}
	return nil
}

// follow takes over what the database now says of the tag.
func (e *entry) follow(t tag.Tag) {
	if old := e.tag.Swap(&t); old.Floor == t.Floor && old.Last() == t.Last() {
		return
	}
	for _, p := range e.periods() {
		p.buffer.Restrict(buffer.Range{Start: t.Floor, End: t.Last() + 1})
	}
}
