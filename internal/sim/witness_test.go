package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/tag"
)

const (
	snowflakes   = "snowflakes"
	largestRange = 20
	narrowSpace  = 90_000
)

// order is among which IDs of a series a later one is larger.
type order int

const (
	nowhere order = iota
	inEachRun
	onEachNode
	everywhere
)

// series is the snowflake IDs, or a tag.
type series struct {
	name   string
	rises  order
	fields tag.Fields
}

func allSeries() []series {
	step, most, strict, daily := new(int64(15)), new(int64(largestRange)), new(true), &format.Spec{Date: "YYMMDD", TimeZone: "UTC", Digits: 8}
	return []series{
		{snowflakes, onEachNode, tag.Fields{}},
		{"plain", inEachRun, tag.Fields{Step: step, MaxStep: most}},
		{"narrow", inEachRun, tag.Fields{Step: step, MaxStep: most, MaxValue: new(int64(narrowSpace))}},
		{"strict", everywhere, tag.Fields{Step: step, Strict: strict}},
		{"daily", nowhere, tag.Fields{Step: step, MaxStep: most, Format: daily}},
		{"invoice", everywhere, tag.Fields{Step: step, Strict: strict, Format: daily}},
		{"scrambled", nowhere, tag.Fields{Step: step, MaxStep: most, Format: &format.Spec{Digits: 7, Scramble: true}}},
	}
}

// launch starts a run of n, with callers who stay as long as it does.
func (w *world) launch(n *sim.Node) {
	n.Launch()
	w.waste.ranges += heldRanges
	run, all := n.Run, allSeries()
	for _, wanted := range [][]series{all[:1], all[1:2], all, all} {
		dice := sim.NewDice(uint64(w.dice.Below(1<<30)), 2)
		w.callers.Go(func() {
			for <-run.Listening; run.Context.Err() == nil; time.Sleep(dice.Between(0, 800*time.Millisecond)) {
				// Any refusal is right while something is broken.
				_ = w.witness.ask(n, run, pick(dice, wanted...), pick(dice, 1, 1, 1, 3, 20))
			}
		})
	}
}

// witness keeps every ID that any node has returned.
type witness struct {
	ledgers map[string]*testbed.Ledger

	mu       sync.Mutex
	highest  map[scope]int64
	issues   []sim.Issue
	disorder map[string]error
}

type scope struct {
	series, node string
	run          *sim.Run
}

func newWitness() *witness {
	w := &witness{ledgers: map[string]*testbed.Ledger{}, highest: map[scope]int64{}, disorder: map[string]error{}}
	for _, s := range allSeries() {
		w.ledgers[s.name] = &testbed.Ledger{}
	}
	return w
}

// ask makes one request, and checks its IDs against those returned before it began.
func (w *witness) ask(n *sim.Node, run *sim.Run, s series, count int) error {
	among, take := scope{series: s.name}, run.Take
	switch s.rises {
	case inEachRun:
		among.run = run
	case onEachNode:
		among.node = n.Name
	}
	if s.name == snowflakes {
		take = run.Snowflakes
	}
	w.mu.Lock()
	before := w.highest[among]
	w.mu.Unlock()

	ids, err := take(s.name, count)
	if err != nil || run.Killed() {
		return err
	}
	w.ledgers[s.name].Record(n.Name, ids)

	w.mu.Lock()
	defer w.mu.Unlock()
	if s.rises != nowhere && (ids[0] <= before || !slices.IsSorted(ids)) && w.disorder[s.name] == nil {
		w.disorder[s.name] = fmt.Errorf("%s returned %v after %d", n.Name, ids, before)
	}
	w.highest[among] = max(w.highest[among], ids[count-1])
	if s.name == snowflakes {
		w.issues = append(w.issues, sim.Issue{Node: n.Name, ID: ids[0]}, sim.Issue{Node: n.Name, ID: ids[count-1]})
	}
	return nil
}

func (w *witness) latestBySlot(layout snowflake.Layout) map[int64]int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	latestMs := map[int64]int64{}
	for _, issue := range w.issues {
		parts := layout.Decode(issue.ID)
		latestMs[parts.Worker] = max(latestMs[parts.Worker], parts.TimeMs)
	}
	return latestMs
}

// verdict says how a series has broken its promises, or returns nil.
func (w *witness) verdict(name string) error {
	return errors.Join(w.ledgers[name].Check(), w.disorder[name])
}
