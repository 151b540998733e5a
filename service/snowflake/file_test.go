package snowflake_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/snowflake"
)

func TestNothingIsIssuedAboveTheSyncedMark(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		n.ToDisk.Cut()
		for markMs := n.Disk.Record().MarkMs; n.Clock.Now().UnixMilli() <= markMs; time.Sleep(10 * time.Millisecond) {
			c.issue(n, 1)
		}
		// The callers never pause, and the holder must still find time to try the disk.
		for range 300 {
			assert.Contains(t, c.refusal(n, problem.Unavailable), "worker file cannot be written")
			time.Sleep(10 * time.Millisecond)
		}
		n.ToDisk.Heal()
		require.Eventually(t, func() bool {
			_, err := n.Snowflakes("", 1)
			return err == nil
		}, time.Second, 10*time.Millisecond)
	})
}

func TestRestartNeedsNoEtcdWhileTheFilesCeilingLasts(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Reserve = time.Hour
		n := c.StartNode()
		worker := c.issue(n, 1).Worker
		n.ToEtcd.Cut()
		for _, end := range []func(*sim.Run){(*sim.Run).Kill, (*sim.Run).Stop} {
			end(n.Run)
			n.Clock.Jump(-time.Minute)
			n.Start()
			assert.Equal(t, worker, c.issue(n, 1).Worker)
			assert.Equal(t, snowflake.FromFile, n.Holder.Status().Source)
		}
		leap(n, 2*time.Hour)
		c.refusal(n, problem.Unavailable)
	})
}

func TestCopyKeepsItsMarkButNotItsSlot(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		original := c.StartNode()
		last := c.issue(original, 1)
		copied := c.NewNode()
		copied.Disk = original.Disk.Copy()
		copied.Clock.Jump(-9 * time.Second)
		copied.ToEtcd.Cut()
		copied.Start()
		c.refusal(copied, problem.Unavailable)

		copied.ToEtcd.Heal()
		copied.AwaitSlot()
		first := c.issue(copied, 1)
		assert.NotEqual(t, last.Worker, first.Worker)
		assert.Greater(t, first.TimeMs, last.TimeMs)
	})
}

func TestOlderCopyOfTheFileCannotRenew(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		snapshot := c.NewNode()
		snapshot.Name, snapshot.Disk = n.Name, n.Disk.Copy()
		n.Kill()
		n.Start()
		snapshot.Start()
		snapshot.AwaitSlot()
		assert.Equal(t, n.Holder.Status().Slot-1, snapshot.Holder.Status().Slot)
	})
}

func TestCleanStopLowersTheCeilingToTheReserve(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Reserve = 10 * time.Second
		n := c.StartNode()
		last := c.issue(n, 1)
		n.Stop()
		seen := c.slotOf(n)
		assert.InDelta(t, last.TimeMs+10_000, seen.CeilingMs, 100)
		assert.False(t, seen.Live)
		assert.Equal(t, last.TimeMs, n.Disk.Record().MarkMs)
		assert.Contains(t, c.refusal(n, problem.Unavailable), "stopping")
	})
}

func TestCleanStopNeverLowersTheCeilingBelowTheMark(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		last := c.issue(n, 1)
		n.Clock.Jump(-time.Hour)
		n.Stop()
		assert.Equal(t, last.TimeMs, c.slotOf(n).CeilingMs)
	})
}

func TestCleanStopLowersTheCeilingInTheFileFirst(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		n.ToDisk.Cut()
		n.Stop()
		assert.Equal(t, n.Disk.Record().CeilingMs, c.slotOf(n).CeilingMs)
	})
}
