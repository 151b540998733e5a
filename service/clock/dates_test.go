package clock_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

const today = 270301

// addDatedTags adds a buffered and a strict tag, each named for its kind.
func addDatedTags(c *sim.Cluster) {
	for name, strict := range map[string]bool{"buffered": false, "strict": true} {
		c.AddTag(name, tag.Fields{Step: new(int64(10)), Strict: &strict, Format: &format.Spec{Date: "YYMMDD", TimeZone: "UTC", Digits: 8}})
	}
}

func requireToday(t *testing.T, c *sim.Cluster, n *sim.Node) {
	t.Helper()
	for _, name := range []string{"buffered", "strict"} {
		ids, err := n.Take(name, 15)
		require.NoError(t, err)
		require.EqualValues(t, today, ids[14]/100_000_000, name)
	}
	for counter, record := range c.Database.Peaks() {
		require.LessOrEqual(t, counter.Period, format.Period(today+1))
		if counter.Period > today { // it has its ceiling, and no range
			require.EqualValues(t, 1, record.Mark, counter.Tag)
		}
	}
}

func TestD13LeapLeavesNoTraceInADateOrAPeriod(t *testing.T) {
	for _, which := range []string{"the node's", "the database's", "a standalone node's"} {
		t.Run(which, func(t *testing.T) {
			sim.Test(t, func(t *testing.T, c *sim.Cluster) {
				if which == "a standalone node's" {
					c.Etcd, c.Standalone = nil, true
				}
				addDatedTags(c)
				n := c.StartNode()
				requireToday(t, c, n)
				for _, step := range []time.Duration{year, -year} {
					if which != "the database's" {
						n.Clock.Jump(step)
					}
					if which != "the node's" {
						c.Database.Clock.Jump(step)
					}
					for range 50 {
						time.Sleep(time.Second)
						requireToday(t, c, n)
					}
				}
			})
		})
	}
}

func TestD13NodeThatJoinsADayAheadIsNotReadyAndDatesNothing(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		addDatedTags(c)
		running, joiner := c.StartNode(), c.NewNode()
		requireToday(t, c, running)
		joiner.Clock.Jump(24 * time.Hour)
		joiner.Start()
		time.Sleep(time.Minute)
		assert.ErrorContains(t, joiner.Started.Ready(), "24h0m0s ahead")
		_, err := joiner.Take("buffered", 1)
		assert.ErrorContains(t, err, "24h0m0s ahead")
		requireToday(t, c, running)

		joiner.Clock.Jump(-24 * time.Hour)
		time.Sleep(5 * time.Second)
		assert.NoError(t, joiner.Started.Ready())
		requireToday(t, c, joiner)
	})
}
