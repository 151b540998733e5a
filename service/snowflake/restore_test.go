package snowflake_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/snowflake"
)

// handOver returns a backup in which the top slot has an owner who has since
// stopped, and the node that holds it now.
func (c *cluster) handOver() (backup sim.SlotBackup, former, holder *sim.Node) {
	former = c.StartNode()
	c.issue(former, 1)
	backup = c.Etcd.Slots.Backup()
	former.Stop()
	time.Sleep(time.Second)
	holder = c.StartNode()
	require.Equal(c.t, c.Pool.Last, c.issue(holder, 1).Worker)
	return backup, former, holder
}

// requireApart takes IDs from the nodes for a while, and expects that no two of
// them ever serve as one worker.
func (c *cluster) requireApart(nodes ...*sim.Node) {
	c.t.Helper()
	users := map[int64]string{}
	for range 1000 {
		for _, n := range nodes {
			if status := n.Holder.Status(); status.Serving {
				worker := c.issue(n, 1).Worker
				require.Contains(c.t, []string{"", n.Name}, users[worker], "worker %d", worker)
				users[worker] = n.Name
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	require.Len(c.t, users, len(nodes))
}

func TestD08HoldersKeepTheirSlotsThroughARestore(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		backup, _, holder := c.handOver()
		unrecorded := c.StartNode()
		before := []snowflake.Entry{c.slotOf(holder), c.slotOf(unrecorded)}
		c.Etcd.Slots.Restore(backup)

		c.requireApart(holder, unrecorded, c.startAt(0))
		for i, n := range []*sim.Node{holder, unrecorded} {
			after := c.slotOf(n)
			assert.Equal(t, before[i].Number, after.Number)
			assert.Equal(t, before[i].Token, after.Token)
			assert.GreaterOrEqual(t, after.CeilingMs, before[i].CeilingMs)
			assert.Equal(t, 1, n.Logs.FilterMessageSnippet("repairing").Len())
		}
	})
}

func TestJoinerWithNoMemoryWaitsForASlowHolderAfterARestoreOrAWipe(t *testing.T) {
	for _, wiped := range []bool{false, true} {
		inCluster(t, func(_ *testing.T, c *cluster) {
			early := c.StartNode()
			backup := c.Etcd.Slots.Backup()
			late := c.StartNode()
			if wiped {
				backup = sim.SlotBackup{}
			}
			late.ToEtcd.Cut()
			time.AfterFunc(time.Second, late.ToEtcd.Heal)
			c.Etcd.Slots.Restore(backup)
			c.requireApart(early, late, c.startAt(0))
		})
	}
}

func TestFormerOwnerWhoStartsOnARestoredRecordDoesNotUseIt(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		backup, former, holder := c.handOver()
		holder.ToEtcd.Cut()
		time.AfterFunc(time.Second, holder.ToEtcd.Heal)
		c.Etcd.Slots.Restore(backup)
		former.Start()

		c.requireApart(holder, former)
		assert.Equal(t, c.Pool.Last, c.issue(holder, 1).Worker)
	})
}

func TestFormerHolderLeavesASlotThatWasClaimedAfterAWipe(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Reserve = time.Hour
		former := c.StartNode()
		for range 20 { // each start raises its generation
			restartAt(former, 0)
		}
		former.Stop()
		c.Etcd.Wipe()
		require.NoError(t, former.Bind())
		time.Sleep(10 * time.Second)
		newcomer := c.StartNode()
		require.Equal(t, former.Disk.Record().Slot, c.issue(newcomer, 1).Worker)

		former.Start()
		c.requireApart(newcomer, former)
		assert.Equal(t, c.Pool.Last, c.issue(newcomer, 1).Worker)
	})
}

func TestRecordWithoutAGenerationIsJudgedByItsTimestamps(t *testing.T) {
	for name, test := range map[string]struct {
		overlapMs int64
		kept      bool
	}{"from before": {0, true}, "perhaps newer": {1, false}} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, func(t *testing.T, c *cluster) {
				_, _, holder := c.handOver()
				c.issues = nil // the record below was never a real owner's
				c.Etcd.Slots.Restore(c.Etcd.Slots.Backup())
				entry := c.slotOf(holder)
				swapped, err := c.Etcd.Registry().Swap(t.Context(), entry, snowflake.Slot{Token: "old", CeilingMs: entry.FloorMs + test.overlapMs})
				require.True(t, swapped, err)
				time.Sleep(2 * time.Second)
				assert.Equal(t, test.kept, holder.Logs.FilterMessageSnippet("another owner").Len() == 0)
			})
		})
	}
}

func TestCarriedSlotsStayTakenInTheNewRegistry(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Reserve = time.Hour
		stopped := c.StartNode()
		stopped.Stop()
		old := c.Etcd.Slots
		c.Etcd.Slots = sim.NewSlots(snowflake.FromDatabase)
		require.NoError(t, snowflake.Carry(t.Context(), old.Registry(), c.Etcd.Registry()))

		assert.Equal(t, c.Pool.Last-1, c.issue(c.StartNode(), 1).Worker)
		stopped.Start()
		assert.Equal(t, c.Pool.Last, c.issue(stopped, 1).Worker)
		assert.Equal(t, snowflake.FromDatabase, stopped.Holder.Status().Source)
	})
}

func TestStartingNodeLeavesItsSlotToAnEarlierOwnerWhoHasTakenItBack(t *testing.T) {
	for _, wiped := range []bool{false, true} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.Reserve = 30 * time.Second
			earlier := c.StartNode()
			earlier.Stop()
			snapshot := c.Etcd.Snapshot()
			time.Sleep(time.Minute)
			later := c.StartNode()
			require.Equal(t, earlier.Disk.Record().Slot, later.Disk.Record().Slot)
			later.Stop()
			if c.Etcd.Restore(snapshot); wiped {
				c.Etcd.Wipe()
				require.NoError(t, earlier.Bind())
			}
			earlier.Start()
			earlier.AwaitSlot()
			time.Sleep(10100 * time.Millisecond)

			later.Start()
			c.requireApart(earlier, later)
			assert.Equal(t, c.Pool.Last, c.issue(earlier, 1).Worker)
		})
	}
}

func TestN04SlotOfAHolderThatAFailoverLeavesBehindIsKeptForAsLongAsItsCeilingCanBe(t *testing.T) {
	for name, leave := range map[string]func(*sim.Node, *sim.Server){
		"cut off, with a renewal lost": func(n *sim.Node, _ *sim.Server) { n.ToDatabase.Cut() },
		"on the former primary":        (*sim.Node).KeepOn,
	} {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, func(t *testing.T, c *sim.Cluster) {
				c.Etcd, c.Pool = nil, snowflake.Pool{First: 7, Last: 7}
				holder := c.StartNode()
				backup, known := c.Database.Backup(), holder.Holder.Status().CeilingMs
				time.Sleep(50 * time.Second)
				require.Greater(t, holder.Holder.Status().CeilingMs, known+30_000)
				leave(holder, c.Database.Promote(backup))
				joiner := c.NewNode()
				joiner.Start()

				time.Sleep(time.UnixMilli(known).Sub(c.Clock.Now()) + 15*time.Second)
				_, err := holder.Snowflakes("", 1)
				require.NoError(t, err)
				_, err = joiner.Snowflakes("", 1)
				assert.ErrorContains(t, err, "the first frees at 2027-03-04T12:00")
			})
		})
	}
}
