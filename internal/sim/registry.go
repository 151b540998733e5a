package sim

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/frond-id/frond/service/node"
	"github.com/frond-id/frond/service/snowflake"
)

const (
	leaseLife    = 10 * time.Second
	settlingTime = 3 * time.Second
)

type lease struct {
	holder *registry
	until  time.Time
}

// registry implements snowflake.Registry, for one run of a node.
type registry struct {
	route route
	etcd  *Etcd
	// pinnedAt is how often etcd had been wiped when the layout was last read.
	pinnedAt int
}

// Registry returns the slots, as a process of its own sees them.
func (e *Etcd) Registry() snowflake.Registry { return &registry{route: direct(), etcd: e} }

func (r *registry) Pin(ctx context.Context, layout snowflake.Layout) (snowflake.Layout, error) {
	type pin struct {
		layout snowflake.Layout
		wipes  int
	}
	e := r.etcd
	pinned, err := call(ctx, r.route, opOther, &e.mu, func() pin {
		if e.layout == (snowflake.Layout{}) {
			e.layout, e.settledAt = layout, time.Now().Add(settlingTime)
			e.writes++
		}
		return pin{e.layout, e.wipes}
	})
	r.pinnedAt = pinned.wipes
	return pinned.layout, err
}

func (r *registry) Read(ctx context.Context, number int64) (snowflake.Seen, error) {
	return call(ctx, r.route, OpRead, &r.etcd.mu, func() snowflake.Seen { return r.etcd.see(number, time.Now()) })
}

func (r *registry) List(ctx context.Context) ([]snowflake.Seen, error) {
	return call(ctx, r.route, OpRead, &r.etcd.mu, func() []snowflake.Seen {
		recorded, now := make([]snowflake.Seen, 0, len(r.etcd.slots)), time.Now()
		for _, number := range slices.Sorted(maps.Keys(r.etcd.slots)) {
			recorded = append(recorded, r.etcd.see(number, now))
		}
		return recorded
	})
}

func (r *registry) Swap(ctx context.Context, seen snowflake.Seen, next snowflake.Slot) (bool, error) {
	return call(ctx, r.route, OpSwap, &r.etcd.mu, func() bool { return r.etcd.swap(seen, next) })
}

func (r *registry) Claim(ctx context.Context, seen snowflake.Seen, next snowflake.Slot) (bool, error) {
	type outcome struct{ swapped, settling bool }
	e, pinnedAt := r.etcd, r.pinnedAt
	got, err := call(ctx, r.route, OpClaim, &e.mu, func() outcome {
		if pinnedAt != e.wipes || time.Now().Before(e.settledAt) {
			return outcome{settling: true}
		}
		return outcome{swapped: !e.see(seen.Number, time.Now()).Live && e.swap(seen, next)}
	})
	if got.settling {
		err = snowflake.ErrSettling
	}
	return got.swapped, err
}

func (r *registry) Announce(ctx context.Context, seen snowflake.Seen, _ string, _ int64) error {
	return send(ctx, r.route, opOther, &r.etcd.mu, func() { r.etcd.leases[seen.Number] = lease{r, time.Now().Add(leaseLife)} })
}

func (r *registry) Withdraw(ctx context.Context) error {
	return send(ctx, r.route, opOther, &r.etcd.mu, func() {
		maps.DeleteFunc(r.etcd.leases, func(_ int64, l lease) bool { return l.holder == r })
	})
}

// see stamps a record by its value, as the real registry does. A token belongs
// to one node and one floor, so it and the ceiling say all.
func (e *Etcd) see(number int64, now time.Time) snowflake.Seen {
	slot, found := e.slots[number]
	seen := snowflake.Seen{Number: number, Slot: slot, Live: now.Before(e.leases[number].until)}
	if found {
		seen.Stamp = slot.Token + strconv.FormatInt(slot.CeilingMs, 16)
	}
	return seen
}

func (e *Etcd) swap(seen snowflake.Seen, next snowflake.Slot) bool {
	if e.see(seen.Number, time.Now()).Stamp != seen.Stamp {
		return false
	}
	e.slots[seen.Number] = next
	e.writes++

	spans := slices.DeleteFunc(e.spans[seen.Number], func(s Span) bool { return s.Node == next.Node && s.FloorMs == next.FloorMs })
	e.spans[seen.Number] = append(spans, Span{next, e.wipes})
	return true
}

func (n *Node) snowflakeOptions(file snowflake.File, toEtcd route) *node.SnowflakeOptions {
	c := n.cluster
	options := &node.SnowflakeOptions{Business: c.Business, Pool: c.Pool, Reserve: c.Reserve, File: file, Home: n.Name}
	if c.Etcd != nil {
		options.Registry = &registry{route: toEtcd, etcd: c.Etcd}
	}
	return options
}
