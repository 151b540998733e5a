package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/internal/testbed"
)

// bind runs `frond cluster bind --yes` with a node's settings.
func (s *scene) bind(node *testbed.Node) {
	s.t.Helper()
	status, output := node.Run("cluster", "bind", "--yes")
	require.Zero(s.t, status, output)
}

// requireIssuesNothing expects 503 for both kinds of ID, with a reason, and no readiness.
func (s *scene) requireIssuesNothing(node *testbed.Node, reason string) {
	s.t.Helper()
	s.eventually("the node gives its reason", func() bool { return strings.Contains(node.Call(http.MethodGet, "/readyz", "").Body, reason) })
	for _, path := range []string{orders, snowflake} {
		s.eventually(path+" gives that reason", func() bool {
			o := s.try(node, path, 1)
			return o.Status == http.StatusServiceUnavailable && strings.Contains(o.Body, reason)
		})
	}
	require.EqualValues(s.t, 1, s.metric(node, "frond_cluster_mismatch"))
}

func TestTwentyNodesStartedAtOnceFoundOneCluster(t *testing.T) {
	s := newCluster(t)
	nodes := s.startReady(20)
	s.addTag(nodes[0], smallOrders)
	for _, node := range nodes {
		s.take(node, orders, 150)
	}
	status, output := s.prepare().Run("cluster", "status")
	require.Zero(t, status, output)
	id := strings.Fields(output)[1]
	for _, node := range nodes {
		require.Contains(t, node.Call(http.MethodGet, "/api/admin/status", "").Body, `"id":"`+id+`"`)
		require.Contains(t, output, nameOf(node))
	}
}

func TestD04D05D06NodeWithOneWrongStoreRefuses(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		first := s.startReady(1)[0]
		s.addTag(first, smallOrders)
		traffic := []*load{s.startLoad(orders, first), s.startLoad(snowflake, first)}

		otherPrefix, otherDatabase := shared.etcd.NewPrefix(), s.NewDatabase(s.server)
		for _, test := range []struct {
			env   testbed.Env
			named []string
		}{
			{otherPrefix.Env(), []string{s.prefix.Path, otherPrefix.Path}},
			{testbed.Env{"FROND_ETCD_ENDPOINTS": ""}, []string{s.prefix.Path, "FROND_ETCD_ENDPOINTS"}},
			{otherDatabase.Env(), []string{s.prefix.Path, "belongs to no cluster"}},
		} {
			node := s.prepare(test.env)
			output := s.requireRefusesToStart(node)
			for _, part := range append(test.named, "frond cluster bind") {
				require.Contains(t, output, part)
			}
			for _, command := range [][]string{{"check"}, {"cluster", "status"}, {"cluster", "bind", "--yes"}} {
				status, output := node.Run(command...)
				require.Equal(t, 1, status, output)
				require.Contains(t, output, map[bool]string{false: test.named[1], true: nameOf(first)}[len(command) == 3])
			}
		}

		t.Log("the same prefix in another etcd")
		s.requireIssuesNothing(s.start(testbed.Env{"FROND_ETCD_ENDPOINTS": s.StartEtcd(testbed.EtcdSpec{}).Endpoints()[0]}), "frond cluster bind")

		t.Log("the wrong prefix is found out only when the database answers")
		link, throughLink := s.linkToDatabase()
		link.Cut()
		late := s.start(throughLink, otherPrefix.Env())
		s.requireUnavailable(s.try(late, snowflake, 1))
		link.Heal()
		s.requireIssuesNothing(late, "etcd.prefix is")
		for _, l := range traffic {
			l.requireNoFailure()
		}
	})
}

func TestD07StandaloneDirectoryRaisesOnlyThePlainCountersOfTheClusterThatItJoins(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(*scene){"with etcd": func(s *scene) { s.useEtcd(shared.etcd) }, "without": func(*scene) {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			mover := s.start()
			for tag, fields := range map[string]string{"order": "", "only-here": "", "serial": `, "strict": true`, "code": ""} {
				s.addTag(mover, `{"biz_tag": "`+tag+`"`+fields+`}`)
				require.NoError(t, mover.Take(segment(tag), 5000).Err())
			}
			mover.Stop()

			setUp(s.useDatabase(shared.mysql))
			other := s.startReady(1)[0]
			for _, tag := range []string{smallOrders, `{"biz_tag": "serial", "strict": true}`, `{"biz_tag": "code", "format": {"digits": 6}}`} {
				s.addTag(other, tag)
			}
			mover.Env = mover.Env.With(s.env)
			mover.Start()
			s.eventually("the marks are handed over", func() bool {
				_, err := os.Stat(filepath.Join(mover.DataDir(), "standalone-marks.db"))
				return os.IsNotExist(err)
			})
			require.Contains(t, mover.Log(), "only-here")
			require.Greater(t, s.take(other, orders, 1)[0], int64(5000))
			s.addTag(other, `{"biz_tag": "only-here", "strict": true}`)
			for _, tag := range []string{"serial", "code", "only-here"} {
				require.EqualValues(t, 1, s.take(mover, segment(tag), 1)[0], tag)
			}
		})
	}
}

func TestD09WipedEtcdWithNoNodeRunningNeedsABind(t *testing.T) {
	t.Parallel()
	s := newScene(t).useDatabase(shared.mysql)
	etcd := s.ownEtcd(1)
	old := s.startReady(1)[0]
	s.addTag(old, smallOrders)
	s.take(old, orders, 1000)
	s.take(old, snowflake, 1000)
	old.Stop()
	etcd.Wipe()
	etcd.Start()

	fresh := s.start()
	s.requireIssuesNothing(fresh, "frond cluster bind")
	status, output := fresh.Run("cluster", "bind")
	require.Equal(t, 1, status, output)
	require.Contains(t, output, "Risks")
	require.Empty(t, s.etcdValue("/cluster"), "without --yes nothing is changed")

	s.bind(s.prepare())
	require.EqualValues(t, 1023, s.worker(fresh))
	traffic := s.startLoad(snowflake, fresh)
	old.Start()
	require.NotEqualValues(t, 1023, s.worker(old))
	s.startLoad(orders, old, fresh).requireNoFailure()
	traffic.requireNoFailure()
}

func TestCopyOfAClusterIsBoundToAPrefixOfItsOwnAndThenFitsNoOther(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.startReady(1)[0].Stop()
	original, copied := s.db, s.NewDatabase(shared.mysql)
	copied.Exec("CREATE TABLE frond_cluster LIKE " + original.Name + ".frond_cluster; INSERT INTO frond_cluster SELECT * FROM " + original.Name + ".frond_cluster")
	status, schema := s.prepare(copied.Env()).Run("schema", "--for", "mysql")
	require.Zero(t, status, schema)
	copied.Exec(schema)

	// The same prefix, so that only the pairing tells the two apart.
	staging := testbed.Env{"FROND_ETCD_ENDPOINTS": s.StartEtcd(testbed.EtcdSpec{}).Endpoints()[0]}
	s.bind(s.prepare(copied.Env(), staging))
	s.start(copied.Env(), staging).WaitReady()
	for _, mixed := range []testbed.Env{staging, copied.Env()} {
		require.Contains(t, s.requireRefusesToStart(s.prepare(mixed)), "paired with another store")
	}
}

func TestN05EtcdIsAddedToAClusterAndDroppedAgainWithNoSegmentIDRepeated(t *testing.T) {
	t.Parallel()
	s := newScene(t).useDatabase(shared.mysql)
	nodes := s.startReady(2)
	s.addTag(nodes[0], smallOrders)
	s.startLoad(orders, nodes...).requireNoFailure()

	for _, etcd := range []testbed.Env{shared.etcd.NewPrefix().Env(), {"FROND_ETCD_ENDPOINTS": ""}} {
		for _, node := range nodes {
			node.Stop()
			node.Env = node.Env.With(etcd)
		}
		require.Contains(t, s.requireRefusesToStart(nodes[0]), "frond cluster bind")
		s.bind(s.prepare(etcd))
		for _, node := range nodes {
			node.Start()
			s.takeWithin(patience, node, orders)
		}
		traffic := s.startLoad(orders, nodes...)
		traffic.awaitProgress()
		s.forget("order")
		traffic.awaitProgress()
		traffic.stop()
	}
}

func TestF02BuffersServeWhileLeafsTableIsMissingOrEmpty(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		node := s.startReady(1)[0]
		s.addTag(node, largeOrders)
		s.addTag(node, `{"biz_tag": "other"}`)
		traffic := s.startLoad(orders, node)
		traffic.awaitProgress()

		s.db.Exec("ALTER TABLE leaf_alloc RENAME TO kept")
		time.Sleep(changeWait)
		s.db.Exec("CREATE TABLE leaf_alloc (LIKE kept)")
		if s.db.IsPostgres() {
			s.db.Grant("ALL", "leaf_alloc")
		}
		time.Sleep(changeWait)
		s.db.Exec("INSERT INTO leaf_alloc SELECT * FROM kept")
		traffic.requireNoFailure()

		s.db.Exec("DELETE FROM leaf_alloc WHERE biz_tag = 'order'")
		s.eventually("the deleted row stops its tag", func() bool { return s.try(node, orders, 1).Status == http.StatusNotFound })
	})
}

func TestF08TagThatWasUnknownWorksOnceItsAddHasReturned(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	nodes := s.startReady(2)
	for i := range 40 {
		time.Sleep(poll) // more than a hundred lookups a second are a flood
		name := fmt.Sprint("tag", i)
		s.requireProblem(s.try(nodes[0], segment(name), 1).Reply, http.StatusNotFound, "unknown_tag")
		s.addTag(nodes[1], `{"biz_tag": "`+name+`"}`)
		s.take(nodes[0], segment(name), 1)
	}
}

func TestD04SecondEtcdInTheListOfEndpointsIsNeverRefilled(t *testing.T) {
	t.Parallel()
	s := newScene(t).useDatabase(shared.mysql)
	first, second := s.ownEtcd(1), s.StartEtcd(testbed.EtcdSpec{})
	both := testbed.Env{"FROND_ETCD_ENDPOINTS": first.Endpoints()[0] + "," + second.Endpoints()[0]}
	const reason = "not members of one etcd cluster"
	require.Contains(t, s.requireRefusesToStart(s.prepare(both)), reason, "nothing is founded on them")
	s.startReady(1)
	node := s.start(both)
	s.eventually("the node says what is wrong", func() bool { return strings.Contains(node.Log(), reason) })
	status, output := node.Run("check")
	require.Equal(t, 1, status, output)
	require.Contains(t, output, reason)

	first.Freeze()
	time.Sleep(5 * time.Second)
	stored, err := second.Client.Get(t.Context(), s.prefix.Path, clientv3.WithPrefix())
	require.NoError(t, err)
	require.Empty(t, stored.Kvs)
}
