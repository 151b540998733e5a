package catalog_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/tag"
)

func threeNodes(c *sim.Cluster) []*sim.Node {
	return []*sim.Node{c.StartNode(), c.StartNode(), c.StartNode()}
}

func next(t *testing.T, n *sim.Node, name string) int64 {
	t.Helper()
	ids, err := n.Take(name, 1)
	require.NoError(t, err)
	return ids[0]
}

// underLoad runs events while callers on each node ask for a tag, singly and in
// batches. No request may fail and no ID repeat. It returns each caller's IDs.
func underLoad(t *testing.T, nodes []*sim.Node, name string, events func()) [][]int64 {
	t.Helper()
	got, over := make([][]int64, 2*len(nodes)), make(chan struct{})
	var callers sync.WaitGroup
	for i := range got {
		callers.Go(func() {
			for dice := sim.NewDice(uint64(i), 0); ; {
				ids, err := nodes[i/2].Take(name, 1+i%2*6)
				if got[i] = append(got[i], ids...); !assert.NoError(t, err) {
					return
				}
				select {
				case <-over:
					return
				case <-time.After(dice.Between(0, 200*time.Millisecond)):
				}
			}
		})
	}
	events()
	close(over)
	callers.Wait()

	seen := map[int64]bool{}
	for _, ids := range got {
		for _, id := range ids {
			if seen[id] {
				t.Fatalf("%d was issued twice", id)
			}
			seen[id] = true
		}
	}
	return got
}

// change changes the tag order through n.
func change(t *testing.T, c *sim.Cluster, n *sim.Node, fields tag.Fields) {
	changed, err := c.Database.Store().Change(t.Context(), "order", fields)
	require.NoError(t, err)
	n.Catalog.Changed(changed)
}
