package segment_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

func daily() *format.Spec { return &format.Spec{Date: "YYYYMMDD", TimeZone: "UTC", Digits: 9} }

func TestRangeIsInEtcdAndInTheCopyBeforeItIsServed(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		end, tables := c.take(n).End, c.Database.Backup()
		want := segment.Record{Fingerprint: c.tag.Fingerprint(), Mark: end, Term: tables.Term(), Ceiling: end + headroom}
		assert.Equal(t, want, c.Etcd.Record(c.counter))
		assert.Equal(t, want, tables.Row(c.counter).Copy)

		n.ToEtcd.Trap(sim.OpMove, sim.Lost, nil)
		assert.Equal(t, c.take(n).End, c.Etcd.Record(c.counter).Mark)
	})
}

func TestRewindIsHealedByANodeThatNeverSawTheRange(t *testing.T) {
	for _, fields := range []tag.Fields{{}, {Strict: new(true)}, {Format: daily()}} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.use("other", fields)
			a, b := c.StartNode(), c.StartNode()
			backup, before := c.Database.Backup(), c.take(a)
			a.Kill()
			c.Database.Rewind(backup)
			locks := b.ToDatabase.Calls(sim.OpLock)
			assert.Equal(t, before.End, c.take(b).Start)
			assert.Equal(t, locks+1, b.ToDatabase.Calls(sim.OpLock), "the retry keeps the row lock")
			assert.Equal(t, !c.tag.Strict, b.Allocator.Rewinds() == 1)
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

func TestFailoverSkipsTheHeadroomButNothingOfAStrictTag(t *testing.T) {
	for skipped, fields := range map[int64]tag.Fields{
		headroom: {}, 0: {Strict: new(true)}, 500: {MaxValue: new(int64(50_000))},
	} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.use("other", fields)
			n := c.StartNode()
			before := c.take(n)
			c.Database.FailOver(c.Database.Backup())
			assert.Equal(t, before.End+skipped, c.take(n).Start)
			assert.Zero(t, n.Allocator.Rewinds())
		})
	}
}

func TestCutOffSideServesUpToItsCeilingAndThePromotedOneFromThere(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		cutOff, other := c.StartNode(), c.StartNode()
		c.take(cutOff)
		cutOff.KeepOn(c.Database.Promote(c.Database.Backup()))
		cutFromEtcd(cutOff)
		c.take(other)

		began := time.Now()
		taken, err := c.drain(cutOff)
		assert.EqualValues(t, headroom, taken)
		assert.ErrorContains(t, err, "used up its headroom")
		assert.Less(t, time.Since(began), 2*time.Second, "fetches do not wait for etcd")

		cutOff.ToEtcd.Heal()
		c.takeSoon(cutOff)
		c.take(other)
	})
}

func TestStrictTagStopsWhileEtcdIsAway(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.use("serial", tag.Fields{Strict: new(true)})
		n := c.StartNode()
		last := c.take(n)
		n.ToEtcd.Cut()
		_, err := c.try(n)
		assert.ErrorContains(t, err, "is strict")
		n.ToEtcd.Heal()
		assert.Equal(t, last.End, c.takeSoon(n).Start)
	})
}

func TestWithoutEtcdANewTermGivesNothing(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b := c.StartNode(), c.StartNode()
		c.take(a)
		backup := c.Database.Backup()
		cutFromEtcd(b)
		c.take(a)
		c.Database.FailOver(backup)
		for range 2 {
			_, err := c.try(b)
			assert.ErrorContains(t, err, "no headroom on this database server")
			b.Kill()
			b.Start()
		}
		b.ToEtcd.Heal()
		c.takeSoon(b)
	})
}

func TestRangesTakenWithoutEtcdAreSkippedThoughTheirNodeAndCommitsAreLost(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		lost, other := c.StartNode(), c.StartNode()
		c.take(lost)
		backup := c.Database.Backup()
		cutFromEtcd(lost)
		for range 50 {
			c.take(lost)
		}
		lost.Kill()
		c.Database.FailOver(backup)
		c.take(other)
	})
}

func TestRunningNodeNeverStartsBelowARangeThatItHasHad(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		n := c.StartNode()
		c.take(n)
		backup, last := c.Database.Backup(), c.take(n)
		cutFromEtcd(n)
		c.Database.Rewind(backup)
		assert.Equal(t, last.End, c.take(n).Start)
		assert.EqualValues(t, 1, n.Allocator.Rewinds())
		assert.Equal(t, 1, n.Logs.FilterMessageSnippet("rewind").Len())
	})
}

func TestEtcdIsBroughtIntoStepWhenItReturnsOrHasGoneBack(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.use("dated", tag.Fields{Format: daily()})
		n := c.StartNode()
		c.take(n)
		cutFromEtcd(n)
		last := c.take(n)
		assert.True(t, n.Allocator.EtcdBehind())
		for _, event := range []func(){n.ToEtcd.Heal, c.Etcd.Wipe} {
			event()
			time.Sleep(3 * time.Second)
			assert.Equal(t, c.Database.Backup().Row(c.counter).Copy, c.Etcd.Record(c.counter))
			assert.Equal(t, last.End, c.Etcd.Record(c.counter).Mark)
			assert.False(t, n.Allocator.EtcdBehind())
		}
	})
}

func TestOneFailedCallDoesNotGiveEtcdUp(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b := c.StartNode(), c.StartNode()
		c.take(a)
		backup, lost := c.Database.Backup(), c.take(a)
		a.Kill()
		c.Database.Rewind(backup)
		b.ToEtcd.Trap(sim.OpMove, sim.Lost, func() { // and no probe gets an answer in between
			b.ToEtcd.Cut()
			time.AfterFunc(690*time.Millisecond, b.ToEtcd.Heal)
		})
		assert.Equal(t, lost.End, c.take(b).Start)
	})
}

func TestNodeThatThawsDoesNotActOnAnOldVerdict(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		a, b := c.StartNode(), c.StartNode()
		c.take(a)
		cutFromEtcd(b)
		b.Freeze()
		b.ToEtcd.Heal()
		backup, lost := c.Database.Backup(), c.take(a)
		a.Kill()
		c.Database.Rewind(backup)
		time.Sleep(verdictTime)
		b.ToEtcd.Trap(sim.OpProbe, sim.Lost, nil) // so that the fetch comes before the next probe
		b.Thaw()
		assert.Equal(t, lost.End, c.take(b).Start)
	})
}

func TestKeyLostInARestoreIsRefused(t *testing.T) {
	for _, date := range []*format.Spec{{}, daily()} {
		inCluster(t, func(t *testing.T, c *cluster) {
			fields := tag.Fields{Format: &format.Spec{Digits: 6, Scramble: true, Date: date.Date, TimeZone: date.TimeZone}}
			a, b := c.StartNode(), c.StartNode()
			backup := c.Database.Backup()
			c.use("secret", fields)
			c.take(a)
			c.Database.Rewind(backup)
			if c.use("secret", fields); c.tag.Dated() {
				c.counter.Period++
			}

			cutFromEtcd(a)
			for _, n := range []*sim.Node{a, b} {
				_, err := c.try(n)
				assert.ErrorContains(t, err, "another kind, format or key", n.Name)
				assert.False(t, problem.Retryable(err))
			}
		})
	}
}
