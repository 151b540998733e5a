package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// rotation is the nodes behind a load balancer, which takes one out while it is replaced.
type rotation struct {
	nodes []*testbed.Node
	out   []sync.RWMutex
}

// upgrade replaces a node of the release, on the same address and directory.
func (s *scene) upgrade(old *testbed.Node) *testbed.Node {
	node := s.NewNode(shared.binary, old.Env)
	node.Start()
	node.WaitReady()
	return node
}

func TestD15NodesOfTheReleaseAreReplacedOneAtATimeUnderLoad(t *testing.T) {
	t.Parallel()
	for name, stores := range map[string]struct{ mysql, etcd bool }{
		"standalone": {}, "mysql": {mysql: true}, "etcd": {etcd: true}, "both": {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, count := newScene(t), 1
			if stores.mysql {
				s.useDatabase(shared.mysql)
			}
			if stores.etcd {
				s.useEtcd(shared.etcd)
			}
			if stores.mysql || stores.etcd {
				count = 3
			}
			r := rotation{out: make([]sync.RWMutex, count)}
			for range count {
				r.nodes = append(r.nodes, s.StartNode(s.BuildRelease(), s.env))
				r.nodes[len(r.nodes)-1].WaitReady()
			}

			var paths []string
			var workers []int64
			tags := stores.mysql || !stores.etcd
			if tags {
				paths = append(s.addKinds(r.nodes[0]), segment("secret"))
				s.addTag(r.nodes[0], `{"biz_tag": "secret", "step": 100, "max_step": 100, "format": {"digits": 9, "scramble": true}}`)
				s.addTag(r.nodes[0], `{"biz_tag": "removed", "max_id": 5000}`)
				s.removeTag(r.nodes[0], "removed")
			}
			if stores.etcd || !stores.mysql {
				paths = append(paths, snowflake)
				for _, node := range r.nodes {
					workers = append(workers, s.worker(node))
				}
			}
			turns := make([]atomic.Int64, count)
			traffic := s.startCallers(count, func(i int) outcome {
				r.out[i].RLock()
				defer r.out[i].RUnlock()
				return s.ask(r.nodes[i].Client, paths[int(turns[i].Add(1))%len(paths)], 3*loadCount)
			})
			var secret, decoded string
			if tags {
				secret = "/api/admin/tags/secret/decode/" + fmt.Sprint(s.ask(r.nodes[0].Client, segment("secret"), 1).ids[0])
				decoded = r.nodes[0].Call(http.MethodGet, secret, "").Body
			}

			for i := range r.nodes {
				traffic.awaitProgress()
				traffic.awaitProgress()
				r.out[i].Lock()
				require.Zero(t, r.nodes[i].Stop())
				r.nodes[i] = s.upgrade(r.nodes[i])
				r.out[i].Unlock()
			}
			traffic.requireNoFailure()
			for i, worker := range workers {
				require.Equal(t, worker, s.worker(r.nodes[i]))
				require.Zero(t, s.metric(r.nodes[i], "frond_cluster_mismatch"))
			}
			if tags {
				require.JSONEq(t, decoded, r.nodes[0].Call(http.MethodGet, secret, "").Body)
				s.addTag(r.nodes[0], `{"biz_tag": "removed"}`)
				require.EqualValues(t, 5000, s.take(r.nodes[0], segment("removed"), 1)[0])
				require.Zero(t, s.metric(r.nodes[0], "frond_rewinds_total"))
			}
		})
	}
}

func TestMarksThatANodeOfTheReleaseHadNotPublishedArePublishedOnce(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	link, throughLink := s.linkToEtcd()
	old := s.StartNode(s.BuildRelease(), s.env, throughLink)
	old.WaitReady()
	s.addTag(old, smallOrders)
	s.take(old, orders, 1)
	link.Cut()
	s.eventually("a range is taken without etcd", func() bool { return s.try(old, orders, 5000).served() })
	old.Kill()
	link.Heal()

	node := s.upgrade(old)
	s.awaitFenceAboveIssued()
	s.eventually("marks.db is gone", func() bool {
		_, err := os.Stat(filepath.Join(node.DataDir(), "marks.db"))
		return os.IsNotExist(err)
	})
}

func TestNodeOfTheReleaseThatHasUsedEtcdFoundsNothingOnAnEmptyPrefix(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	old := s.StartNode(s.BuildRelease(), s.env)
	old.WaitReady()
	old.Stop()
	mistyped := s.NewNode(shared.binary, old.Env, shared.etcd.NewPrefix().Env())
	mistyped.Start()
	s.requireIssuesNothing(mistyped, "frond cluster bind")
	mistyped.Stop()
	s.upgrade(old)
}
