package sim_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/tag"
)

// fault is something that goes wrong. deal returns false where it does not apply.
type fault struct {
	name   string
	deal   func(*sim.Node) bool
	always bool
}

func (w *world) faults() []fault {
	return []fault{
		{name: "join", deal: w.joinNew, always: true},
		{name: "copied directory", deal: w.joinCopy},
		{name: "wrong settings", deal: w.stray},
		{name: "leave", deal: w.leave},
		{name: "crash", deal: func(n *sim.Node) bool { return w.restart(n, n.Kill) }},
		{name: "clean stop", deal: func(n *sim.Node) bool { return w.restart(n, n.Interrupt) }},
		{name: "crash after a write", deal: func(n *sim.Node) bool { return w.restart(n, w.afterWrite(n, n.Kill)) }},
		{name: "pause", deal: func(n *sim.Node) bool { return w.pause(n, n.Freeze) }},
		{name: "pause after a write", deal: func(n *sim.Node) bool { return w.pause(n, w.afterWrite(n, n.Freeze)) }},
		{name: "database cut off", deal: func(n *sim.Node) bool { return w.spoil(toDatabase, 100, n) }},
		{name: "database loses messages", deal: func(n *sim.Node) bool { return w.spoil(toDatabase, 20, n) }},
		{name: "database refuses commits", deal: w.refuseCommits},
		{name: "disk full", deal: func(n *sim.Node) bool { return w.spoil(toDisk, 100, n) }},
		{name: "etcd cut off", deal: func(n *sim.Node) bool { return w.Etcd != nil && w.spoil(toEtcd, 100, n) }},
		{name: "etcd loses messages", deal: func(n *sim.Node) bool { return w.Etcd != nil && w.spoil(toEtcd, 25, n) }},
		{name: "etcd down", deal: func(*sim.Node) bool { return w.Etcd != nil && w.spoil(toEtcd, 100, w.nodes...) }},
		{name: "etcd wiped", deal: func(*sim.Node) bool { return w.loseEtcd(func() { w.Etcd.Wipe() }) }},
		{name: "etcd restored", deal: func(*sim.Node) bool { return w.loseEtcd(func() { w.Etcd.Restore(pick(w.dice, w.snapshots...)) }) }},
		{name: "lossy failover", deal: w.failOver},
		{name: "partition", deal: func(n *sim.Node) bool { return w.split(n, true) }},
		{name: "two writable servers", deal: func(n *sim.Node) bool { return w.split(n, false) }},
		{name: "database restored", deal: w.rewind},
		{name: "clock jump", deal: func(n *sim.Node) bool { return w.jump(n.Clock) }},
		{name: "database clock jump", deal: func(*sim.Node) bool { return w.jump(w.Database.Clock) }},
		{name: "tag removed", deal: w.removeTag},
		{name: "request for too many", deal: w.askTooMuch},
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
	if w.dice.Below(4) == 0 {
		w.jump(n.Clock)
	}
	w.join(n)
	return true
}

// stray starts a node with one setting wrong. Whatever it serves is held against
// the cluster's IDs.
func (w *world) stray(*sim.Node) bool {
	right := *w.Cluster
	switch w.dice.Below(4) {
	case 0:
		w.Etcd, w.Prefix = sim.NewEtcd(), "/other"
	case 1:
		w.Etcd = sim.NewEtcd()
	case 2:
		if w.Etcd = nil; right.Etcd == nil {
			*w.Cluster = right
			return false
		}
	case 3: // under a prefix that has just been wiped, it would be a cluster of its own
		if w.Etcd == nil || w.wiped() {
			return false
		}
		w.Database = sim.NewDatabase(w.Database.Clock)
		w.addTags()
	}
	n := w.NewNode()
	w.launch(n)
	w.Etcd, w.Prefix, w.Database = right.Etcd, right.Prefix, right.Database
	time.Sleep(100 * time.Millisecond)
	w.later(n.Name+", with its wrong settings, stops", n.Kill)
	return true
}

func (w *world) wiped() bool {
	state, err := w.Etcd.Client().ReadCluster(w.t.Context())
	require.NoError(w.t, err)
	return state.ID == ""
}

func (w *world) leave(n *sim.Node) bool {
	if len(w.nodes) <= 2 || !w.undisturbed(n) {
		return false
	}
	pick(w.dice, n.Kill, n.Interrupt)()
	w.limits.thawedAt[n], w.limits.departed = time.Now().Add(time.Hour), true
	w.watchLimits()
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

func (w *world) pause(n *sim.Node, freeze func()) bool {
	w.waste.ranges += failedRanges
	return w.disturb(n, freeze, " thaws", n.Thaw)
}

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

func (w *world) spoil(link func(*sim.Node) *sim.Link, percent int, nodes ...*sim.Node) bool {
	for _, n := range nodes {
		link(n).Spoil(percent)
		w.later("a link of "+n.Name+" heals", link(n).Heal)
		w.waste.ranges += failedRanges
	}
	w.waste.lossy = w.waste.lossy || percent < 100
	return true
}

func (w *world) refuseCommits(*sim.Node) bool {
	for _, n := range w.nodes {
		n.ToDatabase.Fail(sim.OpCommit, sim.Refused)
		w.later(n.Name+" commits again", n.ToDatabase.Disarm)
		w.waste.ranges += failedRanges
	}
	return true
}

// lull ends all faults now and then, as a store's loss would otherwise seldom
// be within the guarantees.
func (w *world) lull() {
	if w.dice.Below(2) == 0 {
		w.mendAll()
		time.Sleep(aftermath)
		w.watchLimits()
	}
}

func (w *world) loseEtcd(lose func()) bool {
	if w.Etcd == nil {
		return false
	}
	w.lull()
	w.noteEtcdLoss()
	lose()
	w.waste.ranges += seats * heldRanges // a node that starts before it is refilled drops what it holds
	w.afterLoss()
	return true
}

// afterLoss has a node join at the worst moment, and may then leave the others time to repair.
func (w *world) afterLoss() {
	w.joinNew(nil)
	if w.watchLimits(); w.dice.Below(2) == 0 {
		time.Sleep(repairTime)
	}
}

func (w *world) loseCommits(inPlace bool, lose func(sim.Backup)) {
	w.lull()
	to := pick(w.dice, append(w.backups, w.Database.Backup())...)
	w.noteLoss(to, inPlace)
	lose(to)
	w.waste.ranges += w.Headroom + seats*failedRanges
}

func (w *world) failOver(*sim.Node) bool {
	w.loseCommits(false, w.Database.FailOver)
	w.afterLoss()
	return true
}

func (w *world) rewind(*sim.Node) bool {
	w.loseCommits(true, w.Database.Rewind)
	w.afterLoss()
	return true
}

// split promotes a replica, and leaves n with the former primary, with or without etcd.
func (w *world) split(n *sim.Node, cutOff bool) bool {
	if w.former != nil {
		return false
	}
	w.loseCommits(false, func(to sim.Backup) { w.former, w.promoted = w.Database.Promote(to), to })
	if n.KeepOn(w.former); cutOff {
		w.spoil(toEtcd, 100, n)
	}
	w.waste.rivals = true
	w.later(n.Name+" finds the new primary", func() {
		n.KeepOn(nil)
		time.Sleep(lockLife) // for its open transactions
		w.watchLimits()
		w.former = nil
	})
	return true
}

// lockLife is the longest that a transaction stays open.
const lockLife = 4 * time.Second

// periodsMet is how many days the jumps reach, with the one after.
const periodsMet = 5

func (w *world) jump(clock *sim.Clock) bool {
	reach := pick(w.dice, 5*time.Millisecond, 5*time.Second, 5*time.Second, 3*time.Minute, 3*time.Minute, 30*time.Hour)
	to := w.Clock.Now().Add(w.dice.Between(-reach, reach))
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
	w.waste.ranges += seats * heldRanges
	return true
}

func (w *world) askTooMuch(n *sim.Node) bool {
	if !w.undisturbed(n) || !listening(n) {
		return false
	}
	run := n.Run
	w.callers.Go(func() {
		_, err := run.Take("narrow", narrowSpace+1)
		assert.Error(w.t, err)
	})
	return true
}
