package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/tag"
)

// serves reports whether n issues both kinds of ID within a few seconds.
func serves(n *sim.Node) bool {
	for began := time.Now(); time.Since(began) < 8*time.Second; time.Sleep(100 * time.Millisecond) {
		if <-n.Listening; n.Err != nil {
			return false
		}
		_, err := n.Snowflakes("", 1)
		if err == nil && n.Catalog != nil {
			_, err = n.Take("order", 1)
		}
		if err == nil {
			return true
		}
	}
	return false
}

func idOf(n *sim.Node) string { return n.Started.Status().Cluster.ID }

func inCluster(t *testing.T, seed uint64, test func(*testing.T, *sim.Cluster)) {
	sim.TestSeed(t, seed, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("order", tag.Fields{})
		test(t, c)
	})
}

func otherDatabase(c *sim.Cluster) {
	c.Database = sim.NewDatabase(c.Database.Clock)
	c.AddTag("order", tag.Fields{})
}

func TestTwentyNodesAtOnceFoundOneCluster(t *testing.T) {
	for seed := range uint64(6) {
		inCluster(t, seed, func(t *testing.T, c *sim.Cluster) {
			switch seed % 3 {
			case 1:
				c.Etcd = nil
			case 2:
				c.Database = nil
			}
			nodes := make([]*sim.Node, 20)
			for i := range nodes {
				nodes[i] = c.NewNode()
				nodes[i].Launch()
			}
			for _, n := range nodes {
				require.True(t, serves(n))
				assert.Equal(t, idOf(nodes[0]), idOf(n))
			}
		})
	}
}

func TestFoundingSurvivesACrashAfterAnyWrite(t *testing.T) {
	for writes := 1; writes <= 4; writes++ {
		for _, sameNodeFirst := range []bool{false, true} {
			inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
				founder, left := c.NewNode(), writes
				var count func()
				count = func() {
					if left--; left == 0 {
						founder.Kill()
					}
					for _, link := range []*sim.Link{founder.ToEtcd, founder.ToDatabase, founder.ToDisk} {
						link.Trap(sim.OpFound, sim.Answered, count)
					}
				}
				left++
				count()
				founder.Start()
				require.True(t, founder.Killed(), "there is no write %d", writes)

				nodes := []*sim.Node{c.NewNode(), founder}
				if sameNodeFirst {
					nodes[0], nodes[1] = nodes[1], nodes[0]
				}
				for _, n := range nodes {
					n.Start()
					require.True(t, serves(n))
				}
				assert.Equal(t, idOf(nodes[0]), idOf(nodes[1]))
			})
		}
	}
}

func TestOfTwoFoundersWhoShareOneStoreOnlyOneServes(t *testing.T) {
	for name, differ := range map[string]func(*sim.Cluster){
		"two databases": otherDatabase,
		"two etcds":     func(c *sim.Cluster) { c.Etcd = sim.NewEtcd() },
		"two prefixes":  func(c *sim.Cluster) { c.Etcd, c.Prefix = sim.NewEtcd(), "/other" },
		"one etcd":      func(c *sim.Cluster) { c.Etcd = nil },
	} {
		for seed := range uint64(20) {
			inCluster(t, seed, func(t *testing.T, c *sim.Cluster) {
				a, b := c.NewNode(), c.NewNode()
				a.Launch()
				differ(c)
				b.Launch()
				require.NotEqual(t, serves(a), serves(b), "%s, seed %d", name, seed)
			})
		}
	}
}

func TestRefusalLastsThoughTheStoreThatCausedItFallsSilent(t *testing.T) {
	inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
		n := c.StartNode()
		require.True(t, serves(n))
		n.Kill()
		c.Etcd = sim.NewEtcd()
		n.Start()
		require.ErrorContains(t, n.Started.Ready(), "frond cluster bind")
		n.ToEtcd.Cut()
		assert.False(t, serves(n))
	})
}

func TestMismatchFoundLateStopsBuffersAndTheSlotInTheFile(t *testing.T) {
	inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
		n, etcd := c.StartNode(), c.Etcd
		require.True(t, serves(n))
		n.Kill()
		database := c.Database
		c.Etcd = sim.NewEtcd()
		otherDatabase(c)
		c.StartNode()
		c.Database = database
		n.ToEtcd.Cut()
		n.Start()
		require.True(t, serves(n))

		n.ToEtcd.Heal()
		time.Sleep(5 * time.Second)
		assert.ErrorContains(t, n.Started.Ready(), "belongs to cluster")
		_, err := n.Take("order", 1)
		assert.ErrorContains(t, err, "belongs to cluster")
		_, err = n.Snowflakes("", 1)
		assert.ErrorContains(t, err, "belongs to cluster")

		n.Kill()
		c.Etcd = etcd
		n.Start()
		assert.True(t, serves(n))
	})
}

func TestRunningNodeRefillsAStoreThatHasLostTheRecord(t *testing.T) {
	inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
		unfounded := c.Database.Backup()
		n := c.StartNode()
		for _, lose := range []func(){c.Etcd.Wipe, func() { c.Database.Rewind(unfounded) }} {
			lose()
			time.Sleep(5 * time.Second)
			joiner := c.StartNode()
			require.True(t, serves(joiner))
			assert.Equal(t, idOf(n), idOf(joiner))
		}
	})
}

func TestNewcomerToAWipedEtcdGivesWayToARunningNode(t *testing.T) {
	inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
		c.Database = nil
		running := c.StartNode()
		running.Freeze()
		c.Etcd.Wipe()
		newcomer := c.NewNode()
		newcomer.Start()
		running.Thaw()
		require.True(t, serves(newcomer) && serves(running))
		assert.Equal(t, idOf(running), idOf(newcomer))
	})
}

func TestNodesWithOnlyEtcdAndNodesWithBothShareAClusterInEitherOrder(t *testing.T) {
	inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
		database := c.Database
		var nodes []*sim.Node
		for _, c.Database = range []*sim.Database{nil, database, nil} {
			nodes = append(nodes, c.StartNode())
		}
		for _, n := range nodes {
			require.True(t, serves(n))
			assert.Equal(t, idOf(nodes[0]), idOf(n))
		}
	})
}

func TestBindRefusesWhileANodeRunsAndThenMendsAWipedDatabase(t *testing.T) {
	inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
		n, etcd := c.StartNode(), c.Etcd
		ids, err := n.Take("order", 500)
		require.NoError(t, err)
		c.Etcd = sim.NewEtcd()
		require.ErrorContains(t, c.NewNode().Bind(), n.Name)

		n.Stop()
		c.Etcd = etcd
		otherDatabase(c)
		require.ErrorIs(t, n.TryStart(), cluster.ErrMismatch)
		require.NoError(t, n.Bind())
		n.Start()
		after, err := n.Take("order", 1)
		require.NoError(t, err)
		assert.Greater(t, after[0], ids[499])
	})
}

func TestBindThatFailsHalfWayLeavesTheStoresRefusedAndCanBeRepeated(t *testing.T) {
	inCluster(t, 1, func(t *testing.T, c *sim.Cluster) {
		n := c.StartNode()
		n.Stop()
		c.Etcd, c.Prefix = sim.NewEtcd(), "/other"
		n.ToEtcd.Trap(sim.OpFound, sim.Lost, nil)
		require.Error(t, n.Bind())
		n.Start()
		require.False(t, serves(n))
		require.NoError(t, n.Bind())
		assert.True(t, serves(n))
	})
}
