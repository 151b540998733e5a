package catalog

import (
	"math"
	"time"

	"github.com/frond-id/frond/service/buffer"
)

// rateMemory is the time constant of the rate that is reported.
const rateMemory = time.Minute

// usage follows how fast a tag is used.
type usage struct {
	sampledAt, usedAt time.Time
	issued            int64
	// ids and seconds decay together, so their ratio is right from the first sample.
	ids, seconds float64
}

func newUsage() usage { return usage{sampledAt: time.Now(), usedAt: time.Now()} }

func (u *usage) sample(now time.Time, issued int64) {
	elapsed := now.Sub(u.sampledAt).Seconds()
	decay := math.Exp(-elapsed / rateMemory.Seconds())
	u.ids, u.seconds = u.ids*decay+float64(issued-u.issued), u.seconds*decay+elapsed
	if issued != u.issued {
		u.usedAt = now
	}
	u.sampledAt, u.issued = now, issued
}

func (u *usage) rate() float64 {
	if u.ids < 0.01 || u.seconds == 0 {
		return 0
	}
	return u.ids / u.seconds
}

// Usage is the state of a tag in use on this node.
type Usage struct {
	Name, Kind string
	// Date is the current period of a dated, buffered tag.
	Date   string
	Issued int64
	// Rate is in IDs a second, over about the last minute.
	Rate     float64
	Buffered int64
	Held     []buffer.Held
	// SecondsLeft is how long the buffers would last at that rate. It is nil for
	// an idle or a strict tag.
	SecondsLeft *float64
	// SpaceUsed is the share of the counter's values that nodes have taken.
	SpaceUsed float64
	// Err is why the latest fetch failed, if it did.
	Err error

	idle       time.Duration
	fetchedEnd int64
}

// Usages returns the state of every tag in use.
func (c *Catalog) Usages() []Usage {
	usages := make([]Usage, 0, c.inUse.Size())
	for _, e := range c.inUse.Range {
		usages = append(usages, e.report())
	}
	return usages
}

// Stocked reports whether any tag could be served without the database.
func (c *Catalog) Stocked() bool {
	for _, e := range c.inUse.Range {
		if e.report().Buffered > 0 {
			return true
		}
	}
	return false
}

// report samples the entry's usage and returns its state.
func (e *entry) report() Usage {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.tag.Load()
	u := Usage{Name: t.Name, Kind: t.Label()}
	if e.strict != nil {
		var last buffer.Range
		u.Issued, last, u.Err = e.strict.State()
		u.fetchedEnd = last.End
	} else {
		current := e.periods()[0]
		stats := current.buffer.Stats()
		u.Issued, u.Buffered, u.Held, u.Err = stats.Issued, stats.Left, stats.Held, stats.Err
		u.fetchedEnd = stats.Last.End
		if e.calendar != nil {
			u.Issued, u.Date = e.calendar.issued(), e.format.Date(current.id)
		}
	}
	now := time.Now()
	e.usage.sample(now, u.Issued)
	u.Rate, u.idle = e.usage.rate(), now.Sub(e.usage.usedAt)
	if u.Rate > 0 && !t.Strict {
		u.SecondsLeft = new(float64(u.Buffered) / u.Rate)
	}
	u.SpaceUsed = min(max(float64(max(t.MaxID, u.fetchedEnd)-1)/float64(t.Last()), 0), 1)
	return u
}
