package sim

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/status"
	"github.com/frond-id/frond/service/tag"
)

// Health implements node.Database.
func (c Connection) Health() status.Database {
	if !c.route.link.SoundFor(0) {
		return status.Database{Err: c.route.link.failure()}
	}
	return status.Database{}
}

// Tag implements catalog.Store.
func (c Connection) Tag(ctx context.Context, name string) (tag.Tag, error) {
	tags, err := c.Tags(ctx, []string{name})
	t, exists := tags[name]
	if err == nil && !exists {
		err = problem.UnknownTagNamed(name)
	}
	return t, err
}

// Tags implements catalog.Store.
func (c Connection) Tags(ctx context.Context, names []string) (map[string]tag.Tag, error) {
	return call(ctx, c.route, OpRead, &c.db.mu, func() map[string]tag.Tag {
		tags := map[string]tag.Tag{}
		for _, name := range names {
			if row := c.server().tables.tags[name]; row.exists() {
				tags[name] = row.Tag
			}
		}
		return tags
	})
}

// Peek implements segment.Store.
func (c Connection) Peek(ctx context.Context, counters []segment.Counter) (map[segment.Counter]segment.Row, cluster.State, error) {
	type answer struct {
		rows  map[segment.Counter]segment.Row
		state cluster.State
	}
	got, err := call(ctx, c.route, OpRead, &c.db.mu, func() answer {
		a, tables := answer{map[segment.Counter]segment.Row{}, c.state()}, c.server().tables
		for _, counter := range counters {
			if row := tables.Row(counter); tables.tags[counter.Tag].exists() {
				row.Cluster = a.state
				a.rows[counter] = row
			}
		}
		return a
	})
	return got.rows, got.state, err
}

// Remember implements segment.Store.
func (c Connection) Remember(ctx context.Context, marks []segment.Mark) error {
	return send(ctx, c.route, opOther, &c.db.mu, func() {
		for _, mark := range marks {
			row := c.server().tables.counters[mark.Counter]
			if mark.Replaces(segment.Mark{Fingerprint: row.copy.Fingerprint, End: row.copy.Mark}) {
				row.copy.Fingerprint, row.copy.Mark = mark.Fingerprint, mark.End
				c.server().tables.counters[mark.Counter] = row
			}
		}
	})
}

// Used implements catalog.Store.
func (c Connection) Used(ctx context.Context, within time.Duration, limit int) ([]string, error) {
	return call(ctx, c.route, OpRead, &c.db.mu, func() (names []string) {
		for counter, row := range c.server().tables.counters {
			if time.Since(row.usedAt) < within && !slices.Contains(names, counter.Tag) {
				names = append(names, counter.Tag)
			}
		}
		slices.Sort(names)
		return names[:min(len(names), limit)]
	})
}

func (c Connection) names(ctx context.Context) ([]string, error) {
	return call(ctx, c.route, OpRead, &c.db.mu, func() []string {
		tags := c.server().tables.tags
		return slices.DeleteFunc(slices.Sorted(maps.Keys(tags)), func(name string) bool { return !tags[name].exists() })
	})
}

// Digest implements catalog.Store.
func (c Connection) Digest(ctx context.Context) (string, error) {
	names, err := c.names(ctx)
	return "/" + strings.Join(names, "/"), err
}

// EachName implements catalog.Store.
func (c Connection) EachName(ctx context.Context, visit func(string)) error {
	names, err := c.names(ctx)
	for _, name := range names {
		visit(name)
	}
	return err
}

// ReadCluster implements cluster.Database.
func (c Connection) ReadCluster(ctx context.Context) (cluster.State, error) {
	return call(ctx, c.route, opOther, &c.db.mu, c.state)
}

// SwapCluster implements cluster.Database.
func (c Connection) SwapCluster(ctx context.Context, old, next cluster.Record) error {
	return send(ctx, c.route, OpFound, &c.db.mu, func() {
		if s := c.server(); s.tables.cluster.Term == old.Term && s.id == next.Server {
			if s.tables.cluster = next; next.Term != old.Term {
				s.slots.keepHeld(c.db.Clock.Now())
			}
		}
	})
}

// Announce implements cluster.Database.
func (c Connection) Announce(ctx context.Context, node cluster.Node) error {
	return send(ctx, c.route, opOther, &c.db.mu, func() { c.server().tables.nodes[node] = time.Now() })
}

// Withdraw implements cluster.Database.
func (c Connection) Withdraw(ctx context.Context, node cluster.Node) error {
	return send(ctx, c.route, opOther, &c.db.mu, func() { delete(c.server().tables.nodes, node) })
}

// Nodes implements cluster.Database.
func (c Connection) Nodes(ctx context.Context) ([]cluster.Node, error) {
	return call(ctx, c.route, opOther, &c.db.mu, func() []cluster.Node {
		seen := c.server().tables.nodes
		maps.DeleteFunc(seen, func(_ cluster.Node, at time.Time) bool { return time.Since(at) > cluster.NodeLife })
		return slices.SortedFunc(maps.Keys(seen), func(a, b cluster.Node) int { return cmp.Compare(a.Name, b.Name) })
	})
}
