package snowflake_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/snowflake"
)

func TestW14LowTrafficSpreadsEvenlyOverShards(t *testing.T) {
	for _, test := range []struct {
		name     string
		together int
		ahead    time.Duration
	}{{"singly", 1, 0}, {"in pairs", 2, 0}, {"F10 in pairs, ahead of the clock", 2, day}} {
		t.Run(test.name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *cluster) {
				c.Etcd = nil
				n := c.StartNode()
				restartAt(n, -test.ahead)
				var ids []int64 // of one of the two keys
				for len(ids) < 20_480 {
					time.Sleep(20 * time.Millisecond)
					ids = append(ids, 0)
					for range test.together {
						id, err := n.Generator.Next(t.Context(), "")
						require.NoError(t, err)
						ids[len(ids)-1] = id
					}
				}
				for _, shards := range []int64{2, 16, 1024} {
					counts := make([]float64, shards)
					for _, id := range ids {
						counts[id%shards]++
					}
					even := float64(len(ids)) / float64(shards)
					assert.Less(t, slices.Max(counts), even+8*math.Sqrt(even), "the fullest of %d shards", shards)
					assert.Positive(t, slices.Min(counts), "the emptiest of %d shards", shards)
				}
			})
		})
	}
}

func TestClockCatchesUpWithTimestampsThatAreAheadUnderSteadyUse(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Etcd = nil
		n := c.StartNode()
		restartAt(n, 0)
		require.Greater(t, n.Holder.Status().AheadMs, int64(3000))
		for range 8000 {
			time.Sleep(time.Millisecond)
			c.issue(n, 1)
		}
		assert.Zero(t, n.Holder.Status().AheadMs)
	})
}

func TestFullSequenceBorrowsButDoesNotOutrunTheMonotonicClock(t *testing.T) {
	const boundMs = 52
	for _, step := range []time.Duration{0, -time.Hour} {
		t.Run(fmt.Sprint("clock moved by ", step), func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *cluster) {
				c.Layout.SequenceBits = 2
				n := c.StartNode()
				c.issue(n, 1)
				n.Clock.Jump(step)
				time.Sleep(time.Minute) // idle time must not be saved up

				began, first := time.Now(), c.issue(n, 1)
				assert.GreaterOrEqual(t, c.issue(n, 40).TimeMs, first.TimeMs+10)
				assert.Zero(t, time.Since(began), "a short burst does not wait")

				var last snowflake.Parts
				for range 2000 {
					last = c.issue(n, 20)
					require.LessOrEqual(t, last.TimeMs-first.TimeMs, time.Since(began).Milliseconds()+boundMs)
				}
				assert.GreaterOrEqual(t, last.TimeMs-first.TimeMs, time.Since(began).Milliseconds(), "and no tick goes unused")
			})
		})
	}
}

func TestBorrowedTickStartsAtZeroAndAClockTickInTheLowerHalf(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Layout.SequenceBits = 6
		n := c.StartNode()
		for range 200 {
			time.Sleep(5 * time.Millisecond)
			first := c.issue(n, 1)
			require.Less(t, first.Sequence, int64(32))
			borrowed := c.issue(n, int(64-first.Sequence))
			require.Equal(t, snowflake.Parts{TimeMs: first.TimeMs + 1, Worker: first.Worker}, borrowed)
		}
	})
}

func TestConcurrentCallersGetDistinctRisingIDs(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Layout.SequenceBits = 7
		n := c.StartNode()
		got := make([][]int64, 8)
		var callers sync.WaitGroup
		for i := range got {
			callers.Go(func() {
				for range 2000 {
					ids, err := n.Snowflakes("", 1+i%2*9)
					assert.NoError(t, err)
					got[i] = append(got[i], ids...)
				}
				assert.True(t, slices.IsSorted(got[i]))
			})
		}
		callers.Wait()
		all := slices.Concat(got...)
		slices.Sort(all)
		assert.Equal(t, 4*2000*11, len(slices.Compact(all)))
	})
}

func TestBusinessKeysCarryTheirCodeAndRiseEach(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Layout.BusinessBits, c.Layout.SequenceBits = 4, 3
		c.Reserve = time.Hour
		c.Business = map[string]int64{"order": 1, "purchase": 1, "refund": 15, "other": 0}
		n := c.StartNode()
		lastByCode := map[int64]int64{}
		for round := range 30 {
			if round%10 == 9 {
				n.Stop()
				n.Clock.Jump(-time.Second)
				n.Start()
			}
			for key, code := range c.Business {
				ids, err := n.Snowflakes(key, 1+5*int(code))
				require.NoError(t, err)
				for _, id := range ids {
					require.Equal(t, code, c.Layout.Decode(id).Business)
					require.Greater(t, id, lastByCode[code], "keys with one code share a sequence")
					lastByCode[code] = id
				}
			}
		}
		_, err := n.Snowflakes("Order", 1)
		assert.ErrorIs(t, err, problem.UnknownTag)
		assert.ErrorContains(t, err, "snowflake.business")
	})
}

func TestNextAndTakeDoNotAllocate(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		g, ctx, dst := c.StartNode().Generator, t.Context(), make([]buffer.Range, 0, 2)
		var nextErr, takeErr error
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			_, nextErr = g.Next(ctx, "any key")
			_, takeErr = g.Take(ctx, "any key", 1000, dst)
		}))
		assert.NoError(t, nextErr)
		assert.NoError(t, takeErr)
	})
}
