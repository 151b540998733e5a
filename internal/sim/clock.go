package sim

import (
	"sync/atomic"
	"time"
)

// Clock is a wall clock that runs with package time and can be set.
type Clock struct{ offset atomic.Int64 }

// NewClock returns a clock that reads now.
func NewClock(now time.Time) *Clock {
	c := &Clock{}
	c.Set(now)
	return c
}

// Now reads the clock.
func (c *Clock) Now() time.Time { return time.Now().Round(0).Add(time.Duration(c.offset.Load())).UTC() }

// Set makes the clock read now.
func (c *Clock) Set(now time.Time) { c.offset.Store(int64(time.Until(now))) }

// Jump moves the clock, backwards for a negative step.
func (c *Clock) Jump(step time.Duration) { c.offset.Add(int64(step)) }
