package sim_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/snowflake"
)

const (
	seats      = 4
	stormyTime = 150 * time.Second
)

func TestMain(m *testing.M) {
	flag.String("seeds", "1-24", "the simulation's seeds: one, or FIRST-LAST")
	os.Exit(m.Run())
}

// tally counts over all seeds: the faults dealt, and the series by the limit
// that excused them, which is "" for none.
type tally struct{ dealt, excused, broken map[string]int }

// A seed fixes the faults and the delays. The scheduler and the generator's
// random sequence are outside it, so repeat a failing seed with -count.
func TestSimulation(t *testing.T) {
	seeds := flag.Lookup("seeds").Value
	var first, last uint64
	read, err := fmt.Sscanf(seeds.String(), "%d-%d", &first, &last)
	require.NotZero(t, read, "-seeds: %v", err)

	total := tally{map[string]int{}, map[string]int{}, map[string]int{}}
	for seed := first; seed <= max(first, last); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			sim.TestSeed(t, seed, func(t *testing.T, cluster *sim.Cluster) {
				w := newWorld(t, cluster, seed, total)
				defer func() {
					if t.Failed() {
						t.Logf("repeat with: go test ./internal/sim -seeds %d\n%s", seed, strings.Join(w.story, "\n"))
					}
				}()
				w.storm()
				w.heal()
				w.checkWaste()
				w.checkEveryNodeServes()
				w.stop()
				w.checkPromises()
			})
		})
	}
	t.Log("faults dealt:", total.dealt)
	for limit, count := range total.excused {
		t.Logf("%d series, %d of them broken: %s", count, total.broken[limit], cmp.Or(limit, "within the guarantees"))
	}
	if last >= first+23 {
		for _, f := range new(world).faults() {
			assert.Positive(t, total.dealt[f.name], "no seed dealt the fault %q", f.name)
		}
		assert.Greater(t, total.excused[""], int(last-first)*len(allSeries())/3, "too few series are held to the promises")
	}
}

// world is one seed's cluster. One goroutine deals its faults.
type world struct {
	*sim.Cluster
	t       *testing.T
	dice    *sim.Dice
	began   time.Time
	witness *witness
	callers sync.WaitGroup

	nodes []*sim.Node
	// mends are the ends of the faults in force.
	mends     []mend
	backups   []sim.Backup
	snapshots []sim.Snapshot
	// former is a former primary that is still in use, and promoted what its successor began with.
	former   *sim.Server
	promoted sim.Backup
	limits   limits
	waste    waste

	total tally
	story []string
}

type mend struct {
	at   time.Time
	what string
	do   func()
}

func newWorld(t *testing.T, cluster *sim.Cluster, seed uint64, total tally) *world {
	// Few slots are soon reused, a short sequence soon borrows, and a short
	// cover keeps the ranges small.
	cluster.Layout = snowflake.Layout{EpochMs: cluster.Layout.EpochMs, TimeBits: 41, WorkerBits: 3, SequenceBits: 3}
	cluster.Pool, cluster.Cover = snowflake.Pool{Last: 5}, time.Second
	cluster.SetTime(time.Date(2027, 3, 1, 23, 59, 0, 0, time.UTC))
	w := &world{Cluster: cluster, t: t, dice: sim.NewDice(seed, 1), began: time.Now(), witness: newWitness(), limits: newLimits(), total: total}
	w.Reserve, w.Headroom = pick(w.dice, 0, 0, 20*time.Second, time.Hour), pick[int64](w.dice, 2, 10, 50)
	if seed%3 == 0 {
		w.Etcd = nil
		w.tell("the cluster has no etcd")
	}
	w.addTags()
	for range seats - 1 {
		w.join(w.NewNode())
	}
	time.Sleep(time.Second) // it is founded
	return w
}

func (w *world) addTags() {
	for _, s := range allSeries() {
		if s.name != snowflakes {
			w.AddTag(s.name, s.fields)
		}
	}
}

func pick[T any](dice *sim.Dice, among ...T) T { return among[dice.Below(len(among))] }

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf("%8.3fs ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

// storm deals faults of about a third of the kinds, other ones for each seed, so
// that no common fault keeps a rare one from ever being within the guarantees.
func (w *world) storm() {
	var faults []fault
	for _, f := range w.faults() {
		if f.always || w.dice.Below(3) == 0 {
			faults = append(faults, f)
		}
	}
	for pace := pick(w.dice, time.Second, 2*time.Second, 4*time.Second); time.Since(w.began) < stormyTime; {
		w.backups = append(w.backups[max(len(w.backups)-4, 0):], w.Database.Backup())
		if w.Etcd != nil && (len(w.snapshots) == 0 || !w.wiped()) {
			w.snapshots = append(w.snapshots[max(len(w.snapshots)-8, 0):], w.Etcd.Snapshot())
		}
		time.Sleep(w.dice.Between(0, pace))
		w.watchLimits()
		w.mendUntil(time.Now())
		if f, n := pick(w.dice, faults...), pick(w.dice, w.nodes...); f.deal(n) {
			w.total.dealt[f.name]++
			w.tell("%s (%s)", f.name, n.Name)
		}
		w.watchLimits()
	}
}

// later ends a fault after a while, which is now and then longer than a ceiling lasts.
func (w *world) later(what string, do func()) {
	lasts := w.dice.Between(0, pick(w.dice, time.Second, 5*time.Second, 5*time.Second, 15*time.Second, 90*time.Second))
	w.mends = append(w.mends, mend{time.Now().Add(lasts), what, do})
}

func (w *world) mendUntil(now time.Time) {
	mends := w.mends
	w.mends = nil
	for _, m := range mends {
		if m.at.After(now) {
			w.mends = append(w.mends, m)
		} else {
			w.tell("%s", m.what)
			m.do()
		}
	}
}

func (w *world) mendAll() { w.mendUntil(time.Now().Add(time.Hour)) }

func (w *world) heal() {
	w.mendAll()
	w.tell("all is healed")
	w.setClocks(w.Clock.Now())
	w.watchLimits()
	time.Sleep(20 * time.Second)
	slots := w.Database.Slots()
	if w.Etcd != nil {
		if slots = w.Etcd.Slots; w.wiped() {
			w.bind()
		}
	}

	// Owners who are gone keep their slots until their ceilings, by design.
	recorded, err := slots.Registry().List(w.t.Context())
	require.NoError(w.t, err)
	var waiting int64
	for _, n := range w.nodes {
		require.NoError(w.t, n.Err, n.Name)
		if n.Holder.Status().Source == "" {
			waiting++
		}
	}
	if nowMs := w.Clock.Now().UnixMilli(); w.Pool.CountFree(recorded, nowMs) < waiting {
		for _, entry := range recorded {
			nowMs = max(nowMs, entry.CeilingMs)
		}
		w.tell("the pool is full; the clocks move past its ceilings")
		w.setClocks(time.UnixMilli(nowMs))
	}
	time.Sleep(8 * time.Second)
}

// bind is what an operator does about an etcd that no running node has refilled.
func (w *world) bind() {
	w.tell("the nodes are stopped, and the stores bound")
	for _, n := range w.nodes {
		n.Stop()
	}
	require.NoError(w.t, w.nodes[0].Bind())
	w.waste.ranges += w.Headroom
	for _, n := range w.nodes {
		w.launch(n)
	}
	time.Sleep(10 * time.Second)
}

func (w *world) setClocks(now time.Time) {
	w.SetTime(now)
	for _, n := range w.nodes {
		n.Clock.Set(now)
	}
}

func (w *world) checkEveryNodeServes() {
	for _, n := range w.nodes {
		for _, s := range allSeries() {
			// More than a buffer holds, so that the stores must work too.
			err := w.witness.ask(n, n.Run, s, 500)
			if err != nil && w.Etcd == nil { // the request may have found a restore, and begun a term
				time.Sleep(time.Second)
				err = w.witness.ask(n, n.Run, s, 500)
			}
			assert.NoError(w.t, err, "%s does not serve %s", n.Name, s.name)
		}
	}
	assert.False(w.t, slices.ContainsFunc(w.nodes, func(n *sim.Node) bool { return n.Allocator.EtcdBehind() }), "a node is not in step with etcd")
}

func (w *world) stop() {
	for _, n := range w.nodes {
		n.Stop()
	}
	w.callers.Wait()
}

// checkPromises checks uniqueness and order, for each series that no limit excuses.
func (w *world) checkPromises() {
	for _, s := range allSeries() {
		limit, broken := w.limits.met[s.name], w.witness.verdict(s.name)
		if w.total.excused[limit]++; broken != nil {
			w.total.broken[limit]++
		}
		if limit == "" {
			assert.NoError(w.t, broken, s.name)
		}
	}
	if w.Etcd != nil {
		assert.NoError(w.t, w.CheckSpans(w.witness.issues))
	}
}
