package segment_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

func eachKind(t *testing.T, test func(*testing.T, *cluster)) {
	for _, fields := range []tag.Fields{{}, {Strict: new(true)}, {Format: daily()}, {Strict: new(true), Format: daily()}} {
		withoutEtcd(t, func(t *testing.T, c *cluster) {
			c.use("other", fields)
			test(t, c)
		})
	}
}

func TestRunningNodesPutBackWhatAFailoverLostBeforeAnyoneFetches(t *testing.T) {
	eachKind(t, func(t *testing.T, c *cluster) {
		busy, restarted, idle := c.StartNode(), c.StartNode(), c.StartNode()
		backup := c.Database.Backup()
		c.take(busy)
		for range 150 { // more than the headroom
			c.take(restarted)
		}
		restarted.Kill()
		restarted.Start()
		c.Database.FailOver(backup)
		_, err := c.try(idle)
		assert.ErrorContains(t, err, "begun a new term")
		c.takeSoon(idle)
	})
}

func TestNewTermWaitsForARunningNodeWithMoreToPutBackThanThreeSecondsAllow(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		busy, idle := c.StartNode(), c.StartNode()
		orders := make([]segment.Order, 200)
		for i := range orders {
			c.use(fmt.Sprint("tag-", i), tag.Fields{})
			orders[i] = c.order()
		}
		backup := c.Database.Backup()
		for _, order := range orders {
			_, err := busy.Allocator.Take(t.Context(), order)
			require.NoError(t, err)
		}
		busy.ToDatabase.Delay(100 * time.Millisecond)
		c.Database.FailOver(backup)
		began := time.Now()
		for _, order := range orders {
			grant, err := idle.Allocator.Take(t.Context(), order)
			for ; err != nil && time.Since(began) < time.Minute; grant, err = idle.Allocator.Take(t.Context(), order) {
				time.Sleep(10 * time.Millisecond)
			}
			require.Greater(t, grant.Start, int64(rangeSize), err)
		}
	})
}

func TestNodeThatCannotPutBackItsMarksDoesNotHoldANewTermUpForGood(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		stuck, other := c.StartNode(), c.StartNode()
		backup := c.Database.Backup()
		c.take(stuck)
		stuck.ToDatabase.Fail(sim.OpLock, sim.Refused)
		stuck.ToDatabase.Delay(250 * time.Millisecond)
		c.Database.FailOver(backup)
		time.Sleep(15 * time.Second)
		c.use("other", tag.Fields{})
		c.take(other)
	})
}

func TestFailoverSkipsWhatADeadOrCutOffNodeTookWithinTheHeadroom(t *testing.T) {
	eachKind(t, func(t *testing.T, c *cluster) {
		away, other := c.StartNode(), c.StartNode()
		c.take(away)
		away.KeepOn(c.Database.Promote(c.Database.Backup()))
		c.takeSoon(other)
		for range 100 {
			c.take(away)
		}
	})
}

func TestMaxIDSetBackByHandIsHealedFromTheCopy(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		first := c.StartNode()
		last := c.take(first)
		first.Kill()
		c.Database.SetMaxID("order", 1)
		n := c.StartNode()
		assert.Equal(t, last.End, c.take(n).Start)
		assert.EqualValues(t, 1, n.Allocator.Rewinds())
	})
}

func TestNodeThatFindsARowBelowItsMarkMakesEveryNodeLook(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		a, b := c.StartNode(), c.StartNode()
		time.Sleep(time.Second)
		backup := c.Database.Backup()
		c.take(a)
		c.take(b)
		c.Database.Rewind(backup)
		c.takeSoon(a)
		assert.NotEqual(t, backup.Term(), c.Database.Backup().Term())
	})
}

func TestRangeIsServedOnlyOnceTheNodesOwnMarkIsStored(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		assert.Equal(t, c.take(n).End, n.Disk.Mark(c.counter).End)
		n.ToDisk.Cut()
		_, err := c.try(n)
		assert.Error(t, err)
	})
}

func TestStandaloneNodeContinuesAboveItsMarkAtOnce(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		c.Standalone = true
		n := c.StartNode()
		backup, before := c.Database.Backup(), c.take(n)
		n.Kill()
		c.Database.FailOver(backup)
		n.Start()
		require.Equal(t, before.End, c.take(n).Start)
		assert.EqualValues(t, 1, n.Allocator.Rewinds())
		assert.Zero(t, n.ToDatabase.Calls(sim.OpFound))
	})
}

func TestSecondFailoverSkipsATakeOverThatItLoses(t *testing.T) {
	eachKind(t, func(t *testing.T, c *cluster) {
		lost, other := c.StartNode(), c.StartNode()
		c.take(lost)
		c.Database.FailOver(c.Database.Backup())
		time.Sleep(time.Minute)
		backup := c.Database.Backup()
		for range 100 {
			c.take(lost)
		}
		lost.Kill()
		c.Database.FailOver(backup)
		c.takeSoon(other)
	})
}

func TestTagThatAFailoverLostContinuesAboveARunningNodesMarkWhenAddedAgain(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		a, b := c.StartNode(), c.StartNode()
		backup := c.Database.Backup()
		c.use("new", tag.Fields{})
		before := c.take(a)
		c.Database.FailOver(backup)
		time.Sleep(3 * time.Second)
		c.use("new", tag.Fields{})
		assert.Equal(t, before.End, c.takeSoon(b).Start)
	})
}

func TestWhatOnlyEtcdKnewIsCarriedToTheDatabase(t *testing.T) {
	for _, fields := range []tag.Fields{{}, {Strict: new(true)}, {Format: daily()}} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.use("other", fields)
			lost := c.StartNode()
			backup := c.Database.Backup()
			c.take(lost)
			if !c.tag.Strict {
				cutFromEtcd(lost)
				c.take(lost)
			}
			lost.Kill()
			c.Database.FailOver(backup)
			time.Sleep(time.Minute)

			etcd := c.Etcd.Client()
			state, err := etcd.ReadCluster(t.Context())
			require.NoError(t, err)
			etcd.Join(state.EtcdRecord)
			require.NoError(t, segment.Carry(t.Context(), etcd, c.Database.Store()))
			c.Etcd = nil
			n := c.NewNode()
			require.NoError(t, n.Bind())
			n.Start()
			c.takeSoon(n)
		})
	}
}

func TestTermsThatEndBeforeTheyHaveSettledCostNothing(t *testing.T) {
	withoutEtcd(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		before := c.take(n)
		for range 50 {
			c.Database.FailOver(c.Database.Backup())
			time.Sleep(1500 * time.Millisecond)
		}
		assert.Equal(t, before.End+headroom, c.takeSoon(n).Start)
	})
}
