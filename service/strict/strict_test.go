package strict_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/strict"
	"github.com/frond-id/frond/service/tag"
)

const commitTime = 10 * time.Millisecond

// counter gives out the IDs from 1 to last. It takes its range at the end of a
// slow transaction.
type counter struct {
	next, last int64
	commits    int
}

func (c *counter) commit(_ context.Context, size func(room int64) int64) (segment.Grant, error) {
	time.Sleep(commitTime)
	taken := buffer.Range{Start: c.next, End: c.next + size(c.last-c.next+1)}
	if taken.Len() == 0 {
		return segment.Grant{}, problem.New(problem.Exhausted, "no room")
	}
	c.next, c.commits = taken.End, c.commits+1
	return segment.Grant{Range: taken}, nil
}

func TestCallersWhoArriveDuringATransactionShareTheNextOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &counter{next: 1, last: 1000}
		group := strict.NewGroup(t.Context(), c.commit)
		var callers sync.WaitGroup
		for i := range int64(64) {
			callers.Go(func() {
				grant, err := group.Take(t.Context(), 2)
				assert.NoError(t, err)
				assert.Equal(t, buffer.Range{Start: 2*i + 1, End: 2*i + 3}, grant.Range)
			})
			synctest.Wait()
		}
		callers.Wait()
		assert.Equal(t, counter{next: 129, last: 1000, commits: 2}, *c, "nothing is taken ahead")
	})
}

func TestRequestWithoutRoomIsExhaustedAndASmallerOneBesideItIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := strict.NewGroup(t.Context(), (&counter{next: 1, last: 10}).commit)
		var callers sync.WaitGroup
		for _, request := range []struct{ count, start int64 }{{1, 1}, {5, 2}, {5, 0}, {4, 7}} {
			callers.Go(func() {
				grant, err := group.Take(t.Context(), request.count)
				if assert.Equal(t, request.start, grant.Start); request.start == 0 {
					assert.ErrorIs(t, err, problem.Exhausted)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
	})
}

func TestStrictTagRidesOutALostCallAndRefusesWhileTheDatabaseIsDown(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("serial", tag.Fields{Strict: new(true)})
		n := c.StartNode()
		n.ToDatabase.Trap(sim.OpLock, sim.Answered, func() { c.Database.Rewind(c.Database.Backup()) })
		_, err := n.Take("serial", 1)
		require.NoError(t, err)

		n.ToDatabase.Cut()
		began := time.Now()
		_, err = n.Take("serial", 1)
		assert.ErrorIs(t, err, problem.Unavailable)
		assert.Less(t, time.Since(began), 3*time.Second)
	})
}

func TestHistoryOfThreeNodesIsLinearizableThroughAKillAndALossyFailover(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("serial", tag.Fields{Strict: new(true)})
		nodes := []*sim.Node{c.StartNode(), c.StartNode(), c.StartNode()}
		var (
			mu      sync.Mutex
			history []porcupine.Operation
			callers sync.WaitGroup
		)
		began := time.Now()
		for i := range 6 {
			callers.Go(func() {
				for dice := sim.NewDice(uint64(i), 0); time.Since(began) < 12*time.Second; time.Sleep(dice.Between(0, 50*time.Millisecond)) {
					called := time.Since(began)
					// A failed request leaves a gap, which the model allows.
					if ids, err := nodes[i%3].Take("serial", 1); err == nil {
						mu.Lock()
						history = append(history, porcupine.Operation{ClientId: i, Call: int64(called), Output: ids[0], Return: int64(time.Since(began))})
						mu.Unlock()
					}
				}
			})
		}
		time.Sleep(2 * time.Second)
		nodes[0].Kill()
		backup := c.Database.Backup()
		time.Sleep(6 * time.Second)
		c.Database.FailOver(backup)
		callers.Wait()

		assert.Greater(t, history[len(history)-1].Call, int64(11*time.Second), "the tag serves after the failover")
		assert.True(t, porcupine.CheckOperations(porcupine.Model{
			Init: func() any { return int64(0) },
			Step: func(highest, _, id any) (bool, any) { return id.(int64) > highest.(int64), id },
		}, history))
	})
}
