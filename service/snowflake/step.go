package snowflake

import (
	"time"

	"github.com/frond-id/frond/problem"
)

// state is what a run remembers from one round with the registry to the next.
// Its methods decide everything about slots, and have no clock and no I/O.
type state struct {
	token, node      string
	pool             Pool
	layout           Layout
	reserve, maxSkew time.Duration

	// inContact says that the last round succeeded, and contactAt is the uptime
	// since which all have and the registry has kept this node's presence.
	inContact bool
	contactAt time.Duration
	// steady says that the holders have had time to put back whatever the registry
	// has lost. A node cannot see a restore that came before its start, so it takes
	// every new contact for one, unless the holders vouch for the registry.
	steady bool
	// joined says that the node has issued, after which skew never stops it.
	joined bool
}

// observation is what one round found.
type observation struct {
	// Record is the worker file.
	Record
	// entries has the tenure's slot if that is held, and else all slots.
	entries    []Entry
	attendance Attendance
	// cutOff says that there is no attendance, because the registry failed.
	cutOff bool

	uptime time.Duration
	// nowMs is the node's clock, and skew how far that is ahead of the cluster's.
	nowMs int64
	skew  time.Duration
	// issuingMs is nowMs or the last timestamp used, whichever is later.
	issuingMs int64
}

// plan is what the holder is to do.
type plan struct {
	// leave ends the tenure, since the slot has another owner.
	leave bool
	write *write
	// refusal says that the pool has no free slot.
	refusal error
}

// write is a change of a slot's record. The worker file must have offer before
// it is sent, and gets result only once it is acknowledged.
type write struct {
	read          Entry
	next          Slot
	claim         bool
	offer, result Tenure
}

func (o observation) own() Entry { return find(o.entries, o.Slot) }

// keeps reports whether the node stays on the slot in its file. A run that has
// not yet issued gives way to an older owner who has since taken the slot past
// this one's floor: that one may be issuing, and leaving is always safe.
func (s state) keeps(o observation) bool {
	own := o.own()
	return o.Keeps(own) && (s.joined || o.owns(own) || own.CeilingMs <= o.FloorMs)
}

// presence returns what the node announces after reading the slots.
func (s state) presence(o observation) Presence {
	p := Presence{Token: s.token, Node: s.node, Slot: NoSlot, Steady: s.steady && !o.lostBy(o.own()), Arriving: !s.inContact}
	if s.keeps(o) {
		p.Slot = o.Slot
	}
	return p
}

// step returns the state after a round, and what to do.
func (s state) step(o observation) (state, plan) {
	own := o.own()
	if !o.attendance.Kept || o.lostBy(own) {
		s.contactAt, s.steady = o.uptime, false
	} else if o.uptime-s.contactAt >= SettlingTime || o.attendance.vouched() {
		s.steady = true
	}
	s.inContact = !o.cutOff

	mayJoin, _ := s.judgeClock(o)
	switch {
	case s.keeps(o):
		return s, plan{write: s.renew(o, own, s.steady && mayJoin)}
	case o.held():
		return s, plan{leave: true}
	}
	free, found := s.pool.highestFree(o.entries, o.nowMs)
	switch {
	case !found:
		return s, plan{refusal: s.pool.Full(s.layout, o.entries)}
	case !s.steady || !mayJoin:
		return s, plan{}
	}
	next := free.successor(s.token, s.node, o.nowMs)
	next.CeilingMs = s.ceiling(o, next)
	return s, plan{write: &write{
		read: free, next: next, claim: true,
		offer: Tenure{Slot: free.Number, Offered: s.token}, result: tenureOf(free.Number, next),
	}}
}

// lose returns the state after a round that failed.
func (s state) lose() state {
	s.inContact, s.steady = false, false
	return s
}

// renew brings the slot's record up to date: this run's token and, if it may
// extend, a ceiling that is far enough ahead. Until then the node keeps to the
// ceiling in its file, for the record may be one that a restore has brought
// back, of a slot that had passed on.
func (s state) renew(o observation, own Entry, extend bool) *write {
	next := Slot{
		Token: s.token, Node: s.node,
		FloorMs: max(own.FloorMs, o.FloorMs), CeilingMs: max(own.CeilingMs, o.CeilingMs), Generation: max(own.Generation, o.Generation),
	}
	offer := o.Tenure
	if o.Token != s.token && own.Token != s.token {
		next.Generation++
		// Of the tokens in the file, the one that the registry has must stay.
		if offer.Offered = s.token; o.owns(own) {
			offer.Token, offer.FloorMs, offer.Generation = own.Token, next.FloorMs, own.Generation
		}
	}
	result := tenureOf(own.Number, next)
	if result.CeilingMs = o.CeilingMs; extend {
		next.CeilingMs = s.ceiling(o, next)
		result.CeilingMs = next.CeilingMs
	}
	return &write{read: own, next: next, offer: offer, result: result}
}

func (s state) ceiling(o observation, slot Slot) int64 {
	return nextCeiling(slot.CeilingMs, max(o.issuingMs, slot.FloorMs), o.uptime, s.reserve)
}

// judgeClock reports whether the node may begin to issue, for which the other
// clocks must have been heard, and refuses a clock that is wrong by those known.
// A node that returns to its slot is held up only by a clock that is ahead,
// since it goes on above its time mark.
func (s state) judgeClock(o observation) (mayJoin bool, refusal error) {
	switch {
	case s.joined, o.held() && o.nowMs <= o.MarkMs+s.maxSkew.Milliseconds():
		return true, nil
	case o.skew > s.maxSkew, o.skew < -s.maxSkew && !o.held():
		return false, SkewRefusal(o.skew)
	}
	return o.cutOff || s.steady || o.attendance.allHeard(), nil
}

// mayOpen reports whether the node may begin to issue on the tenure in its file.
func (s state) mayOpen(o observation) bool {
	mayJoin, _ := s.judgeClock(o)
	return mayJoin && o.held() && o.nowMs <= o.CeilingMs
}

// SkewRefusal is the refusal of a node whose clock is ahead of the cluster's by skew.
func SkewRefusal(skew time.Duration) error {
	way := "ahead of"
	if skew < 0 {
		way = "behind"
	}
	return problem.New(problem.Unavailable,
		"this node's clock is %s %s the cluster's, which is more than snowflake.max_skew; it waits until the wrong clock is set right",
		skew.Abs().Round(time.Second), way).Because(ErrSkewed)
}

func tenureOf(number int64, s Slot) Tenure {
	return Tenure{Slot: number, Token: s.Token, FloorMs: s.FloorMs, CeilingMs: s.CeilingMs, Generation: s.Generation}
}
