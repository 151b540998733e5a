package catalog

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/idtext"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// usualLease bounds a lease of a tag whose max_step is not larger.
const usualLease = 1_000_000

// entry is a tag in use. Exactly one of plain, strict and calendar issues its IDs.
type entry struct {
	plain, strict *buffer.Buffer
	calendar      *calendar

	tag    atomic.Pointer[tag.Tag]
	format *format.Format // nil for bare numbers

	mu    sync.Mutex
	usage usage
	// lastRead is the counter in use, as upkeep found it. Only upkeep writes it.
	lastRead *counterState
}

type counterState struct {
	period          format.Period
	term            string
	maxID, headroom int64
}

func newEntry(c *Catalog, t tag.Tag) (*entry, error) {
	if t.Flaw != "" {
		return nil, segment.Flawed(t)
	}
	if t.Format.ShowsDate() {
		if err := c.Skewed(); err != nil {
			return nil, err
		}
	}
	e := &entry{usage: newUsage()}
	e.tag.Store(&t)
	if t.Formatted() {
		var err error
		if e.format, err = format.New(t.Format, []byte(t.Key)); err != nil {
			return nil, problem.New(problem.Unavailable, "the row of tag %q in frond_tag is damaged: %s", t.Name, err).ForOperator()
		}
	}
	switch {
	case t.Strict:
		e.strict = c.newBuffer(e, 0, 0)
	case t.Formatted():
		e.calendar = newCalendar(e.format, t.Format.ShowsDate(), c.Now, func(p format.Period, first int64) *buffer.Buffer { return c.newBuffer(e, p, first) })
	default:
		e.plain = c.newBuffer(e, 0, 0)
	}
	return e, nil
}

func (c *Catalog) newBuffer(e *entry, period format.Period, first int64) *buffer.Buffer {
	t := e.tag.Load()
	datedByDatabase := t.Strict && t.Format.ShowsDate()
	exhausted := func() error { return e.tag.Load().Exhausted() }
	source := func(ctx context.Context, demand buffer.Demand) (buffer.Fetched, error) {
		order := segment.Order{Period: period, ForCallers: demand.ForCallers, Size: func(t tag.Tag, room int64) int64 {
			return demand.Size(buffer.Limits{Least: t.Step, Most: t.LargestRange(), MostHeld: t.Space() / 100}, room)
		}}
		var at time.Time
		if datedByDatabase {
			order.PeriodAt = func(read time.Time) format.Period {
				at = c.DatabaseTime(read)
				return e.format.PeriodAt(at)
			}
		}
		grant, err := c.allocate(ctx, e, order)
		return buffer.Fetched{Range: grant.Range, Date: buffer.Date{Period: int64(grant.Period), At: at}, Room: grant.Room, Exhausted: exhausted}, err
	}
	return buffer.New(c.ctx, source, buffer.Options{Cover: c.Cover, Wait: problem.StoreWait, First: first, Refills: c.Refills, Strict: t.Strict})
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
		now := e.calendar.current()
		counter, err := now.buffer.Next(ctx)
		if err != nil {
			return nil, err
		}
		return now.printer.Append(dst, counter), nil
	}
	batch, err := e.take(ctx, 1)
	if err != nil {
		return nil, err
	}
	return batch.Append(dst, 1, ""), nil
}

func (e *entry) take(ctx context.Context, count int64) (idtext.Batch, error) {
	switch {
	case e.format == nil:
		ranges, err := e.numbers(ctx, count, nil)
		return &idtext.Decimal{Ranges: ranges}, err
	case e.calendar != nil:
		now := e.calendar.current()
		ranges, err := now.buffer.Take(ctx, count, nil)
		return now.printer.Batch(ranges), err
	}
	run, date, err := e.strict.Run(ctx, count, count)
	if err != nil {
		return nil, err
	}
	return e.format.PrinterAt(format.Period(date.Period), date.At).Batch(idtext.Cursor{run}), nil
}

// integers returns the buffer of a tag that has no format.
func (e *entry) integers() (*buffer.Buffer, error) {
	switch {
	case e.plain != nil:
		return e.plain, nil
	case e.format == nil:
		return e.strict, nil
	}
	return nil, problem.New(problem.Conflict, "tag %q has a format, so its IDs are text; use FROND.NEXT", e.tag.Load().Name)
}

func (e *entry) numbers(ctx context.Context, count int64, dst []buffer.Range) ([]buffer.Range, error) {
	b, err := e.integers()
	if err != nil {
		return dst, err
	}
	return b.Take(ctx, count, dst)
}

func (e *entry) consecutive(ctx context.Context, count int64) (buffer.Range, error) {
	b, err := e.integers()
	if err != nil {
		return buffer.Range{}, err
	}
	run, _, err := b.Run(ctx, count, count)
	return run, err
}

func (e *entry) lease(ctx context.Context, size int64) (buffer.Range, error) {
	t := e.tag.Load()
	if e.plain == nil {
		return buffer.Range{}, problem.New(problem.Conflict, "tag %q is %s, and only plain tags lease ranges; use the get route with count", t.Name, t.Label())
	}
	run, _, err := e.plain.Run(ctx, min(size, cmp.Or(t.MaxStep, usualLease), max(t.Space()/100, 1)), 1)
	return run, err
}

// periods returns the entry's buffers, the one in use first.
func (e *entry) periods() []*period {
	if e.calendar != nil {
		return e.calendar.all()
	}
	return []*period{{buffer: cmp.Or(e.plain, e.strict)}}
}

// follow takes over what the database now says of the tag.
func (e *entry) follow(t tag.Tag) {
	if old := e.tag.Swap(&t); old.Lowest == t.Lowest && old.LowestPeriod == t.LowestPeriod && old.Last() == t.Last() {
		return
	}
	for _, p := range e.periods() {
		allowed := buffer.Range{Start: t.LowestIn(p.id), End: t.Last() + 1}
		if t.Strict { // it holds nothing, and must only forget how much room it had
			allowed = buffer.Range{End: math.MaxInt64}
		}
		p.buffer.Restrict(allowed)
	}
}
