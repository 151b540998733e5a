// Package clock tells the time that dates IDs.
package clock

import "time"

// Clock is a node's time.
type Clock struct{ wall func() time.Time }

// New returns a clock that follows wall.
func New(wall func() time.Time) *Clock { return &Clock{wall} }

// Now returns the time that dates IDs.
func (c *Clock) Now() time.Time { return c.wall() }

// ObserveDatabase notes what the database's clock has just read.
func (c *Clock) ObserveDatabase(time.Time) {}

// DatabaseTime returns the time that dates a strict tag, given what the
// database's clock has just read.
func (c *Clock) DatabaseTime(read time.Time) time.Time { return read }
