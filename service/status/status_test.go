package status_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/status"
	"github.com/frond-id/frond/service/tag"
)

// statusOf returns the status of n, whose database fails with whatever *down holds.
func statusOf(c *sim.Cluster, n *sim.Node, down *error) *status.Node {
	return &status.Node{StartedAt: time.Now(), Holder: n.Holder, Segments: &status.Segments{
		Catalog: n.Catalog, Fence: n.Fence,
		Database: func() status.Database { return status.Database{Server: c.Database.Server(), Err: *down} },
	}}
}

func TestStartingNodeWaitsAWhileForBothKindsThenSettlesForOne(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		down := errors.New("down")
		node := statusOf(c, c.StartNode(), &down)
		require.Error(t, node.Ready())
		time.Sleep(5 * time.Second)
		assert.NoError(t, node.Ready())
	})
}

func TestReadyNodeStaysReadyThroughAnOutageUntilItDrains(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		var down error
		node := statusOf(c, c.StartNode(), &down)
		require.NoError(t, node.Ready())
		down = errors.New("down")
		require.NoError(t, node.Ready())
		node.Drain()
		assert.ErrorContains(t, node.Ready(), "stopping")
	})
}

func TestSegmentsAloneAreReadyWithoutTheDatabaseOnlyWhileStocked(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("order", tag.Fields{})
		n, down := c.StartNode(), errors.New("down")
		node := statusOf(c, n, &down)
		node.Holder = nil
		time.Sleep(time.Minute)
		require.Error(t, node.Ready())
		_, err := n.Take("order", 1)
		require.NoError(t, err)
		assert.NoError(t, node.Ready())
	})
}
