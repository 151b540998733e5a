package catalog

import (
	"errors"
	"math"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/format"
)

// rateMemory is the time constant of the rate that is reported.
const rateMemory = time.Minute

// tally counts the IDs that were issued, and those that were asked for.
type tally struct{ issued, asked int64 }

func (t *tally) add(s buffer.Stats) { t.issued, t.asked = t.issued+s.Issued, t.asked+s.Asked }

// usage follows how fast a tag's IDs are asked for. The IDs issued would not do:
// they fall when a tag runs dry, which would make it look safe.
type usage struct {
	sampledAt, usedAt time.Time
	asked             int64
	// ids and seconds decay together, so their ratio is right from the first sample.
	ids, seconds float64
}

func newUsage() usage { return usage{sampledAt: time.Now(), usedAt: time.Now()} }

func (u *usage) sample(now time.Time, asked int64) {
	elapsed := now.Sub(u.sampledAt).Seconds()
	decay := math.Exp(-elapsed / rateMemory.Seconds())
	u.ids, u.seconds = u.ids*decay+float64(asked-u.asked), u.seconds*decay+elapsed
	if asked != u.asked {
		u.usedAt = now
	}
	u.sampledAt, u.asked = now, asked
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
	Strict     bool
	// Date is the current period of a dated, buffered tag.
	Date   string
	Issued int64
	// Rate is in IDs asked for a second, over about the last minute.
	Rate     float64
	Buffered int64
	Held     []buffer.Held
	// SecondsLeft is how long the buffers would last at that rate. It is nil for
	// an idle or a strict tag.
	SecondsLeft *float64
	// Headroom is how many IDs all nodes together could still fetch without etcd.
	// It is nil until the tag's row has been read again.
	Headroom *int64
	// SpaceUsed is the share of the counter's values that nodes have taken.
	SpaceUsed float64
	// Err is why the latest fetch failed, if it did.
	Err error

	idle   time.Duration
	period format.Period
	last   buffer.Range
}

// SecondsWithoutEtcd returns how long the tag would last without etcd, if each
// of the cluster's nodes went on at this one's rate. It is nil where SecondsLeft
// or Headroom is.
func (u Usage) SecondsWithoutEtcd(nodes int) *float64 {
	if u.SecondsLeft == nil || u.Headroom == nil {
		return nil
	}
	return new(*u.SecondsLeft + float64(*u.Headroom)/float64(max(nodes, 1))/u.Rate)
}

// Usages returns the state of every tag in use.
func (c *Catalog) Usages() []Usage {
	usages := make([]Usage, 0, c.inUse.Size())
	for _, e := range c.inUse.Range {
		usages = append(usages, e.report(c.Now))
	}
	return usages
}

// Stocked reports whether any tag could be served without the database.
func (c *Catalog) Stocked() bool {
	for _, e := range c.inUse.Range {
		if e.report(c.Now).Buffered > 0 {
			return true
		}
	}
	return false
}

// report samples the entry's usage and returns its state.
func (e *entry) report(clock func() time.Time) Usage {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.tag.Load()
	current := e.periods()[0]
	stats := current.buffer.Stats()
	u := Usage{Name: t.Name, Kind: t.Label(), Strict: t.Strict, Buffered: stats.Left, Held: stats.Held, Err: stats.Err, period: current.id, last: stats.Last.Range}
	total := tally{stats.Issued, stats.Asked}
	if t.Strict {
		u.period = format.Period(stats.Last.Date.Period)
		// Its buffer knows nothing of a new period until a caller comes.
		if t.Dated() && stats.Last.Len() > 0 && e.format.PeriodAt(clock()) > u.period {
			u.period, u.last = e.format.PeriodAt(clock()), buffer.Range{}
			if errors.Is(u.Err, problem.Exhausted) {
				u.Err = nil
			}
		}
	} else if e.calendar != nil {
		total, u.Date = e.calendar.total(), e.format.Date(current.id)
	}
	now := time.Now()
	e.usage.sample(now, total.asked)
	u.Issued, u.Rate, u.idle = total.issued, e.usage.rate(), now.Sub(e.usage.usedAt)
	if u.Rate > 0 && !t.Strict {
		u.SecondsLeft = new(float64(u.Buffered) / u.Rate)
	}
	maxID := u.last.End
	if !t.Dated() {
		maxID = max(maxID, t.MaxID)
	}
	if e.lastRead != nil && e.lastRead.period == u.period {
		maxID, u.Headroom = max(maxID, e.lastRead.maxID), &e.lastRead.headroom
	}
	u.SpaceUsed = t.Used(maxID)
	return u
}
