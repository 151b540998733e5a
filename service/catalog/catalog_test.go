package catalog_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

func TestBurstOnAColdTagWithStepOneFailsNoRequest(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("cold", tag.Fields{Step: new(int64(1)), MaxStep: new(int64(1))})
		nodes := threeNodes(c)
		ids := make([]int64, 4500)
		var callers sync.WaitGroup
		for i := range ids {
			callers.Go(func() {
				if got, err := nodes[i%3].Take("cold", 1); assert.NoError(t, err) {
					ids[i] = got[0]
				}
			})
		}
		callers.Wait()
		slices.Sort(ids)
		assert.Equal(t, 4500, len(slices.Compact(ids)))
	})
}

func TestLockedTagDoesNotDelayAnother(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("locked", tag.Fields{})
		c.AddTag("free", tag.Fields{})
		holder, n := c.StartNode(), c.StartNode()
		holder.ToDatabase.Trap(sim.OpLock, sim.Answered, holder.Freeze)
		for _, asking := range []*sim.Node{holder, n} {
			go func() {
				_, err := asking.Take("locked", 1)
				assert.Error(t, err)
			}()
			time.Sleep(100 * time.Millisecond)
		}
		began := time.Now()
		next(t, n, "free")
		assert.Less(t, time.Since(began), 50*time.Millisecond)
		time.Sleep(problem.StoreWait)
	})
}

func TestRangesStayWithinMaxStepAndAHundredthOfTheSpace(t *testing.T) {
	for most, fields := range map[int64]tag.Fields{
		50:  {Step: new(int64(10)), MaxStep: new(int64(50))},
		499: {Format: &format.Spec{Digits: 5}},
	} {
		sim.Test(t, func(t *testing.T, c *sim.Cluster) {
			c.AddTag("order", fields)
			n := c.StartNode()
			var largest int64
			for range 500 {
				_, err := n.Take("order", 10)
				require.NoError(t, err)
				for _, held := range n.Catalog.Usages()[0].Held {
					largest = max(largest, held.Len())
				}
			}
			assert.Equal(t, most, largest)
		})
	}
}

func TestUnknownTagsCostFewQueriesAndNoMemory(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		n := c.StartNode()
		heap := func() int64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		const names, seconds = 50_000, 10
		before := heap()
		for i := range names {
			if _, err := n.Take(fmt.Sprintf("%0100d", i), 1); problem.From(err).Code != problem.UnknownTag {
				t.Fatal(err)
			}
			if i%(names/seconds/10) == 0 {
				time.Sleep(100 * time.Millisecond)
			}
		}
		assert.Less(t, heap()-before, int64(names*10), "bytes kept")
		assert.Less(t, n.ToDatabase.Calls(sim.OpRead), 30+5*seconds, "a burst, and then the index alone")
		assert.Empty(t, n.Catalog.Usages())
	})
}

func TestNewTagWorksAmidUnknownOnesWithinASecondAndAtOnceWhereItWasAdded(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		adder, other := c.StartNode(), c.StartNode()
		flood := func(n *sim.Node) {
			for range 500 {
				_, err := n.Take("new", 1)
				require.ErrorIs(t, err, problem.UnknownTag)
			}
		}
		flood(other)
		flood(adder)
		c.AddTag("new", tag.Fields{})
		adder.Catalog.Added("new")
		next(t, adder, "new")

		time.Sleep(900 * time.Millisecond)
		for i := range 20 {
			_, err := other.Take(fmt.Sprint("unknown", i), 1)
			require.ErrorIs(t, err, problem.UnknownTag)
		}
		next(t, other, "new")
	})
}

func TestRemovedTagStopsWithinFiveSecondsAndReturnsAboveItsOldIDs(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("order", tag.Fields{})
		admin, other := c.StartNode(), c.StartNode()
		next(t, admin, "order")
		old := next(t, other, "order")

		require.NoError(t, c.Database.Store().Remove(t.Context(), "order"))
		admin.Catalog.Removed("order")
		for _, n := range []*sim.Node{admin, other} {
			_, err := n.Take("order", 1)
			assert.ErrorIs(t, err, problem.UnknownTag)
			time.Sleep(5 * time.Second)
		}
		added := c.AddTag("order", tag.Fields{})
		assert.Greater(t, added.MaxID, old)
		assert.Equal(t, added.MaxID, next(t, other, "order"))
	})
}

func TestRaisedMaxIDDropsBufferedIDsWithinFiveSeconds(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("order", tag.Fields{})
		admin, other := c.StartNode(), c.StartNode()
		next(t, admin, "order")
		next(t, other, "order")
		change(t, c, admin, tag.Fields{MaxID: new(int64(1e6))})
		assert.GreaterOrEqual(t, next(t, admin, "order"), int64(1e6))
		time.Sleep(5 * time.Second)
		assert.GreaterOrEqual(t, next(t, other, "order"), int64(1e6))
	})
}

func TestLoweredMaxValueDropsTheBufferedIDsAboveIt(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("order", tag.Fields{})
		n := c.StartNode()
		next(t, n, "order")
		change(t, c, n, tag.Fields{MaxValue: new(int64(2))})
		assert.EqualValues(t, 2, next(t, n, "order"))
		_, err := n.Take("order", 1)
		assert.ErrorIs(t, err, problem.Exhausted)
	})
}

func TestRewoundRowOfATagInUseIsHealedWithoutARequest(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("order", tag.Fields{})
		n, backup, counter := c.StartNode(), c.Database.Backup(), segment.Counter{Tag: "order"}
		next(t, n, "order")
		before := c.Database.MaxID(counter)
		c.Database.Rewind(backup)
		time.Sleep(5 * time.Second)
		assert.GreaterOrEqual(t, c.Database.MaxID(counter), before)
	})
}

func TestRewoundRowOfAnExhaustedTagIsHealedOnce(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("seat", tag.Fields{MaxValue: new(int64(3))})
		n := c.StartNode()
		backup := c.Database.Backup()
		_, err := n.Take("seat", 3)
		require.NoError(t, err)
		time.Sleep(time.Second)
		c.Database.Rewind(backup)
		time.Sleep(time.Minute)
		assert.EqualValues(t, 4, c.Database.MaxID(segment.Counter{Tag: "seat"}))
		assert.EqualValues(t, 1, n.Allocator.Rewinds())
		_, err = n.Take("seat", 1)
		assert.ErrorIs(t, err, problem.Exhausted)
	})
}

func TestBufferIsRestockedOnceItsSpoiltRowIsMended(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("order", tag.Fields{Step: new(int64(100)), MaxStep: new(int64(100))})
		n := c.StartNode()
		next(t, n, "order")
		c.Database.SetStep("order", 0)
		_, err := n.Take("order", 49)
		require.NoError(t, err)
		time.Sleep(time.Second)
		require.EqualValues(t, 50, n.Catalog.Usages()[0].Buffered)

		c.Database.SetStep("order", 100)
		time.Sleep(5 * time.Second)
		assert.EqualValues(t, 150, n.Catalog.Usages()[0].Buffered)
	})
}

func TestStartingNodeStocksTheTagsInUseAndNoOthers(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("used", tag.Fields{})
		c.AddTag("unused", tag.Fields{})
		next(t, c.StartNode(), "used")
		n := c.StartNode()
		time.Sleep(time.Second)
		n.ToDatabase.Cut()
		next(t, n, "used")
		assert.Len(t, n.Catalog.Usages(), 1)
	})
}

func TestOnlyPlainTagsLeaseRangesAndNoMoreThanMaxStep(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("plain", tag.Fields{MaxStep: new(int64(300))})
		c.AddTag("strict", tag.Fields{Strict: new(true)})
		n := c.StartNode()
		leased, err := n.Catalog.Lease(t.Context(), "plain", 5000)
		require.NoError(t, err)
		assert.EqualValues(t, 300, leased.Len())
		_, err = n.Catalog.Lease(t.Context(), "strict", 10)
		assert.ErrorIs(t, err, problem.Conflict)
	})
}
