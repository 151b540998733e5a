package snowflake_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/snowflake"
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

func TestW07ClockAYearAheadForMinutesAndBackThenANewOwner(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.withOneSlot()
		n := c.StartNode()
		var last int64
		for _, step := range []time.Duration{year, -year} {
			leap(n, step)
			last = c.issue(n, 5000).TimeMs
		}
		assert.EqualValues(t, 2, n.Holder.Status().ClockSteps)
		assert.Equal(t, 2, n.Logs.FilterMessage("clock stepped").Len())
		assert.InDelta(t, year.Milliseconds(), n.Holder.Status().AheadMs, 70_000)
		n.Stop()

		successor := c.startAt(0)
		assert.Contains(t, c.refusal(successor, problem.Unavailable), "2028-02-29", "the slot is taken until the year is over")
		leap(successor, year+time.Minute)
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
		fast := c.startAt(time.Hour)
		fast.ToEtcd.Trap(sim.OpClaim, sim.Answered, func() { fast.Kill() })
		time.Sleep(5 * time.Second)
		require.Equal(t, fast.Name, c.slotOf(fast).Node)
		restartAt(fast, -time.Hour)
		fast.AwaitSlot()

		assert.LessOrEqual(t, c.issue(cutOff, 5000).TimeMs, ceilingMs)
		assert.Equal(t, ceilingMs+1, c.issue(fast, 1).TimeMs)
	})
}

// requireNoTrace expects that nothing of n's is further ahead than it would be anyway.
func (c *cluster) requireNoTrace(n *sim.Node) {
	c.t.Helper()
	nowMs := c.Clock.Now().UnixMilli()
	require.InDelta(c.t, nowMs, c.issue(n, 1).TimeMs, 10, "the ID")
	require.InDelta(c.t, nowMs, n.Disk.Record().MarkMs, 6000, "the time mark")
	if c.Etcd != nil {
		require.InDelta(c.t, nowMs, c.slotOf(n).CeilingMs, 30*60_000, "the ceiling")
	}
}

func TestD13LeapThatIsTakenBackLeavesNoTrace(t *testing.T) {
	for _, test := range []struct {
		name       string
		standalone bool
		others     int
		lasts      time.Duration
	}{
		{"standalone", true, 0, 55 * time.Second},
		{"alone in its cluster", false, 0, 55 * time.Second},
		{"beside one other", false, 1, 10 * time.Minute},
		{"beside two others", false, 2, 10 * time.Minute},
	} {
		t.Run(test.name, func(t *testing.T) {
			inCluster(t, func(_ *testing.T, c *cluster) {
				if test.standalone {
					c.Etcd = nil
				}
				n := c.StartNode()
				for range test.others {
					c.StartNode()
				}
				for _, step := range []time.Duration{year, -year} {
					n.Clock.Jump(step)
					for began := time.Now(); time.Since(began) < test.lasts; time.Sleep(test.lasts / 50) {
						c.requireNoTrace(n)
					}
				}
			})
		})
	}
}

func TestD13LeapIsFollowedOnceTheClusterAgrees(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		nodes := []*sim.Node{c.StartNode(), c.StartNode(), c.StartNode()}
		nodes[0].Clock.Jump(time.Hour)
		nodes[1].Clock.Jump(time.Hour)
		time.Sleep(3 * time.Second)
		for _, n := range nodes {
			assert.InDelta(t, n.Clock.Now().UnixMilli(), c.issue(n, 1).TimeMs, 1000, "a running node never stops for skew")
		}
	})
}

func TestD13JoinerWithAWrongClockWaitsAndSaysByHowMuch(t *testing.T) {
	for skew, says := range map[time.Duration]string{day: "24h0m0s ahead of", -day: "24h0m0s behind", 12 * time.Second: "12s ahead of"} {
		inCluster(t, func(t *testing.T, c *cluster) {
			running, joiner := c.StartNode(), c.startAt(skew)
			time.Sleep(5 * time.Minute)
			assert.Contains(t, c.refusal(joiner, problem.Unavailable), says)
			assert.ErrorIs(t, joiner.Holder.Status().Err, snowflake.ErrSkewed)
			assert.Zero(t, joiner.Disk.Record().MarkMs)
			c.requireNoTrace(running)

			joiner.Clock.Jump(-skew)
			joiner.AwaitSlot()
			c.requireNoTrace(joiner)
		})
	}
}

func TestD13WaitingNodesOutvoteAFirstNodeWithAWrongClock(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		wrong := c.startAt(-day)
		wrong.AwaitSlot()
		first := c.startAt(0)
		time.Sleep(time.Minute)
		c.refusal(first, problem.Unavailable)
		c.requireNoTrace(c.StartNode())
		first.AwaitSlot()
		c.issue(wrong, 1)
	})
}

func TestD13NodeThatRestartsADayAheadWaits(t *testing.T) {
	for _, cutOff := range []bool{false, true} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.StartNode()
			n := c.StartNode()
			worker := c.issue(n, 1).Worker
			if cutOff {
				n.ToEtcd.Cut()
			}
			restartAt(n, day)
			time.Sleep(5 * time.Second)
			n.ToEtcd.Heal()
			time.Sleep(time.Minute)
			assert.Contains(t, c.refusal(n, problem.Unavailable), "24h0m0s ahead")

			n.Clock.Jump(-day)
			n.AwaitSlot()
			c.requireNoTrace(n)
			assert.Equal(t, worker, c.issue(n, 1).Worker)
		})
	}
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

		leap(n, year-10*time.Minute)
		c.issue(n, 1)
		time.Sleep(end.Sub(n.Clock.Now()))
		assert.Equal(t, c.Layout.LastMs(), c.issue(n, 1).TimeMs)
		_, err := c.try(n, 1<<c.Layout.SequenceBits)
		assert.ErrorIs(t, err, problem.Exhausted, "there is no tick left to borrow")

		for _, step := range []time.Duration{time.Millisecond, time.Hour, 100 * year} {
			leap(n, step)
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
		leap(n, 30*year)
		c.issue(n, 1)
	})
}
