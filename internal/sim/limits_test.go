package sim_test

import (
	"slices"
	"time"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

const (
	// aftermath is how long after its link heals a node may still commit a range
	// that it chose without etcd.
	aftermath = 8 * time.Second
	// repairTime is how long holders must reach a wiped etcd.
	repairTime = 2 * time.Second
)

// limits is what keeps the faults to those that a design can survive. Each rule
// here is a line of "What no design can survive" in docs/guarantees.md.
type limits struct {
	// exposed holds the ends of ranges that etcd may not know of.
	exposed  map[segment.Counter]int64
	exposing bool
	// rewound is set while a restore onto the same server is not healed.
	rewound bool
	// forgottenMs is the latest timestamp on a slot that a wipe left no record of.
	forgottenMs int64
	thawedAt    map[*sim.Node]time.Time
	troubledAt  time.Time
}

func (w *world) etcdWasSound() bool { return time.Since(w.limits.troubledAt) > aftermath }

func (w *world) noteExposure() {
	l := &w.limits
	if slices.ContainsFunc(w.nodes, func(n *sim.Node) bool { return !n.ToEtcd.SoundFor(0) }) {
		l.troubledAt, l.exposing = time.Now(), true
	}
	if l.exposing {
		l.exposed, l.exposing = w.Database.Peaks(), !w.etcdWasSound()
	}
}

// mayLoseCommits: not those of ranges that were taken while etcd was unreachable.
func (w *world) mayLoseCommits() bool {
	for counter, end := range w.limits.exposed {
		if w.Etcd.Mark(counter).End < end {
			return false
		}
	}
	return true
}

func (w *world) databaseIsBehind() bool {
	for counter, end := range w.Database.Peaks() {
		if w.Database.MaxID(counter) < end {
			return true
		}
	}
	return false
}

// mayLoseEtcd: not after a restore onto the same server, until that is healed.
func (w *world) mayLoseEtcd() bool {
	w.limits.rewound = w.limits.rewound && w.databaseIsBehind()
	return !w.limits.rewound
}

// mayWipe: only while every holder can reach etcd, the database has what the
// fence loses, and each clock is past what the slots without a holder issued.
func (w *world) mayWipe() bool {
	forgottenMs := w.unheldMs()
	return !w.databaseIsBehind() && w.Clock.Now().UnixMilli() > forgottenMs && !slices.ContainsFunc(w.nodes, func(n *sim.Node) bool {
		return !w.undisturbed(n) || !n.ToEtcd.SoundFor(aftermath) || !n.ToDisk.SoundFor(repairTime) ||
			n.Holder.Status().Source != snowflake.FromEtcd || n.Clock.Now().UnixMilli() <= forgottenMs
	})
}

func (w *world) noteWipe() { w.limits.exposed, w.limits.forgottenMs = w.Database.Peaks(), w.unheldMs() }

// unheldMs returns the latest timestamp that no running node would vouch for.
func (w *world) unheldMs() int64 {
	latest := w.witness.latestBySlot(w.Layout)
	for _, n := range w.nodes {
		if status := n.Holder.Status(); status.Source != "" {
			delete(latest, status.Slot)
		}
	}
	unheldMs := w.limits.forgottenMs
	for _, ms := range latest {
		unheldMs = max(unheldMs, ms)
	}
	return unheldMs
}
