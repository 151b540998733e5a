package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// forget sets a tag's row and the copy of its fence back to their start, as a restore would.
func (s *scene) forget(tag string) {
	s.db.Exec("DELETE FROM frond_fence WHERE biz_tag = ?; UPDATE leaf_alloc SET max_id = 1 WHERE biz_tag = ?", tag, tag)
}

func TestS05RewindIsHealedAboveTheFence(t *testing.T) {
	t.Parallel()
	t.Run("nodes under load", func(t *testing.T) {
		t.Parallel()
		s := newCluster(t)
		nodes := s.startReady(3)
		s.addTag(nodes[0], smallOrders)
		traffic := s.startLoad(orders, nodes...)
		for range 5 {
			traffic.awaitProgress()
			s.db.SetMaxID("order", 1)
		}
		traffic.requireNoFailure()
		s.requireRewindReported(nodes...)
	})

	// Each of the others leaves one record of the fence to do the whole job.
	for name, test := range map[string]struct {
		etcd bool
		// successor returns the node that is to fetch first after the rewind.
		successor func(s *scene, first, idle *testbed.Node) *testbed.Node
	}{
		"a running node that never used the tag": {true, func(_ *scene, _, idle *testbed.Node) *testbed.Node { return idle }},
		"a new node with an empty directory":     {true, func(s *scene, _, _ *testbed.Node) *testbed.Node { return s.start() }},
		"the same node restarted, without etcd": {false, func(_ *scene, first, _ *testbed.Node) *testbed.Node {
			first.Start()
			return first
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t).useDatabase(shared.mysql)
			if test.etcd {
				s.useEtcd(shared.etcd)
			}
			nodes := s.startReady(2)
			s.addTag(nodes[0], smallOrders)
			highest := s.take(nodes[0], orders, 1000)[999]
			nodes[0].Kill()
			s.forget("order")

			successor := test.successor(s, nodes[0], nodes[1])
			require.Greater(t, s.takeWithin(patience, successor, orders), highest)
			require.Greater(t, s.db.MaxID("order"), highest)
			s.requireRewindReported(successor)
		})
	}
}

// Left as it is, the row would offer old IDs to a node that later loses etcd.
func TestS05RewindIsHealedThoughNoFetchIsDue(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		node := s.start()
		s.addTag(node, largeOrders)
		s.takeWithin(patience, node, orders)
		taken := s.db.MaxID("order")

		s.db.SetMaxID("order", 1)
		s.eventually("max_id is back up", func() bool { return s.db.MaxID("order") >= taken })
		s.requireRewindReported(node)
	})
}

func TestNodesRacingForTheFenceReportNoRewind(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	// One node is far from etcd, and so loses every race that it enters.
	far := s.NewLink(shared.etcd.Members[0].Addr)
	far.Delay(50 * time.Millisecond)
	nodes := append(s.startReady(2), s.start(testbed.Env{"FROND_ETCD_ENDPOINTS": far.Addr}))
	nodes[2].WaitReady()
	s.addTag(nodes[0], smallOrders)

	traffic := s.startLoad(orders, nodes...)
	for range 4 {
		traffic.awaitProgress()
	}
	traffic.requireNoFailure()
	for _, node := range nodes {
		require.Zero(t, s.metric(node, "frond_rewinds_total"))
	}
}

func TestS15SegmentIDsGoOnWithoutEtcdAndEtcdCatchesUp(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *scene) {
		etcd := s.ownEtcd(1)
		s.env["FROND_SEGMENT_HEADROOM"] = "100000"
		node := s.startReady(1)[0]
		s.addTag(node, smallOrders)
		traffic := s.startLoad(orders, node)
		traffic.awaitProgress()

		// Frozen first: calls to a frozen etcd hang, so waiting on it would show.
		etcd.Freeze()
		traffic.awaitProgress()
		traffic.stop()
		began := time.Now()
		const fetches = 20
		for range fetches {
			s.take(node, orders, 250)
		}
		require.Less(t, time.Since(began), fetches*250*time.Millisecond, "fetches wait for etcd")
		etcd.Kill()
		s.warm(node)
		s.eventually("the time left without etcd is shown", func() bool {
			return strings.Contains(node.Call(http.MethodGet, "/api/admin/status", "").Body, `"seconds_without_etcd"`)
		})
		require.Positive(t, s.metric(node, `frond_headroom_seconds_left{tag="order"}`))
		require.EqualValues(t, 1, s.metric(node, "frond_marks_unpublished"))

		// The node has nothing to fetch now, so only a fetch of no IDs can move the fence.
		etcd.Start()
		s.awaitFenceAboveIssued()
		node.Kill()
		s.forget("order")
		highest := s.ledger(orders).Highest()
		require.Greater(t, s.takeWithin(patience, s.start(), orders), highest)
	})
}

func TestS15FailoverWithoutEtcdStopsFetchesUntilItIsBack(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	set, etcd := s.ownReplicaSet(), s.ownEtcd(1)
	nodes := s.startReady(2)
	node, other := nodes[0], nodes[1]
	s.addTag(node, smallOrders)
	buffered := s.warm(node).Buffered

	// The new primary will offer node these very IDs, and only etcd knows better.
	set.StopReplication()
	s.takeWithin(patience, other, orders)
	s.take(other, orders, 1000)
	other.Kill()
	etcd.Kill()
	s.failOverLosingCommits(set)

	s.take(node, orders, buffered)
	s.requireUnavailableFor(4*time.Second, orders, node)
	node.Kill()
	node.Start()
	s.requireUnavailableFor(4*time.Second, orders, node)

	etcd.Start()
	s.startLoad(orders, node).awaitProgress()
}

func TestS16OwnMarksOutliveTheEmbeddedDatabase(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.start()
	s.addTag(node, smallOrders)
	s.take(node, orders, 1)
	node.Stop()
	embedded := filepath.Join(node.DataDir(), "frond.db")
	older, err := os.ReadFile(embedded)
	require.NoError(t, err)
	node.Start()
	s.take(node, orders, 1000)
	node.Stop()

	t.Log("the embedded database is replaced by an older copy")
	require.NoError(t, os.WriteFile(embedded, older, 0o600))
	node.Start()
	s.take(node, orders, 1000)
	s.requireRewindReported(node)
}

func TestCheckFailsOnAMaxIDBelowItsFence(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		node := s.start()
		s.addTag(node, `{"biz_tag": "rewound"}`)
		s.takeWithin(patience, node, segment("rewound"))
		status, output := node.Run("check")
		require.Zero(t, status, output)
		node.Stop()

		s.db.SetMaxID("rewound", 7)
		for name, checker := range map[string]*testbed.Node{"the node's directory": node, "an empty directory": s.prepare()} {
			status, output = checker.Run("check")
			require.Equal(t, 1, status, "with %s: %s", name, output)
			require.Contains(t, output, "rewound")
			require.Contains(t, output, "fence")
		}
		require.EqualValues(t, 7, s.db.MaxID("rewound"), "check must change nothing")
	})
}
