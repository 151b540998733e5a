package snowflake_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/snowflake"
)

func TestW08FiveThousandNodesShareTheSlotsWithoutOverlap(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		const nodes, atOnce = 5000, 8
		dice := sim.NewDice(8, 0)
		var running [atOnce]*sim.Node
		for i := range nodes {
			c.Clock.Jump(2 * time.Minute)
			if old := running[i%atOnce]; old != nil {
				c.issue(old, 2)
				[]func(){old.Kill, old.Stop}[dice.Below(2)]()
			}
			n := c.startAt(dice.Between(-3*time.Hour, 3*time.Hour))
			n.AwaitSlot()
			n.Clock.Jump(-dice.Between(0, 6*time.Hour)) // into the spans of earlier owners
			c.issue(n, 2)
			running[i%atOnce] = n
			time.Sleep(30 * time.Millisecond)
		}
		assert.Greater(t, len(c.Etcd.Spans(c.Pool.Last)), 10, "owners of the top slot")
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
		fast := c.startAt(day)
		assert.Contains(t, c.refusal(fast, problem.Unavailable), "each is held by a running node")
		fast.Kill()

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
		n.Clock.Jump(time.Hour)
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
		seen := c.slotOf(n)
		rival := snowflake.Slot{Token: "rival", Node: "rival", FloorMs: seen.CeilingMs, CeilingMs: seen.CeilingMs + day.Milliseconds()}
		n.ToEtcd.Trap(sim.OpRead, sim.Answered, func() {
			swapped, err := c.Etcd.Registry().Swap(t.Context(), seen, rival)
			assert.True(t, swapped, err)
		})
		n.Clock.Jump(time.Hour)
		c.refusal(n, problem.Unavailable)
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
		require.Equal(t, old.Worker, c.issue(fast, 1).Worker)

		n.Clock.Jump(-time.Hour)
		n.ToEtcd.Heal()
		time.Sleep(3 * time.Second)
		assert.Equal(t, old.Worker-1, c.issue(n, 1).Worker, "a lower worker ID, and yet a higher ID")
	})
}

func TestHoldersKeepTheirSlotsWhenEtcdIsWipedAsANodeJoins(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		holder := c.StartNode()
		before := c.slotOf(holder)
		c.Etcd.Wipe()
		assert.Equal(t, before.Number-1, c.issue(c.StartNode(), 1).Worker)

		after := c.slotOf(holder)
		assert.Equal(t, before.Token, after.Token)
		assert.GreaterOrEqual(t, after.CeilingMs, before.CeilingMs)
		assert.Equal(t, 1, holder.Logs.FilterMessageSnippet("repairing").Len())
	})
}

func TestNodeWithAnotherLayoutDoesNotStart(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		used := c.StartNode().Disk.Copy()
		other := c.Layout
		other.EpochMs++
		open := func(disk *sim.Disk) (*snowflake.Holder, error) {
			return snowflake.NewHolder(snowflake.Options{
				Generator: snowflake.NewGenerator(other, nil, c.Clock.Now), File: disk.File(), Registry: c.Etcd.Registry(), Pool: c.Pool, Log: zap.NewNop(),
			})
		}
		_, err := open(used)
		assert.Equal(t, &snowflake.LayoutMismatchError{Where: "the data directory", Stored: c.Layout, Configured: other}, err)

		holder, err := open(sim.NewDisk())
		require.NoError(t, err)
		assert.Equal(t, &snowflake.LayoutMismatchError{Where: "the cluster", Stored: c.Layout, Configured: other}, holder.Start(t.Context()))
	})
}
