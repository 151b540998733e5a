package sim_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/tag"
)

// fault is something that goes wrong. deal returns false where it does not
// apply, or where no design could survive it.
type fault struct {
	name   string
	deal   func(*sim.Node) bool
	always bool
}

func (w *world) faults() []fault {
	return []fault{
		{name: "join", deal: w.joinNew, always: true},
		{name: "copied directory", deal: w.joinCopy},
		{name: "leave", deal: w.leave},
		{name: "crash", deal: func(n *sim.Node) bool { return w.restart(n, n.Kill) }},
		{name: "clean stop", deal: func(n *sim.Node) bool { return w.restart(n, n.Interrupt) }},
		{name: "crash after a write", deal: func(n *sim.Node) bool { return w.restart(n, w.afterWrite(n, n.Kill)) }},
		{name: "pause", deal: func(n *sim.Node) bool { return w.pause(n, n.Freeze) }},
		{name: "pause after a write", deal: func(n *sim.Node) bool { return w.pause(n, w.afterWrite(n, n.Freeze)) }},
		{name: "database cut off", deal: func(n *sim.Node) bool { return w.spoil(n.ToDatabase, 100, "database link of "+n.Name) }},
		{name: "database loses messages", deal: func(n *sim.Node) bool { return w.spoil(n.ToDatabase, 20, "database link of "+n.Name) }},
		{name: "disk full", deal: func(n *sim.Node) bool { return w.spoil(n.ToDisk, 100, "disk of "+n.Name) }},
		{name: "etcd cut off", deal: func(n *sim.Node) bool { return w.spoilEtcd(100, n) }},
		{name: "etcd loses messages", deal: func(n *sim.Node) bool { return w.spoilEtcd(25, n) }},
		{name: "etcd down", deal: func(*sim.Node) bool { return w.spoilEtcd(100, w.nodes...) }},
		{name: "etcd wiped", deal: w.wipe},
		{name: "lossy failover", deal: w.failOver},
		{name: "rewind", deal: w.rewind},
		{name: "clock jump", deal: func(n *sim.Node) bool { return w.jump(n.Clock) }},
		{name: "database clock jump", deal: func(*sim.Node) bool { return w.jump(w.Database.Clock) }},
		{name: "tag removed", deal: w.removeTag},
	}
}

func (w *world) join(n *sim.Node) {
	w.nodes = append(w.nodes, n)
	w.launch(n)
}

func (w *world) joinNew(*sim.Node) bool { return w.joinWith(sim.NewDisk()) }

func (w *world) joinCopy(original *sim.Node) bool { return w.joinWith(original.Disk.Copy()) }

func (w *world) joinWith(disk *sim.Disk) bool {
	if len(w.nodes) == seats {
		return false
	}
	n := w.NewNode()
	n.Disk = disk
	if w.dice.Below(2) == 0 {
		w.jump(n.Clock)
	}
	w.join(n)
	return true
}

func (w *world) leave(n *sim.Node) bool {
	if len(w.nodes) <= 2 || !w.undisturbed(n) {
		return false
	}
	pick(w.dice, n.Kill, n.Stop)()
	w.nodes = slices.DeleteFunc(w.nodes, func(other *sim.Node) bool { return other == n })
	return true
}

// undisturbed reports whether n is neither stopped nor paused, nor about to be.
func (w *world) undisturbed(n *sim.Node) bool {
	// Two pauses with no answer from etcd between them are an outage of etcd.
	return time.Since(w.limits.thawedAt[n]) > time.Second
}

func (w *world) disturb(n *sim.Node, begin func(), mending string, end func()) bool {
	if !w.undisturbed(n) {
		return false
	}
	w.limits.thawedAt[n] = time.Now().Add(time.Hour)
	begin()
	w.later(n.Name+mending, func() {
		for _, link := range links(n) {
			link.Disarm()
		}
		end()
		w.limits.thawedAt[n] = time.Now()
	})
	return true
}

func links(n *sim.Node) []*sim.Link { return []*sim.Link{n.ToDatabase, n.ToEtcd, n.ToDisk} }

func (w *world) restart(n *sim.Node, end func()) bool {
	return w.disturb(n, end, " starts again", func() {
		n.Kill()
		w.launch(n)
	})
}

func (w *world) pause(n *sim.Node, freeze func()) bool { return w.disturb(n, freeze, " thaws", n.Thaw) }

// afterWrite times an action for the moment between a write and the next step,
// which a random time would seldom hit.
func (w *world) afterWrite(n *sim.Node, action func()) func() {
	return func() {
		op := pick(w.dice, sim.OpLock, sim.OpCommit, sim.OpCommit, sim.OpMove, sim.OpRaise, sim.OpSwap, sim.OpSave)
		for _, link := range links(n) {
			link.Trap(op, sim.Answered, action)
		}
	}
}

func (w *world) spoil(link *sim.Link, percent int, what string) bool {
	link.Spoil(percent)
	w.later(what+" heals", link.Heal)
	return true
}

func (w *world) spoilEtcd(percent int, nodes ...*sim.Node) bool {
	if !w.mayLoseEtcd() {
		return false
	}
	for _, n := range nodes {
		w.spoil(n.ToEtcd, percent, "etcd link of "+n.Name)
	}
	w.noteExposure()
	return true
}

func (w *world) wipe(*sim.Node) bool {
	if w.dice.Below(3) == 0 { // without a lull it would seldom be survivable
		w.mendAll()
		time.Sleep(aftermath)
	}
	if !w.mayWipe() {
		return false
	}
	w.Etcd.Wipe()
	w.noteWipe()
	w.joinNew(nil)
	time.Sleep(repairTime)
	return true
}

func (w *world) failOver(*sim.Node) bool {
	if !w.mayLoseCommits() {
		return false
	}
	w.Database.FailOver(pick(w.dice, w.backups...))
	return true
}

func (w *world) rewind(*sim.Node) bool {
	if !w.mayLoseCommits() || !w.etcdWasSound() {
		return false
	}
	w.Database.Rewind(pick(w.dice, w.backups...))
	w.limits.rewound = true
	return true
}

func (w *world) jump(clock *sim.Clock) bool {
	reach := pick(w.dice, 5*time.Millisecond, 5*time.Second, 5*time.Second, 3*time.Minute, 3*time.Minute, 30*time.Hour)
	to := w.Clock.Now().Add(w.dice.Between(-reach, reach))
	if to.UnixMilli() <= w.limits.forgottenMs {
		return false
	}
	clock.Set(to)
	w.tell("a clock is set off by %s", to.Sub(w.Clock.Now()))
	return true
}

// removeTag removes a tag and adds it again from 1. No backup is taken between.
func (w *world) removeTag(*sim.Node) bool {
	s, store := pick(w.dice, allSeries()...), w.Database.Store()
	if s.name == snowflakes || store.Remove(w.t.Context(), s.name) != nil {
		return false
	}
	time.Sleep(w.dice.Between(0, 4*time.Second))
	t, err := tag.New(s.name, s.fields)
	require.NoError(w.t, err)
	require.Eventually(w.t, func() bool { // a frozen node may hold the row for a while
		_, err := store.Add(w.t.Context(), t)
		return err == nil
	}, time.Minute, time.Millisecond)
	return true
}
