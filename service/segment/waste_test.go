package segment_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
)

func TestTwoWritableServersUseUpAboutTwiceWhatIsFetched(t *testing.T) {
	for _, turn := range []int{1, 2, 7, 300} {
		inCluster(t, func(t *testing.T, c *cluster) {
			nodes := []*sim.Node{c.StartNode(), c.StartNode()}
			c.take(nodes[0])
			nodes[0].KeepOn(c.Database.Promote(c.Database.Backup()))
			const fetches = 900
			var end int64
			for i := range fetches {
				end = c.take(nodes[i/turn%2]).End
			}
			assert.LessOrEqual(t, end, int64(2*(fetches+1)*rangeSize+headroom), "in turns of %d", turn)
		})
	}
}

func TestWhatATagLosesDoesNotGrowWithFailedWrites(t *testing.T) {
	for name, test := range map[string]struct {
		etcd bool
		link func(*sim.Node) *sim.Link
		op   sim.Op
		fate sim.Fate
	}{
		"commits are refused":        {true, func(n *sim.Node) *sim.Link { return n.ToDatabase }, sim.OpCommit, sim.Refused},
		"commits go unanswered":      {false, func(n *sim.Node) *sim.Link { return n.ToDatabase }, sim.OpCommit, sim.Unanswered},
		"etcd's swaps go unanswered": {true, func(n *sim.Node) *sim.Link { return n.ToEtcd }, sim.OpMove, sim.Unanswered},
		"the disk is full":           {false, func(n *sim.Node) *sim.Link { return n.ToDisk }, sim.OpRaise, sim.Lost},
	} {
		inCluster(t, func(t *testing.T, c *cluster) {
			if !test.etcd {
				c.Etcd = nil
			}
			nodes := []*sim.Node{c.StartNode(), c.StartNode()}
			c.take(nodes[0])
			for _, n := range nodes {
				test.link(n).Fail(test.op, test.fate)
			}
			for i := range 40 {
				_, _ = c.try(nodes[i%2]) // it may be served within the headroom
			}
			for _, n := range nodes {
				test.link(n).Disarm()
			}
			end := c.takeSoon(nodes[0]).End
			require.NotEmpty(t, c.granted)
			assert.LessOrEqual(t, end-1-int64(len(c.granted))*rangeSize, int64(len(nodes)*rangeSize), name)
		})
	}
}
