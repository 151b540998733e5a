package segment_test

import (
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

func TestRangeIsInBothFencesBeforeItIsServed(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		want := segment.Mark{Counter: c.counter, Kind: c.tag.Fingerprint(), End: c.take(n).End}
		assert.Equal(t, want, c.Etcd.Mark(c.counter))
		assert.Equal(t, want, n.Disk.Mark(c.counter))

		n.ToEtcd.Trap(sim.OpMove, sim.Lost, nil)
		assert.Equal(t, c.take(n).End, c.Etcd.Mark(c.counter).End)

		n.ToDisk.Cut()
		_, err := c.try(n)
		assert.ErrorIs(t, err, problem.Unavailable)
	})
}

func TestLocalFenceHealsARewindAndCountsIt(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Etcd = nil
		n, backup := c.StartNode(), c.Database.Backup()
		before := c.take(n)
		c.Database.Rewind(backup)
		after := c.take(n)
		assert.Equal(t, before.End, after.Start)
		assert.Equal(t, after.End, c.Database.MaxID(c.counter))
		assert.EqualValues(t, 1, n.Allocator.Rewinds())
		assert.Equal(t, 1, n.Logs.FilterMessageSnippet("rewind").Len())
	})
}

func TestSharedFenceHealsARewindForANodeThatNeverSawTheRange(t *testing.T) {
	for _, fields := range []tag.Fields{{}, {Strict: new(true)}} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.tag = c.AddTag("other", fields)
			a, b, backup := c.StartNode(), c.StartNode(), c.Database.Backup()
			time.Sleep(time.Second)
			before := c.take(a)
			c.Database.Rewind(backup)
			locks := b.ToDatabase.Calls(sim.OpLock)
			assert.Equal(t, before.End, c.take(b).Start)
			assert.Equal(t, locks+1, b.ToDatabase.Calls(sim.OpLock), "the retry keeps the row lock")
		})
	}
}

func TestRacingNodesNeitherStarveNorCountRewinds(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		var racers sync.WaitGroup
		for _, n := range []*sim.Node{c.StartNode(), c.StartNode(), c.StartNode(), c.StartNode()} {
			racers.Go(func() {
				for range 200 {
					_, err := n.Allocator.Take(t.Context(), c.order())
					assert.NoError(t, err)
				}
				assert.Zero(t, n.Allocator.Rewinds())
			})
		}
		racers.Wait()
	})
}

func TestWithoutEtcdANodeGoesOnWithoutWaitingAndPublishesLater(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		fenced := c.take(n)
		n.ToEtcd.Cut()
		c.take(n)
		for range 100 {
			began := time.Now()
			c.take(n)
			require.Less(t, time.Since(began), 50*time.Millisecond)
			time.Sleep(100 * time.Millisecond)
		}
		last := c.take(n)
		assert.Equal(t, fenced.End, c.Etcd.Mark(c.counter).End)
		assert.True(t, n.Fence.Unpublished())

		n.ToEtcd.Heal()
		time.Sleep(2 * time.Second)
		assert.Equal(t, last.End, c.Etcd.Mark(c.counter).End)
		assert.False(t, n.Fence.Unpublished())
	})
}

func TestMarksLeftUnpublishedByACrashArePublishedByTheNextRun(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		cutFromEtcd(n)
		last := c.take(n)
		n.Kill()
		n.ToEtcd.Heal()
		n.ToDatabase.Cut()
		n.Start()
		time.Sleep(time.Second)
		assert.Equal(t, last.End, c.Etcd.Mark(c.counter).End)
	})
}

func TestMarksArePublishedAgainAfterAWipe(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		last := c.take(n)
		time.Sleep(time.Second)
		c.Etcd.Wipe()
		time.Sleep(2 * time.Second)
		assert.Equal(t, last.End, c.Etcd.Mark(c.counter).End)
	})
}

func TestAfterAFailoverANodeNeedsEtcd(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b, backup := c.StartNode(), c.StartNode(), c.Database.Backup()
		cutFromEtcd(b)
		c.take(a)
		c.Database.FailOver(backup)
		for range 2 {
			_, err := c.try(b)
			assert.ErrorContains(t, err, "needs etcd")
			assert.Error(t, b.Fence.Admit(c.Database.Server()))
			b.Kill()
			b.Start()
		}
		b.ToEtcd.Heal()
		time.Sleep(verdictTime)
		c.take(b)
	})
}

func TestNewServerIsTrustedOnlyWithEveryMarkCopied(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b, backup := c.StartNode(), c.StartNode(), c.Database.Backup()
		time.Sleep(time.Second)
		lost := c.take(a)
		c.Database.FailOver(backup)
		time.Sleep(time.Second)
		cutFromEtcd(b)
		assert.Equal(t, lost.End, c.take(b).Start)
	})
}

func TestAfterAnOutageOfEtcdOthersGetTimeToPublishBeforeANewServerIsTrusted(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b, backup := c.StartNode(), c.StartNode(), c.Database.Backup()
		cutFromEtcd(a)
		cutFromEtcd(b)
		lost := c.take(a)
		c.Database.FailOver(backup)
		b.ToEtcd.Heal()
		time.AfterFunc(time.Second, a.ToEtcd.Heal)
		granted, err := c.try(b)
		for began := time.Now(); err != nil && time.Since(began) < verdictTime; granted, err = c.try(b) {
			time.Sleep(10 * time.Millisecond)
		}
		assert.Equal(t, lost.End, granted.Start)
	})
}

func TestOneFailedCallDoesNotLiftTheSharedFence(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b, backup := c.StartNode(), c.StartNode(), c.Database.Backup()
		time.Sleep(time.Second)
		lost := c.take(a)
		c.Database.Rewind(backup)
		// No probe gets an answer in between, and the first range is too short to help.
		b.ToEtcd.Trap(sim.OpMove, sim.Lost, func() {
			b.ToEtcd.Cut()
			time.AfterFunc(690*time.Millisecond, b.ToEtcd.Heal)
		})
		order := c.order()
		order.Size = func(tag.Tag, int64) int64 { return 10 }
		grant, err := b.Allocator.Take(t.Context(), order)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, grant.Start, lost.End)
	})
}

func TestNodeThatThawsDoesNotActOnAnOldVerdict(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		cutFromEtcd(n)
		require.False(t, n.Fence.InForce())
		n.Freeze()
		n.ToEtcd.Heal()
		time.Sleep(verdictTime)
		assert.True(t, n.Fence.InForce())
	})
}

// The range is committed on the old server, and its node stalls. If the fence
// learnt of it only after the other node had adopted the new server, that node
// could take it again under its local fence.
func TestRangeFencedLateIsNotAlsoTakenWithoutEtcd(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b, backup := c.StartNode(), c.StartNode(), c.Database.Backup()
		time.Sleep(time.Second)
		a.ToDatabase.Trap(sim.OpCommit, sim.Answered, func() {
			c.Database.FailOver(backup)
			time.Sleep(600 * time.Millisecond)
			b.ToEtcd.Cut()
		})
		c.take(a)
		time.Sleep(verdictTime)
		c.take(b)
	})
}

func TestKeyLostInARestoreIsRefusedByEitherFence(t *testing.T) {
	for _, date := range []format.Spec{{}, {Date: "YYYYMMDD", TimeZone: "UTC"}} {
		inCluster(t, func(t *testing.T, c *cluster) {
			spec := format.Spec{Digits: 6, Scramble: true, Date: date.Date, TimeZone: date.TimeZone}
			a, b, backup := c.StartNode(), c.StartNode(), c.Database.Backup()
			time.Sleep(time.Second)
			addAnew := func(period format.Period) {
				if c.tag = c.AddTag("secret", tag.Fields{Format: &spec}); c.tag.Dated() {
					c.counter.Period = period
				}
			}
			addAnew(20270301)
			c.take(a)
			c.Database.Rewind(backup)
			addAnew(20270302)

			cutFromEtcd(a)
			for _, n := range []*sim.Node{a, b} {
				_, err := c.try(n)
				assert.ErrorContains(t, err, "another kind, format or key", n.Name)
				assert.False(t, problem.Passing(err))
			}
		})
	}
}
