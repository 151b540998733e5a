package sim

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/frond-id/frond/service/snowflake"
)

// MaxSkew is snowflake.max_skew on every node.
const MaxSkew = 10 * time.Second

// Slots is a registry of worker slots: a part of etcd, or of a database.
type Slots struct {
	source snowflake.Source

	mu   sync.Mutex
	data SlotBackup
	// announcements numbers the presences. No restore takes it back.
	announcements int
	// losses counts the wipes and restores.
	losses int
	spans  map[int64][]Span
}

// SlotBackup is the content of a registry.
type SlotBackup struct {
	layout  snowflake.Layout
	slots   map[int64]snowflake.Slot
	present map[string]presence // by token
	// held has the slot of each run that has not withdrawn, as a database's rows do.
	held map[string]int64
}

type presence struct {
	snowflake.Presence
	number int
	until  time.Time
}

// NewSlots returns an empty registry in the given kind of store.
func NewSlots(source snowflake.Source) *Slots {
	return &Slots{source: source, data: SlotBackup{}.clone(), spans: map[int64][]Span{}}
}

func (b SlotBackup) clone() SlotBackup {
	c := SlotBackup{b.layout, map[int64]snowflake.Slot{}, map[string]presence{}, map[string]int64{}}
	maps.Copy(c.slots, b.slots)
	maps.Copy(c.present, b.present)
	maps.Copy(c.held, b.held)
	return c
}

// Backup returns the registry's content.
func (s *Slots) Backup() SlotBackup {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
	return s.data.clone()
}

// Restore goes back to a backup, as a restore or a lossy failover does. The
// leases in it begin again, as etcd's do.
func (s *Slots) Restore(backup SlotBackup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data, s.losses = backup.clone(), s.losses+1
	for token, p := range s.data.present {
		p.number, p.until = 0, time.Now().Add(snowflake.PresenceLife)
		s.data.present[token] = p
	}
}

// Wipe loses all data.
func (s *Slots) Wipe() { s.Restore(SlotBackup{}) }

// Registry returns the slots, as a process of its own sees them.
func (s *Slots) Registry() snowflake.Registry { return s.via(direct()) }

// Registry returns the slots in etcd.
func (e *Etcd) Registry() snowflake.Registry { return e.Slots.Registry() }

func (s *Slots) via(r route) snowflake.Registry { return &registry{route: r, Slots: s} }

// keepHeld is what a database's new term does to its slots.
func (s *Slots) keepHeld(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for number, slot := range s.data.slots {
		if _, running := s.data.held[slot.Token]; running || slices.Contains(slices.Collect(maps.Values(s.data.held)), number) {
			s.swap(snowflake.Entry{Number: number, Slot: slot}, slot.PastLostRenewals(now.UnixMilli()))
		}
	}
}

func (s *Slots) expire() {
	maps.DeleteFunc(s.data.present, func(_ string, p presence) bool { return !time.Now().Before(p.until) })
}

func (s *Slots) live() map[int64]bool {
	s.expire()
	live := map[int64]bool{}
	for _, p := range s.data.present {
		live[p.Slot] = true
	}
	return live
}

func (s *Slots) swap(read snowflake.Entry, next snowflake.Slot) bool {
	if s.data.slots[read.Number] != read.Slot {
		return false
	}
	s.data.slots[read.Number] = next
	spans := slices.DeleteFunc(s.spans[read.Number], func(old Span) bool {
		return old.Node == next.Node && old.FloorMs == next.FloorMs && old.Losses == s.losses
	})
	s.spans[read.Number] = append(spans, Span{next, s.losses})
	return true
}

// registry implements snowflake.Registry, for one run of a node.
type registry struct {
	route route
	*Slots
	token string
	// arrival and latest are the numbers of two of this run's presences.
	arrival, latest int
}

func (r *registry) Source() snowflake.Source { return r.source }

func (r *registry) Layout(ctx context.Context) (snowflake.Layout, bool, error) {
	layout, err := call(ctx, r.route, opOther, &r.mu, func() snowflake.Layout { return r.data.layout })
	return layout, layout != snowflake.Layout{}, err
}

func (r *registry) Pin(ctx context.Context, layout snowflake.Layout) (snowflake.Layout, error) {
	return call(ctx, r.route, opOther, &r.mu, func() snowflake.Layout {
		if r.data.layout == (snowflake.Layout{}) {
			r.data.layout = layout
		}
		return r.data.layout
	})
}

func (r *registry) Read(ctx context.Context, number int64) (snowflake.Entry, error) {
	return call(ctx, r.route, OpRead, &r.mu, func() snowflake.Entry {
		return snowflake.Entry{Number: number, Slot: r.data.slots[number], Live: r.live()[number]}
	})
}

func (r *registry) List(ctx context.Context) ([]snowflake.Entry, error) {
	return call(ctx, r.route, OpRead, &r.mu, func() []snowflake.Entry {
		entries, live := make([]snowflake.Entry, 0, len(r.data.slots)), r.live()
		for _, number := range slices.Sorted(maps.Keys(r.data.slots)) {
			entries = append(entries, snowflake.Entry{Number: number, Slot: r.data.slots[number], Live: live[number]})
		}
		return entries
	})
}

func (r *registry) Swap(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	return call(ctx, r.route, OpSwap, &r.mu, func() bool { return r.swap(read, next) })
}

func (r *registry) Claim(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	type outcome struct{ swapped, settling bool }
	got, err := call(ctx, r.route, OpClaim, &r.mu, func() outcome {
		if !r.kept() {
			return outcome{settling: true}
		}
		return outcome{swapped: !r.live()[read.Number] && r.swap(read, next)}
	})
	if got.settling {
		err = snowflake.ErrSettling
	}
	return got.swapped, err
}

func (r *registry) kept() bool {
	r.expire()
	return r.latest != 0 && r.data.present[r.token].number == r.latest
}

func (r *registry) Announce(ctx context.Context, p snowflake.Presence) (snowflake.Attendance, error) {
	return call(ctx, r.route, opOther, &r.mu, func() snowflake.Attendance {
		a := snowflake.Attendance{Kept: r.kept() && !p.Arriving}
		r.announcements++
		if r.token, r.latest = p.Token, r.announcements; !a.Kept {
			r.arrival, p.Steady = r.latest, false
		}
		// A slot has one live key, which the latest to announce it takes over.
		maps.DeleteFunc(r.data.present, func(token string, other presence) bool {
			return token == p.Token || other.Slot == p.Slot && p.Slot != snowflake.NoSlot
		})
		for _, other := range r.data.present {
			a.Peers = append(a.Peers, snowflake.Peer{Slot: other.Slot, Heard: other.number > r.arrival, Clock: other.Clock, Steady: other.Steady})
		}
		r.data.present[p.Token] = presence{p, r.latest, time.Now().Add(snowflake.PresenceLife)}
		r.data.held[p.Token] = p.Slot
		return a
	})
}

func (r *registry) Withdraw(ctx context.Context) error {
	return send(ctx, r.route, opOther, &r.mu, func() {
		delete(r.data.present, r.token)
		delete(r.data.held, r.token)
	})
}
