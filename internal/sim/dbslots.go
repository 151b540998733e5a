package sim

import (
	"context"

	"github.com/frond-id/frond/service/snowflake"
)

// databaseRegistry is the slots on whichever server a connection reaches.
type databaseRegistry struct {
	connection Connection
	slots      *Slots
	on         snowflake.Registry
}

// reached returns the present server's registry, and whether its term gives slots.
func (r *databaseRegistry) reached() (on snowflake.Registry, open bool) {
	c := r.connection
	c.db.mu.Lock()
	defer c.db.mu.Unlock()
	if slots := c.server().slots; slots != r.slots {
		r.slots, r.on = slots, slots.via(c.route)
	}
	return r.on, c.state().InTerm() && !c.state().Settling()
}

func (r *databaseRegistry) registry() snowflake.Registry {
	on, _ := r.reached()
	return on
}

func (r *databaseRegistry) Source() snowflake.Source { return snowflake.FromDatabase }

func (r *databaseRegistry) Layout(ctx context.Context) (snowflake.Layout, bool, error) {
	return r.registry().Layout(ctx)
}

func (r *databaseRegistry) Pin(ctx context.Context, layout snowflake.Layout) (snowflake.Layout, error) {
	return r.registry().Pin(ctx, layout)
}

func (r *databaseRegistry) Read(ctx context.Context, number int64) (snowflake.Entry, error) {
	return r.registry().Read(ctx, number)
}

func (r *databaseRegistry) List(ctx context.Context) ([]snowflake.Entry, error) {
	return r.registry().List(ctx)
}

func (r *databaseRegistry) Swap(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	return r.registry().Swap(ctx, read, next)
}

func (r *databaseRegistry) Claim(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	on, open := r.reached()
	if !open {
		return false, snowflake.ErrSettling
	}
	return on.Claim(ctx, read, next)
}

func (r *databaseRegistry) Announce(ctx context.Context, p snowflake.Presence) (snowflake.Attendance, error) {
	return r.registry().Announce(ctx, p)
}

func (r *databaseRegistry) Withdraw(ctx context.Context) error { return r.registry().Withdraw(ctx) }
