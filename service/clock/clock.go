// Package clock tells the time that dates IDs.
//
// A timestamp or a period can never be taken back, so one wrong reading from
// the future would date IDs for as long as it takes to arrive. A clock that
// leaps ahead is therefore not believed at once. Time goes on by the monotonic
// clock until the cluster's clock, the median of all clocks known, agrees.
package clock

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lookInterval is how often Now reads the wall clock.
	lookInterval = time.Millisecond
	// leastStep is the least change of the wall clock that Status counts.
	leastStep = 100 * time.Millisecond
	// leastLeap is the most that the wall clock may gain at once and be believed.
	leastLeap = time.Second
	// leastDatabaseLeap is larger, because a reading arrives as late as its
	// transaction is slow, and the next then seems to have leapt.
	leastDatabaseLeap = 10 * time.Second
	// readingLife is how long other clocks count after the last news of them.
	readingLife = 10 * time.Second
)

// Reading is what another machine's wall clock read at a moment of this
// process's monotonic clock.
type Reading struct{ Wall, At time.Time }

// Clock is a node's time. Within it, every clock is an offset: what that clock
// reads, less the origin, less the monotonic time since birth.
type Clock struct {
	wall         func() time.Time
	origin, born time.Time

	offset   atomic.Int64 // own.believed, for Now
	nextLook atomic.Int64 // monotonic

	mu                  sync.Mutex
	own, database       follower
	peers               []time.Duration
	peersAt, databaseAt time.Time
	steps               int64
	lastStep            time.Duration
}

// New returns a clock that follows wall.
func New(wall func() time.Time) *Clock {
	return &Clock{wall: wall, origin: wall().Round(0), born: time.Now()}
}

// Now returns the time that dates IDs. It follows the wall clock back, and
// ahead unless that is a leap which is not yet believed.
func (c *Clock) Now() time.Time {
	elapsed := time.Since(c.born)
	if int64(elapsed) >= c.nextLook.Load() && c.mu.TryLock() {
		c.look()
		c.mu.Unlock()
	}
	return c.origin.Add(elapsed + time.Duration(c.offset.Load()))
}

// Wall returns what the wall clock reads, believed or not.
func (c *Clock) Wall() time.Time { return c.wall() }

// look reads the wall clock. The caller holds mu.
func (c *Clock) look() {
	before := time.Since(c.born)
	read := c.wall().Round(0).Sub(c.origin) - before
	if time.Since(c.born)-before > lookInterval {
		return // an interrupted reading would pass for a step
	}
	c.nextLook.Store(int64(before + lookInterval))
	step := read - c.own.read
	if step.Abs() >= leastStep {
		c.steps, c.lastStep = c.steps+1, step
	} else if step.Abs() < lookInterval {
		read = c.own.read // or the jitter of reading two clocks would move time back
	}
	c.own = c.own.follow(read, leastLeap, before, c.besideOwn)
	c.offset.Store(int64(c.own.believed))
}

// ObservePeers notes the clocks of the other nodes.
func (c *Clock) ObservePeers(readings []Reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.peers, c.peersAt = c.peers[:0], time.Now()
	for _, reading := range readings {
		c.peers = append(c.peers, c.offsetOf(reading))
	}
}

// ObserveDatabase notes what the database's clock has just read. An embedded
// database has no clock but this node's, and must not be observed: it would
// agree with every leap.
func (c *Clock) ObserveDatabase(read time.Time) { c.DatabaseTime(read) }

// DatabaseTime returns the time that dates a strict tag, given what the
// database's clock has just read.
func (c *Clock) DatabaseTime(read time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.look()
	now := time.Now()
	offset := c.offsetOf(Reading{read, now})
	if c.databaseAt.IsZero() {
		c.database = follower{read: offset, believed: offset}
	}
	c.database, c.databaseAt = c.database.follow(offset, leastDatabaseLeap, now.Sub(c.born), c.besideDatabase), now
	// A leap from before this node's start shows only in being outvoted.
	if c.database.believed-c.own.believed > leastDatabaseLeap {
		if _, latest := middle(offset, c.besideDatabase()); c.database.believed-latest > leastDatabaseLeap {
			c.database.believed = latest
		}
	}
	return read.Add(c.database.believed - offset)
}

// Skew returns how far Now is ahead of the cluster's clock.
func (c *Clock) Skew() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.look()
	return c.own.believed - median(c.own.read, c.besideOwn())
}

// Status is what has become of the wall clock.
type Status struct {
	// Steps counts its changes against the monotonic clock, and LastStep is the latest.
	Steps    int64
	LastStep time.Duration
	// Leap is how far it is ahead of Now, for a leap that is not believed.
	Leap time.Duration
}

// Status returns what has become of the wall clock.
func (c *Clock) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.look()
	return Status{Steps: c.steps, LastStep: c.lastStep, Leap: c.own.read - c.own.believed}
}

func (c *Clock) offsetOf(r Reading) time.Duration {
	return r.Wall.Round(0).Sub(c.origin) - r.At.Sub(c.born)
}

func (c *Clock) besideOwn() []time.Duration {
	if time.Since(c.databaseAt) > readingLife {
		return c.peersAnd()
	}
	return c.peersAnd(c.database.read)
}

func (c *Clock) besideDatabase() []time.Duration { return c.peersAnd(c.own.read) }

func (c *Clock) peersAnd(more ...time.Duration) []time.Duration {
	if time.Since(c.peersAt) > readingLife {
		return more
	}
	return append(more, c.peers...)
}
