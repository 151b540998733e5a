package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	// storeWait is the longest that a request may wait for a store.
	storeWait = 3 * time.Second
	// changeWait is the longest that a change to a tag may take to reach a node.
	changeWait = 5 * time.Second
	// patience bounds waits for which the product promises no time.
	patience = 45 * time.Second
	poll     = 25 * time.Millisecond

	snowflake = "/api/snowflake/get/any"
	orders    = "/api/segment/get/order"

	// smallOrders is fetched a hundred IDs at a time, so that any load depends on the stores.
	smallOrders = `{"biz_tag": "order", "step": 100, "max_step": 100}`
	// largeOrders outlasts any test on its first range.
	largeOrders = `{"biz_tag": "order", "step": 10000000}`
)

func segment(tag string) string { return "/api/segment/get/" + url.PathEscape(tag) }

// scene is one test's stores and nodes. Every ID taken through it is kept, and
// the test fails if one repeats or if a node's IDs do not rise.
type scene struct {
	*testbed.Bed
	t *testing.T

	server testbed.Server
	db     testbed.Database
	prefix testbed.Prefix
	// env is given to every new node.
	env testbed.Env
	// unordered says that IDs need not rise, as scrambled ones do not.
	unordered bool

	mu      sync.Mutex
	ledgers map[string]*testbed.Ledger
	latest  map[series]int64
}

// series is the IDs of one route on one node.
type series struct {
	node *testbed.Node
	path string
}

// newScene returns a scene without stores, whose nodes are standalone.
func newScene(t *testing.T) *scene {
	s := &scene{
		Bed: testbed.New(t), t: t, env: testbed.Env{"FROND_LOG_FORMAT": "json"},
		ledgers: map[string]*testbed.Ledger{}, latest: map[series]int64{},
	}
	t.Cleanup(func() {
		for path, ledger := range s.ledgers {
			assert.NoError(t, ledger.Check(), path)
		}
	})
	return s
}

// newCluster returns a scene on the shared MySQL and etcd.
func newCluster(t *testing.T) *scene {
	return newScene(t).useDatabase(shared.mysql).useEtcd(shared.etcd)
}

func (s *scene) useDatabase(server testbed.Server) *scene {
	s.server, s.db = server, s.NewDatabase(server)
	s.env = s.env.With(s.db.Env())
	return s
}

// eachDatabase runs a test on the shared MySQL and on the shared PostgreSQL, in turn.
func eachDatabase(t *testing.T, test func(*testing.T, testbed.Server)) {
	t.Run("mysql", func(t *testing.T) { test(t, shared.mysql) })
	t.Run("postgres", func(t *testing.T) { test(t, shared.postgres()) })
}

// onEachDatabase runs a test on both at once, and beside other tests.
func onEachDatabase(t *testing.T, test func(*testing.T, *scene)) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, server testbed.Server) {
		t.Parallel()
		test(t, newScene(t).useDatabase(server))
	})
}

// onEachCluster is onEachDatabase with the shared etcd.
func onEachCluster(t *testing.T, test func(*testing.T, *scene)) {
	onEachDatabase(t, func(t *testing.T, s *scene) { test(t, s.useEtcd(shared.etcd)) })
}

func (s *scene) useEtcd(etcd *testbed.Etcd) *scene {
	s.prefix = etcd.NewPrefix()
	s.env = s.env.With(s.prefix.Env())
	return s
}

func (s *scene) ownMySQL() *testbed.MySQL {
	server := s.StartMySQL()
	s.useDatabase(server)
	return server
}

func (s *scene) ownEtcd(members int) *testbed.Etcd {
	etcd := s.StartEtcd(testbed.EtcdSpec{Members: members})
	s.useEtcd(etcd)
	return etcd
}

func (s *scene) ownReplicaSet() *testbed.ReplicaSet {
	set := s.StartReplicaSet()
	s.useDatabase(set.Primary)
	set.CatchUp()
	s.env = s.env.With(set.Env())
	return set
}

// linkToDatabase returns a link, and the setting that sends a node through it.
func (s *scene) linkToDatabase() (*testbed.Link, testbed.Env) {
	link := s.NewLink(s.db.Addr)
	return link, s.db.Via(link.Addr).Env()
}

// prepare returns a node that has not been started.
func (s *scene) prepare(envs ...testbed.Env) *testbed.Node {
	return s.NewNode(shared.binary, s.env.With(envs...))
}

// start returns a node that is live, though perhaps not ready.
func (s *scene) start(envs ...testbed.Env) *testbed.Node {
	s.t.Helper()
	return s.StartNode(shared.binary, s.env.With(envs...))
}

// startReady returns count nodes that are ready.
func (s *scene) startReady(count int) []*testbed.Node {
	s.t.Helper()
	nodes := make([]*testbed.Node, count)
	for i := range nodes {
		nodes[i] = s.prepare()
		nodes[i].Launch()
	}
	for _, node := range nodes {
		node.WaitReady()
	}
	return nodes
}

// requireRefusesToStart starts node, expects it to exit with 1, and returns what it printed.
func (s *scene) requireRefusesToStart(node *testbed.Node) string {
	s.t.Helper()
	before := len(node.Log())
	node.Launch()
	s.eventually("the node exits", func() bool { return !node.Running() })
	require.Equal(s.t, 1, node.Wait())
	return node.Log()[before:]
}

func (s *scene) addTag(node *testbed.Node, tag string) {
	s.t.Helper()
	reply := node.AddTag(tag)
	require.Equal(s.t, http.StatusCreated, reply.Status, reply.Body)
}

func (s *scene) removeTag(node *testbed.Node, name string) {
	s.t.Helper()
	reply := node.Call(http.MethodDelete, "/api/admin/tags/"+name, "")
	require.Equal(s.t, http.StatusNoContent, reply.Status, reply.Body)
}

func (s *scene) ledger(path string) *testbed.Ledger {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ledgers[path] == nil {
		s.ledgers[path] = &testbed.Ledger{}
	}
	return s.ledgers[path]
}

// outcome is a reply, the IDs in it, and how long it took.
type outcome struct {
	testbed.Reply
	ids  []int64
	took time.Duration
}

func (o outcome) served() bool { return o.Status == http.StatusOK }

// ask takes IDs from any server and keeps them. Any goroutine may call it.
func (s *scene) ask(client *testbed.Client, path string, count int) outcome {
	began := time.Now()
	o := outcome{Reply: client.Take(path, count)}
	o.took = time.Since(began)
	if o.served() {
		var err error
		if o.ids, err = o.IDs(); err != nil || len(o.ids) != count {
			s.t.Errorf("%s gave %d IDs of %d: %v", path, len(o.ids), count, err)
		}
		s.ledger(path).Record(client.URL, o.ids)
	}
	return o
}

// try is ask on a node, whose IDs must exceed all that it had returned before
// the request was sent, in this life or an earlier one.
func (s *scene) try(node *testbed.Node, path string, count int) outcome {
	key := series{node, path}
	s.mu.Lock()
	last := s.latest[key]
	s.mu.Unlock()
	o := s.ask(node.Client, path, count)
	for _, id := range o.ids {
		if id <= last && !s.unordered && !s.t.Failed() {
			s.t.Errorf("%s%s returned %d after %d", node.URL, path, id, last)
		}
		last = id
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest[key] = max(s.latest[key], last)
	return o
}

// take returns IDs that node must serve at the first request.
func (s *scene) take(node *testbed.Node, path string, count int) []int64 {
	s.t.Helper()
	o := s.try(node, path, count)
	require.NoError(s.t, o.Err(), path)
	return o.ids
}

// takeWithin returns the first ID that node serves, which must come within limit.
func (s *scene) takeWithin(limit time.Duration, node *testbed.Node, path string) int64 {
	s.t.Helper()
	began := time.Now()
	for {
		o := s.try(node, path, 1)
		require.Less(s.t, time.Since(began), limit, "%s did not serve in time; last: %d %s", path, o.Status, o.Body)
		if o.served() {
			return o.ids[0]
		}
		time.Sleep(poll)
	}
}

// drain takes IDs until node refuses even one, and returns the refusal. It must
// come before most IDs have.
func (s *scene) drain(node *testbed.Node, path string, most int) outcome {
	s.t.Helper()
	for range most + 1 {
		if o := s.try(node, path, 1); !o.served() {
			return o
		}
	}
	require.FailNow(s.t, fmt.Sprintf("%s served more than %d IDs", path, most))
	return outcome{}
}

func (s *scene) requireProblem(reply testbed.Reply, status int, code string) {
	s.t.Helper()
	require.Equal(s.t, status, reply.Status, reply.Body)
	require.Equal(s.t, code, reply.Code(), reply.Body)
}

func (s *scene) requireUnavailable(o outcome) {
	s.t.Helper()
	s.requireProblem(o.Reply, http.StatusServiceUnavailable, "unavailable")
	require.NotEmpty(s.t, o.Header.Get("Retry-After"))
}

// requireUnavailableFor asks the nodes again and again, and expects only 503.
func (s *scene) requireUnavailableFor(span time.Duration, path string, nodes ...*testbed.Node) {
	s.t.Helper()
	for began := time.Now(); time.Since(began) < span; time.Sleep(4 * poll) {
		for _, node := range nodes {
			s.requireUnavailable(s.try(node, path, 1))
		}
	}
}

// within waits for holds on the test's own goroutine, where it may use require.
func (s *scene) within(limit time.Duration, what string, holds func() bool) {
	s.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(poll) {
		require.Less(s.t, time.Since(began), limit, "waiting until %s", what)
	}
}

func (s *scene) eventually(what string, holds func() bool) {
	s.t.Helper()
	s.within(patience, what, holds)
}

func (s *scene) await(event <-chan struct{}, what string) {
	s.t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		require.FailNow(s.t, "waiting until "+what)
	}
}
