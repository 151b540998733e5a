package catalog_test

import (
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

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

		time.Sleep(5 * time.Second)
		assert.Error(t, n.Catalog.Usages()[0].Err)
		n.ToDatabase.Heal()
		time.Sleep(10 * time.Second)
		assert.NoError(t, n.Catalog.Usages()[0].Err, "a quiet tag must not be shown as failing for good")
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
