package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func TestStartingNodeWaitsAWhileForBothKindsThenSettlesForOne(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		n := c.StartNode()
		n.Kill()
		n.ToDatabase.Cut()
		n.Start()
		require.Error(t, n.Started.Ready())
		time.Sleep(5 * time.Second)
		assert.NoError(t, n.Started.Ready())
	})
}

func TestReadyNodeStaysReadyThroughAnOutageUntilItDrains(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		n := c.StartNode()
		require.NoError(t, n.Started.Ready())
		n.ToDatabase.Cut()
		require.NoError(t, n.Started.Ready())
		n.Started.Drain()
		assert.ErrorContains(t, n.Started.Ready(), "stopping")
	})
}

func TestSegmentsAloneAreReadyWithoutTheDatabaseOnlyWhileStocked(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.Etcd = nil
		c.AddTag("order", tag.Fields{})
		idle, stocked := c.StartNode(), c.StartNode()
		_, err := stocked.Take("order", 1)
		require.NoError(t, err)
		idle.ToDatabase.Cut()
		stocked.ToDatabase.Cut()
		time.Sleep(5 * time.Minute) // past the ceilings of their slots
		assert.Error(t, idle.Started.Ready())
		assert.NoError(t, stocked.Started.Ready())
	})
}

func TestNodeThatWaitsForItsClockIsNotReadyAndDatesNothing(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("daily", tag.Fields{Format: &format.Spec{Date: "YYMMDD", TimeZone: "UTC", Digits: 8}})
		right := c.StartNode()
		_, err := right.Take("daily", 1) // which has the next node stock it
		require.NoError(t, err)
		n := c.NewNode()
		n.Clock.Jump(72 * time.Hour)
		n.Start()
		for range 100 {
			_, err = n.Take("daily", 1)
			require.Error(t, err)
			time.Sleep(100 * time.Millisecond)
		}
		assert.ErrorContains(t, n.Started.Ready(), "clock")
		for counter := range c.Database.Peaks() {
			assert.LessOrEqual(t, counter.Period, format.Period(270302))
		}
	})
}

func TestNodeWithoutSlotsThatStartsInALeapOfTheDatabasesClockDatesNothingByIt(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.Etcd, c.TagsOnly = nil, true
		c.AddTag("plain", tag.Fields{})
		c.AddTag("invoice", tag.Fields{Strict: new(true), Format: &format.Spec{Date: "YYYY", TimeZone: "UTC", Digits: 4}})
		const year = 365 * 24 * time.Hour
		c.Database.Clock.Jump(year)
		n := c.NewNode()
		n.Start()
		_, err := n.Take("invoice", 1)
		require.ErrorContains(t, err, "max_skew")
		_, err = n.Take("plain", 1)
		require.NoError(t, err)

		c.Database.Clock.Jump(-year)
		time.Sleep(2 * time.Second)
		ids, err := n.Take("invoice", 1)
		assert.Equal(t, []int64{2027_0001}, ids, err)
	})
}
