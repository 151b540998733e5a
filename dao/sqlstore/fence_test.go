package sqlstore_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/node"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// counters is a database as a node uses it.
type counters struct {
	node.Database
	clusterSide
	add func(string, tag.Fields) tag.Tag
}

type clusterSide = cluster.Database

// onEachAndTheFake holds the simulation's database to the same contract as the real ones.
func onEachAndTheFake(t *testing.T, test func(*testing.T, counters)) {
	onEach(t, func(t *testing.T, d database) { test(t, counters{d.Store, d.Store, d.add}) })
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		test(t, counters{c.Database.Store(), c.Database.Store(), c.AddTag})
	})
}

func TestCopyIsWrittenWithMaxIDAsOftenAsAskedAndPeekSeesBoth(t *testing.T) {
	onEachAndTheFake(t, func(t *testing.T, d counters) {
		dated := &format.Spec{Date: "YYYY", TimeZone: "UTC", Digits: 6}
		for name, test := range map[string]struct {
			fields     tag.Fields
			period     format.Period
			forCallers bool
		}{
			"plain": {forCallers: true}, "stocked": {}, "strict": {tag.Fields{Strict: new(true)}, 0, true}, "dated": {tag.Fields{Format: dated}, 2027, true},
		} {
			added, counter := d.add(name, test.fields), segment.Counter{Tag: name, Period: test.period}
			var stored segment.Record
			for _, mark := range []int64{1, 1, 50} {
				require.NoError(t, d.Advance(t.Context(), added, func(time.Time) format.Period { return test.period }, func(row segment.Row, write segment.Write) error {
					require.Equal(t, stored, row.Copy)
					require.NoError(t, write(segment.Record{Fingerprint: "f", Mark: 999, Term: "guess"}, test.forCallers))
					stored = segment.Record{Fingerprint: "f", Mark: mark, Term: "T", Ceiling: 1 << 62, TakenFrom: 7}
					return write(stored, test.forCallers)
				}))
			}
			rows, _, err := d.Peek(t.Context(), []segment.Counter{counter, {Tag: "dated", Period: 2028}, {Tag: "unknown"}})
			require.NoError(t, err)
			assert.Equal(t, stored, rows[counter].Copy, name)
			assert.EqualValues(t, 50, rows[counter].MaxID, name)
			assert.NotContains(t, rows, segment.Counter{Tag: "unknown"})
			assert.Zero(t, rows[segment.Counter{Tag: "dated", Period: 2028}].Copy)
		}
		used, err := d.Used(t.Context(), time.Hour, 10)
		assert.ElementsMatch(t, []string{"plain", "dated"}, used, err)
	})
}

func TestClusterRecordIsReplacedOnlyAsItWasReadAndOnItsOwnServer(t *testing.T) {
	onEachAndTheFake(t, func(t *testing.T, d counters) {
		state, err := d.ReadCluster(t.Context())
		require.NoError(t, err)
		require.Zero(t, state.Record)
		record := func(term, server string) cluster.Record {
			return cluster.Record{Identity: cluster.Identity{ID: "C", Key: "K"}, EtcdPrefix: "/p", Term: term, Server: server}
		}
		one, two := record("one", state.On), record("two", state.On)
		two.EtcdPrefix, two.TermBeganMs = "", 5
		for _, step := range []struct{ old, next, want cluster.Record }{
			{cluster.Record{}, record("elsewhere", "another"), cluster.Record{}},
			{cluster.Record{}, one, one}, {cluster.Record{}, two, one}, {one, two, two}, {one, record("late", state.On), two},
		} {
			require.NoError(t, d.SwapCluster(t.Context(), step.old, step.next))
			state, err = d.ReadCluster(t.Context())
			assert.Equal(t, step.want, state.Record, err)
		}
	})
}

func TestNodesAreListedFromAnnouncementToWithdrawal(t *testing.T) {
	onEachAndTheFake(t, func(t *testing.T, d counters) {
		a, b := cluster.Node{Run: "2", Name: "a", Version: "v"}, cluster.Node{Run: "1", Name: strings.Repeat("b", 200), Version: "v"}
		for _, node := range []cluster.Node{b, a, a} {
			require.NoError(t, d.Announce(t.Context(), node))
		}
		nodes, err := d.Nodes(t.Context())
		assert.Equal(t, []cluster.Node{a, b}, nodes, err)
		require.NoError(t, d.Withdraw(t.Context(), a))
		nodes, err = d.Nodes(t.Context())
		assert.Equal(t, []cluster.Node{b}, nodes, err)
	})
}

func TestRememberRaisesACopyOfTheSameFingerprintEvenBeforeItsTagIsAdded(t *testing.T) {
	onEachAndTheFake(t, func(t *testing.T, d counters) {
		counter := segment.Counter{Tag: "later"}
		require.NoError(t, d.Remember(t.Context(), []segment.Mark{
			{Counter: counter, Fingerprint: "f", End: 50}, {Counter: counter, Fingerprint: "f", End: 70},
			{Counter: counter, Fingerprint: "f", End: 60}, {Counter: counter, Fingerprint: "g", End: 99},
		}))
		d.add("later", tag.Fields{})
		rows, _, err := d.Peek(t.Context(), []segment.Counter{counter})
		assert.Equal(t, segment.Record{Fingerprint: "f", Mark: 70}, rows[counter].Copy, err)
	})
}
