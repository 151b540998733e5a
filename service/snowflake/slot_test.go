package snowflake_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/snowflake"
)

func TestW08FiveThousandNodesShareTheSlotsWithoutOverlap(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		const nodes, atOnce = 5000, 4
		dice := sim.NewDice(8, 0)
		for range nodes / atOnce {
			// A group's clocks agree, as they must to join, and are hours from the last group's.
			c.Clock.Jump(8 * time.Minute)
			skew := dice.Between(-3*time.Hour, 3*time.Hour)
			var group [atOnce]*sim.Node
			for i := range group {
				group[i] = c.startAt(skew + dice.Between(0, sim.MaxSkew/2))
			}
			for _, n := range group {
				n.AwaitSlot()
			}
			for _, n := range group {
				c.issue(n, 2)
				n.Clock.Jump(-dice.Between(0, 6*time.Hour)) // into the spans of earlier owners
				time.Sleep(time.Millisecond)
				c.issue(n, 2)
				[]func(){n.Kill, n.Stop}[dice.Below(2)]()
			}
		}
		assert.Greater(t, len(c.Etcd.Slots.Spans(c.Pool.Last)), 10, "owners of the top slot")
	})
}

func TestSlotsAreClaimedFromTheTopDown(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		for worker := int64(1023); worker > 1020; worker-- {
			assert.Equal(t, worker, c.issue(c.StartNode(), 1).Worker)
		}
	})
}

func TestSlotPassesOnlyWhenItsLeaseIsGoneAndItsCeilingPast(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.withOneSlot()
		owner := c.StartNode()
		c.Clock.Jump(day)
		restartAt(owner, day)
		waiting := c.startAt(0)
		assert.Contains(t, c.refusal(waiting, problem.Unavailable), "each is held by a running node")
		waiting.Kill()

		owner.AwaitSlot()
		owner.Kill()
		ceilingMs := c.slotOf(owner).CeilingMs
		time.Sleep(20 * time.Second)
		successor := c.startAt(0)
		detail := c.refusal(successor, problem.Unavailable)
		assert.Contains(t, detail, snowflake.FormatMs(ceilingMs))
		assert.Contains(t, detail, "snowflake.worker_range")

		time.Sleep(50 * time.Second)
		c.issue(successor, 1)
		assert.Equal(t, ceilingMs, c.slotOf(successor).FloorMs)
	})
}

func TestCeilingCountsOnlyOnceEtcdHasAcknowledgedIt(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		n.ToEtcd.Trap(sim.OpSwap, sim.Lost, n.ToEtcd.Cut)
		time.Sleep(70 * time.Second)
		c.refusal(n, problem.Unavailable)
		n.Kill()
		n.Start()
		c.refusal(n, problem.Unavailable)
	})
}

func TestRenewalThatLosesItsSwapGivesNoCeiling(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.withOneSlot()
		n := c.StartNode()
		entry := c.slotOf(n)
		rival := snowflake.Slot{Token: "rival", Node: "rival", FloorMs: entry.CeilingMs, CeilingMs: entry.CeilingMs + day.Milliseconds()}
		// The renewal is due by the next read, and its swap finds the rival there.
		time.Sleep(time.UnixMilli(entry.CeilingMs).Add(-time.Minute).Sub(n.Clock.Now()))
		n.ToEtcd.Trap(sim.OpRead, sim.Answered, func() {
			swapped, err := c.Etcd.Registry().Swap(t.Context(), entry, rival)
			assert.True(t, swapped, err)
		})
		time.Sleep(3 * time.Second)
		require.Equal(t, 1, n.ToEtcd.Calls(sim.OpSwap))
		c.refusal(n, problem.Unavailable)
		assert.Zero(t, n.Disk.Record().CeilingMs)
	})
}

func TestLostReplyDoesNotLockANodeOutOfItsSlot(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.withOneSlot()
		n := c.StartNode()
		for range 3 {
			n.Kill()
			n.ToEtcd.Trap(sim.OpSwap, sim.Unanswered, func() { n.Kill() })
			n.Start()
		}
		n.Start()
		assert.Equal(t, snowflake.FromEtcd, n.Holder.Status().Source)
		c.issue(n, 1)
	})
}

func TestCeilingRunsAheadByUptimeWithinItsBounds(t *testing.T) {
	for _, test := range []struct{ uptime, reserve, ahead time.Duration }{
		{0, 0, time.Minute},
		{0, time.Hour, time.Hour},
		{20 * time.Minute, 0, 20 * time.Minute},
		{0, 1000 * time.Hour, snowflake.MostAhead},
	} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.Reserve = test.reserve
			n := c.StartNode()
			time.Sleep(test.uptime)
			aheadMs := c.slotOf(n).CeilingMs - n.Clock.Now().UnixMilli()
			assert.InEpsilon(t, test.ahead.Milliseconds(), aheadMs, 0.07, "%+v", test)
			assert.LessOrEqual(t, aheadMs, snowflake.MostAhead.Milliseconds())
		})
	}
}

func TestHolderThatFindsAnotherOwnerLeavesTheSlot(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		old := c.issue(n, 1)
		n.ToEtcd.Cut()
		time.Sleep(11 * time.Second)
		fast := c.startAt(time.Hour)
		fast.AwaitSlot()
		require.Equal(t, old.Worker, c.issue(fast, 1).Worker)

		n.Clock.Jump(-time.Hour)
		n.ToEtcd.Heal()
		time.Sleep(5 * time.Second)
		assert.Equal(t, old.Worker-1, c.issue(n, 1).Worker, "a lower worker ID, and yet a higher ID")
	})
}

func TestJoinerWaitsOnlyForTheHoldersToAnswer(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.StartNode()
		began := time.Now()
		c.StartNode()
		assert.Less(t, time.Since(began), 1500*time.Millisecond)
	})
}

func TestNodeThatIsNotAdmittedIssuesNothingEvenFromItsFile(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		first := c.StartNode()
		first.Kill()
		var barred atomic.Bool
		barred.Store(true)
		now := clock.New(c.Clock.Now)
		holder, err := snowflake.NewHolder(snowflake.Options{
			Generator: snowflake.NewGenerator(c.Layout, nil, now.Now), Clock: now, File: first.Disk.File(), Registry: c.Etcd.Registry(),
			Pool: c.Pool, Node: first.Name, Home: first.Name, MaxSkew: sim.MaxSkew, Log: zap.NewNop(),
			Admit: func() error { return map[bool]error{true: errors.New("another cluster")}[barred.Load()] },
		})
		require.NoError(t, err)
		require.NoError(t, holder.Start(t.Context()))
		go func() { assert.NoError(t, holder.Keep(t.Context())) }()
		for range 2 {
			_, err = holder.Generator.Next(t.Context(), "")
			assert.EqualError(t, err, "another cluster")
			assert.False(t, holder.Status().Serving)

			barred.Store(false)
			time.Sleep(time.Second)
			_, err = holder.Generator.Next(t.Context(), "")
			assert.NoError(t, err)
			barred.Store(true)
			time.Sleep(time.Second)
		}
	})
}

func TestNodeWithAnotherLayoutDoesNotStart(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		used := c.StartNode().Disk.Copy()
		other := c.Layout
		other.EpochMs++
		open := func(disk *sim.Disk) (*snowflake.Holder, error) {
			return snowflake.NewHolder(snowflake.Options{
				Generator: snowflake.NewGenerator(other, nil, c.Clock.Now), Clock: clock.New(c.Clock.Now), Admit: func() error { return nil },
				File: disk.File(), Registry: c.Etcd.Registry(), Pool: c.Pool, Log: zap.NewNop(),
			})
		}
		_, err := open(used)
		assert.Equal(t, &snowflake.LayoutMismatchError{Where: "the data directory", Stored: c.Layout, Configured: other}, err)

		holder, err := open(sim.NewDisk())
		require.NoError(t, err)
		assert.Equal(t, &snowflake.LayoutMismatchError{Where: "the cluster", Stored: c.Layout, Configured: other}, holder.Start(t.Context()))
	})
}
