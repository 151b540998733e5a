package catalog

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/format"
)

// periodsKept allows for the next period, and for the last one in case the
// clock is set back over midnight.
const periodsKept = 3

// period is the buffer of one date.
type period struct {
	id     format.Period
	buffer *buffer.Buffer
}

// calendar gives a formatted tag the buffer for the date on the clock. Each
// date has a counter of its own, so the clock may go either way.
type calendar struct {
	format    *format.Format
	showsDate bool
	now       func() time.Time
	newBuffer func(p format.Period, first int64) *buffer.Buffer

	// latest spares callers the date arithmetic: in every time zone, dates
	// change on a whole minute.
	latest atomic.Pointer[minute]

	mu      sync.Mutex
	periods []*period // the most recently used first
	dropped tally     // of the periods no longer kept
}

// minute is how IDs are issued during one minute.
type minute struct {
	number int64
	*period
	printer *format.Printer
}

func newCalendar(f *format.Format, showsDate bool, now func() time.Time, newBuffer func(format.Period, int64) *buffer.Buffer) *calendar {
	c := &calendar{format: f, showsDate: showsDate, now: now, newBuffer: newBuffer}
	c.turn(now())
	return c
}

func (c *calendar) current() *minute {
	latest := c.latest.Load()
	if !c.showsDate {
		return latest
	}
	now := c.now()
	if now.Unix()/60 == latest.number {
		return latest
	}
	return c.turn(now)
}

func (c *calendar) turn(now time.Time) *minute {
	p := c.at(now)
	m := &minute{now.Unix() / 60, p, c.format.PrinterAt(p.id, now)}
	c.latest.Store(m)
	return m
}

// prepare stocks the period that will be current after lead.
func (c *calendar) prepare(lead time.Duration) {
	if current, next := c.current().period, c.at(c.now().Add(lead)); next != current {
		next.buffer.Warm()
	}
}

// at returns the period that holds t.
func (c *calendar) at(t time.Time) *period {
	id := c.format.PeriodAt(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.periods, func(p *period) bool { return p.id == id }); i >= 0 {
		p := c.periods[i]
		c.periods = slices.Insert(slices.Delete(c.periods, i, i+1), 0, p)
		return p
	}
	// A new period has no rate of its own yet, and starts from the current one's.
	var first int64
	if latest := c.latest.Load(); latest != nil {
		first = latest.buffer.Stats().Last.Len()
	}
	p := &period{id: id, buffer: c.newBuffer(id, first)}
	if c.periods = slices.Insert(c.periods, 0, p); len(c.periods) > periodsKept {
		c.dropped.add(c.periods[periodsKept].buffer.Stats())
		c.periods = slices.Delete(c.periods, periodsKept, len(c.periods))
	}
	return p
}

// all returns the periods kept, the current one first.
func (c *calendar) all() []*period {
	current := c.current().period
	c.mu.Lock()
	defer c.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(c.periods), func(p *period) bool { return p == current })
	return append([]*period{current}, others...)
}

// total returns the tally of all periods.
func (c *calendar) total() tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	total := c.dropped
	for _, p := range c.periods {
		total.add(p.buffer.Stats())
	}
	return total
}
