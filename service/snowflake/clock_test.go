package snowflake_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
)

func TestW06ClockBackCostsNoErrorAndNoSleep(t *testing.T) {
	for _, step := range []time.Duration{time.Millisecond, 5 * time.Second, day} {
		for _, crash := range []bool{false, true} {
			for _, standalone := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s,crash=%t,standalone=%t", step, crash, standalone), func(t *testing.T) {
					inCluster(t, func(t *testing.T, c *cluster) {
						if standalone {
							c.Etcd = nil
						}
						n := c.StartNode()
						issueWithoutWaiting := func() {
							for range 100 {
								time.Sleep(70 * time.Millisecond)
								began := time.Now()
								c.issue(n, 100)
								require.Zero(t, time.Since(began))
							}
						}
						issueWithoutWaiting()
						n.Clock.Jump(-step)
						if crash {
							n.Kill()
							n.Start()
						}
						c.issue(n, 1)
						issueWithoutWaiting()
					})
				})
			}
		}
	}
}

func TestW07ClockAYearAheadAndBackThenANewOwner(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.withOneSlot()
		n := c.StartNode()
		var last int64
		for _, step := range []time.Duration{year, -year} {
			time.Sleep(time.Second)
			n.Clock.Jump(step)
			last = c.issue(n, 5000).TimeMs
		}
		time.Sleep(time.Second)
		assert.EqualValues(t, 2, n.Holder.Status().ClockSteps)
		assert.Equal(t, 2, n.Logs.FilterMessage("clock stepped").Len())
		assert.InDelta(t, year.Milliseconds(), n.Holder.Status().AheadMs, 5000)
		n.Stop()

		successor := c.startAt(0)
		assert.Contains(t, c.refusal(successor, problem.Unavailable), "2028-02-29", "the slot is taken until the year is over")
		successor.Clock.Jump(year + time.Second)
		successor.AwaitSlot()
		successor.Clock.Jump(-year)
		assert.Greater(t, c.issue(successor, 1).TimeMs, last)
	})
}

func TestW07FastNodeClaimsCrashesAndRestartsWithItsClockPutRight(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.withOneSlot()
		cutOff := c.StartNode()
		ceilingMs := c.slotOf(cutOff).CeilingMs
		cutOff.ToEtcd.Cut()
		time.Sleep(11 * time.Second)

		// It dies before its file has a floor or a mark, so only etcd knows the floor.
		fast := c.NewNode()
		fast.Clock.Jump(time.Hour)
		fast.ToEtcd.Trap(sim.OpClaim, sim.Answered, func() { fast.Kill() })
		fast.Start()
		require.Equal(t, fast.Name, c.slotOf(fast).Node)
		fast.Clock.Jump(-time.Hour)
		fast.Start()

		assert.LessOrEqual(t, c.issue(cutOff, 5000).TimeMs, ceilingMs)
		assert.Equal(t, ceilingMs+1, c.issue(fast, 1).TimeMs)
	})
}

func TestW09EtcdDownPastTheCeilingRefusesThenRecovers(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		before := c.slotOf(n)
		n.ToEtcd.Cut()
		for ; n.Clock.Now().UnixMilli() <= before.CeilingMs; time.Sleep(100 * time.Millisecond) {
			c.issue(n, 1)
		}
		for range 100 {
			assert.Contains(t, c.refusal(n, problem.Unavailable), "does not answer")
			time.Sleep(time.Second)
		}
		assert.False(t, n.Holder.Status().Serving)

		n.ToEtcd.Heal()
		time.Sleep(2100 * time.Millisecond)
		assert.Equal(t, before.Number, c.issue(n, 1).Worker)
	})
}

func TestW15LayoutEndsWithAWarningAndThenExhausted(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		end := time.UnixMilli(c.Layout.LastMs())
		c.Clock.Set(end.Add(-year - 20*time.Second))
		n := c.StartNode()
		warnings := func() int { return n.Logs.FilterMessageSnippet("runs out within a year").Len() }
		assert.Zero(t, warnings())
		time.Sleep(time.Minute)
		assert.Equal(t, 1, warnings())

		n.Clock.Set(end.Add(-time.Second))
		c.issue(n, 1)
		n.Clock.Set(end)
		assert.Equal(t, c.Layout.LastMs(), c.issue(n, 1).TimeMs)
		_, err := c.try(n, 1<<c.Layout.SequenceBits)
		assert.ErrorIs(t, err, problem.Exhausted, "there is no tick left to borrow")

		for _, step := range []time.Duration{time.Millisecond, time.Hour, 100 * year} {
			n.Clock.Jump(step)
			assert.Contains(t, c.refusal(n, problem.Exhausted), "ran out at 2080-07-10")
			n.Kill()
			n.Start()
			c.refusal(n, problem.Exhausted)
		}
	})
}

func TestClockBeforeTheEpochIsRefused(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Etcd = nil
		n := c.startAt(-30 * year)
		assert.Contains(t, c.refusal(n, problem.Unavailable), "before the layout's epoch")
		n.Clock.Jump(30 * year)
		c.issue(n, 1)
	})
}
