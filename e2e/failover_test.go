package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func (s *scene) failOver(set *testbed.ReplicaSet) {
	s.t.Helper()
	set.Primary.Kill()
	set.Promote()
	s.db = s.db.On(set.Primary)
}

// failOverLosingCommits is failOver after StopReplication. It makes sure that the
// new primary would give out IDs of the tag order again.
func (s *scene) failOverLosingCommits(set *testbed.ReplicaSet) {
	s.t.Helper()
	require.Less(s.t, s.db.On(set.Replicas()[0]).MaxID("order"), s.ledger(orders).Highest(), "no commit is lost")
	s.failOver(set)
}

// requireUnnoticed runs failover under load: a warm tag must fail no request, and
// a tag that needs the database must come back.
func (s *scene) requireUnnoticed(failover func()) {
	s.t.Helper()
	nodes := s.startReady(2)
	s.addTag(nodes[0], smallOrders)
	s.addTag(nodes[0], `{"biz_tag": "warm", "step": 10000000}`)
	warm, fetching := s.startLoad(segment("warm"), nodes...), s.startLoad(orders, nodes...)
	warm.awaitProgress()
	fetching.awaitProgress()

	failover()
	promoted := s.db.MaxID("order")
	fetching.awaitProgress()
	fetching.awaitProgress()
	require.Greater(s.t, s.db.MaxID("order"), promoted, "fetches reach the new primary")
	warm.requireNoFailure()
}

func TestS06FailoverFailsNoRequestOnAWarmTag(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	set := s.ownReplicaSet()
	s.requireUnnoticed(func() { s.failOver(set) })
}

func TestS07FailoverThatLosesCommitsRepeatsNoID(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	set := s.ownReplicaSet()
	nodes := s.startReady(3)
	busy, idle := nodes[:2], nodes[2]
	s.addTag(idle, smallOrders)
	traffic := s.startLoad(orders, busy...)
	traffic.awaitProgress()
	set.StopReplication()
	traffic.awaitProgress()
	traffic.awaitProgress()

	// The node that knows nothing of the lost ranges gets to the new primary first.
	for _, node := range busy {
		node.Freeze()
	}
	highest := s.ledger(orders).Highest()
	s.failOverLosingCommits(set)
	require.Greater(t, s.takeWithin(patience, idle, orders), highest)
	s.requireRewindReported(idle)
	for _, node := range busy {
		node.Thaw()
	}
	s.startLoad(orders, nodes...).awaitProgress()
}

func TestS08NodeLeavesAReadOnlyPrimaryEvenAsASuperUser(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	set := s.ownReplicaSet()
	super := s.db
	super.Account = testbed.Account{User: "root"}
	nodes := []*testbed.Node{s.start(), s.start(super.Env())}
	s.addTag(nodes[0], smallOrders)
	traffic := s.startLoad(orders, nodes...)
	traffic.awaitProgress()

	// Not super_read_only: the server would still take the SUPER user's writes.
	set.Primary.Exec("SET GLOBAL read_only = ON")
	set.CatchUp()
	successor := set.Replicas()[0]
	successor.Lead()
	traffic.awaitProgress()

	onOld, onNew := s.db.MaxID("order"), s.db.On(successor).MaxID("order")
	traffic.awaitProgress()
	require.Equal(t, onOld, s.db.MaxID("order"), "a node still writes to the read-only server")
	require.Greater(t, s.db.On(successor).MaxID("order"), onNew)
}

func TestS08TwoWritableHostsAreReportedAndRepeatNoID(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	set := s.ownReplicaSet()
	settled := s.startReady(1)[0]
	s.addTag(settled, smallOrders)
	s.warm(settled)
	set.CatchUp()

	rival := set.Replicas()[0]
	rival.Lead()
	onRival := s.start(s.db.On(rival).Env(), testbed.Env{"FROND_MYSQL_HOSTS": rival.Addr})
	choosing := s.start()
	traffic := s.startLoad(orders, settled, onRival, choosing)
	for range 3 {
		traffic.awaitProgress()
	}
	traffic.stop()
	s.eventually("two writable hosts are reported", func() bool {
		return s.metric(settled, "frond_mysql_writable_hosts") == 2 &&
			strings.Contains(settled.Log(), "more than one MySQL host is writable")
	})

	t.Log("without etcd's fence a node does not choose")
	s.requireUnavailableFor(2*time.Second, orders, s.start(testbed.Env{"FROND_ETCD_ENDPOINTS": ""}))
}

func TestS09ProxySwitchingBackEndsFailsNoRequestOnAWarmTag(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	set := s.ownReplicaSet()
	proxy := s.StartHAProxy(set.Addrs(), "mode tcp")
	for _, replica := range set.Replicas() {
		proxy.Disable(replica.Addr)
	}
	delete(s.env, "FROND_MYSQL_HOSTS")
	s.env = s.env.With(s.db.Via(proxy.Addr).Env())

	s.requireUnnoticed(func() {
		old := set.Primary
		s.failOver(set)
		proxy.Disable(old.Addr)
		proxy.Enable(set.Primary.Addr)
	})
}
