package sim_test

import (
	"slices"
	"time"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/segment"
)

// The limits of the guarantees, as docs/guarantees.md lists them. No history is
// left out for meeting one. It only excuses the series that it touches.
const (
	forgetfulPrimary = "the primary forgot commits and stayed the same server, and etcd was not there to tell"
	bothStoresLost   = "etcd went back, and the database lost commits before the counter's next fetch"
	holderAway       = "the registry went back while a slot's holder was away"
	nodeAway         = "with no etcd, the lost commits held more than the headroom, and a node was away"
)

const (
	// aftermath is how long after its link heals a node may still commit a range
	// that it chose without etcd.
	aftermath = 8 * time.Second
	// repairTime is how long nodes must be there to put back what a store has lost.
	repairTime = 6 * time.Second
)

// limits watches the history for those limits.
type limits struct {
	// met holds the limit that excuses a series.
	met map[string]string

	// rewound holds the counters that a restore in place has set back, and
	// unfenced those that etcd has gone back on, until each is healed.
	rewound, unfenced map[segment.Counter]segment.Record
	// exposed holds the tags that only the nodes' own marks protect, and
	// slotsExposed is the same for slots, until repairedAt.
	exposed      []string
	slotsExposed bool
	repairedAt   time.Time
	// forgottenMs is the latest timestamp that no holder or record vouches for.
	forgottenMs int64

	thawedAt map[*sim.Node]time.Time
	departed bool
}

func newLimits() limits {
	return limits{
		met: map[string]string{}, thawedAt: map[*sim.Node]time.Time{},
		rewound: map[segment.Counter]segment.Record{}, unfenced: map[segment.Counter]segment.Record{},
	}
}

func (w *world) excuse(series, limit string) {
	if w.limits.met[series] == "" {
		w.limits.met[series] = limit
		w.tell("%s is outside the guarantees: %s", series, limit)
	}
}

func below(r, peak segment.Record) bool { return r.Mark < peak.Mark || r.Ceiling < peak.Ceiling }

// anyAway reports whether a node is stopped or paused, or has lately had trouble on a link.
func (w *world) anyAway(lately time.Duration, link func(*sim.Node) *sim.Link) bool {
	return slices.ContainsFunc(w.nodes, func(n *sim.Node) bool { return !w.undisturbed(n) || !link(n).SoundFor(lately) })
}

func toEtcd(n *sim.Node) *sim.Link     { return n.ToEtcd }
func toDatabase(n *sim.Node) *sim.Link { return n.ToDatabase }
func toDisk(n *sim.Node) *sim.Link     { return n.ToDisk }

// watchLimits runs before and after each fault.
func (w *world) watchLimits() {
	l := &w.limits
	w.watchCounters()
	toRegistry := toEtcd
	if w.Etcd == nil {
		toRegistry = toDatabase
	}
	if time.Now().After(l.repairedAt) {
		l.exposed, l.slotsExposed = nil, false
	} else if w.anyAway(3*time.Second, toRegistry) || w.anyAway(0, toDisk) || w.former != nil && w.Etcd == nil {
		for _, name := range l.exposed {
			w.excuse(name, nodeAway)
		}
		if l.slotsExposed {
			w.excuse(snowflakes, holderAway)
		}
	}
	if slices.ContainsFunc(w.nodes, func(n *sim.Node) bool { return n.Clock.Now().UnixMilli() <= l.forgottenMs }) {
		w.excuse(snowflakes, holderAway)
	}
}

func (w *world) watchCounters() {
	l, servers := &w.limits, []sim.Backup{w.Database.Backup()}
	if w.former != nil {
		servers = append(servers, w.Database.BackupOf(w.former))
	}
	for counter, peak := range l.rewound {
		if servers[0].Row(counter).MaxID >= peak.Mark && w.former == nil {
			delete(l.rewound, counter)
		} else if w.anyAway(aftermath, toEtcd) || w.Etcd.Record(counter).Mark < peak.Mark {
			w.excuse(counter.Tag, forgetfulPrimary)
		}
	}
	for counter, peak := range l.unfenced {
		if !below(w.Etcd.Record(counter), peak) {
			delete(l.unfenced, counter)
		} else if slices.ContainsFunc(servers, func(s sim.Backup) bool { return below(s.Row(counter).Copy, peak) }) {
			w.excuse(counter.Tag, bothStoresLost)
		}
	}
	if w.Etcd != nil || w.former == nil {
		return
	}
	// All that the former primary commits is lost. It keeps no order with the new one.
	w.excuse(snowflakes, nodeAway)
	for counter := range w.Database.Peaks() {
		if row := servers[1].Row(counter); row.Strict || row.Copy.Mark > w.promoted.Row(counter).Copy.Ceiling {
			w.excuse(counter.Tag, nodeAway)
		}
	}
}

// noteLoss comes before the database goes back to a backup, on the same server or a new one.
func (w *world) noteLoss(to sim.Backup, inPlace bool) {
	l := &w.limits
	inPlace = inPlace && to.Server() == w.Database.Backup().Server() // else a new term begins
	for counter, peak := range w.Database.Peaks() {
		switch row := to.Row(counter); {
		case inPlace && w.Etcd == nil && row.Copy.Mark < peak.Mark:
			w.excuse(counter.Tag, forgetfulPrimary)
		case inPlace && row.Copy.Mark < peak.Mark:
			l.rewound[counter] = peak
		case w.Etcd == nil && row.Copy.Ceiling < peak.Mark && l.departed:
			w.excuse(counter.Tag, nodeAway)
		case w.Etcd == nil && row.Copy.Ceiling < peak.Mark:
			l.exposed = append(l.exposed, counter.Tag)
		}
	}
	if w.Etcd == nil {
		w.noteRegistryLoss()
	}
}

// noteEtcdLoss comes before etcd is wiped or restored.
func (w *world) noteEtcdLoss() {
	for counter, peak := range w.Database.Peaks() {
		known := w.Etcd.Record(counter)
		w.limits.unfenced[counter] = segment.Record{Mark: max(peak.Mark, known.Mark), Ceiling: max(peak.Ceiling, known.Ceiling)}
	}
	w.noteRegistryLoss()
}

func (w *world) noteRegistryLoss() {
	l, latest := &w.limits, w.witness.latestBySlot(w.Layout)
	for _, n := range w.nodes {
		if w.undisturbed(n) && listening(n) && n.Holder.Status().Source != "" {
			delete(latest, n.Holder.Status().Slot)
		}
	}
	for _, ms := range latest {
		l.forgottenMs = max(l.forgottenMs, ms)
	}
	l.slotsExposed, l.repairedAt = true, time.Now().Add(repairTime)
}

func listening(n *sim.Node) bool {
	select {
	case <-n.Listening:
		return n.Err == nil
	default:
		return false
	}
}
