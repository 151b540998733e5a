package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	serial = "/api/segment/get/serial"
	daily  = "/api/segment/get/daily"

	// headroom is what the default setting comes to for smallOrders.
	headroom = 100 * 100
)

// addKinds adds a plain, a strict and a dated tag, all with ranges of a hundred.
func (s *scene) addKinds(node *testbed.Node) (paths []string) {
	s.addTag(node, smallOrders)
	s.addTag(node, `{"biz_tag": "serial", "step": 100, "strict": true}`)
	s.addTag(node, `{"biz_tag": "daily", "step": 100, "max_step": 100, "format": {"date": "YYYY", "time_zone": "UTC", "digits": 9}}`)
	return []string{orders, serial, daily}
}

// pair is a primary and a replica. Each Env keeps a node on one of them.
type pair struct {
	primary, replica testbed.Env
	// detach lets the replica catch up and then stops replication. promote leaves
	// the primary writable.
	detach, promote func()
}

// onEachPair runs a test on MySQL and on PostgreSQL.
func onEachPair(t *testing.T, test func(*testing.T, *scene, pair)) {
	t.Parallel()
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		s := newScene(t)
		set := s.ownReplicaSet()
		delete(s.env, "FROND_MYSQL_HOSTS")
		replica := set.Replicas()[0]
		test(t, s, pair{s.db.Env(), s.db.On(replica).Env(), set.StopReplication, replica.Lead})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		s := newScene(t)
		primary := s.StartPostgres()
		s.useDatabase(primary)
		standby := primary.StartStandby()
		test(t, s, pair{s.db.Env(), s.db.On(standby).Env(), func() { standby.Detach(primary) }, standby.Promote})
	})
}

// linkToEtcd returns a link, and the setting that sends a node through it.
func (s *scene) linkToEtcd() (*testbed.Link, testbed.Env) {
	link := s.NewLink(s.prefix.Etcd.Members[0].Addr)
	return link, testbed.Env{"FROND_ETCD_ENDPOINTS": link.Addr}
}

func TestD01CutOffSideServesUpToItsCeilingAndThePromotedOneRepeatsNothing(t *testing.T) {
	onEachPair(t, func(t *testing.T, s *scene, servers pair) {
		s.useEtcd(shared.etcd)
		link, throughLink := s.linkToEtcd()
		cutOff := s.start(servers.primary, throughLink)
		cutOff.WaitReady()
		paths := s.addKinds(cutOff)
		for _, path := range paths {
			s.take(cutOff, path, 1)
		}

		servers.detach()
		link.Cut()
		servers.promote()
		other := s.start(servers.replica)
		for _, path := range paths {
			s.takeWithin(patience, other, path)
			s.take(other, path, 2*headroom)
		}
		s.requireUnavailable(s.try(cutOff, serial, 1))
		for _, path := range []string{orders, daily} {
			s.takeWithin(patience, cutOff, path)
			for range headroom / 100 {
				s.take(cutOff, path, 100)
			}
			refusal := s.drain(cutOff, path, 200)
			s.requireUnavailable(refusal)
			require.Contains(t, refusal.Body, "headroom")
		}

		t.Log("the link returns, and both servers are still writable")
		link.Heal()
		for _, path := range paths {
			s.takeWithin(patience, cutOff, path)
			s.startLoad(path, cutOff, other).awaitProgress()
		}
	})
}

func TestD03RangesTakenWithoutEtcdSurviveTheLossOfTheirNodeAndTheirCommits(t *testing.T) {
	onEachPair(t, func(t *testing.T, s *scene, servers pair) {
		s.useEtcd(shared.etcd)
		link, throughLink := s.linkToEtcd()
		doomed := s.start(throughLink)
		doomed.WaitReady()
		s.addTag(doomed, smallOrders)
		s.take(doomed, orders, 1)

		servers.detach()
		link.Cut()
		s.eventually("a range is taken without etcd", func() bool { return s.try(doomed, orders, 5000).served() })
		doomed.Kill()
		servers.promote()
		node := s.start(servers.replica)
		s.takeWithin(patience, node, orders)
		s.take(node, orders, headroom)
	})
}

func TestB05TwoWritableServersUseUpAboutTwiceWhatIsFetched(t *testing.T) {
	onEachPair(t, func(t *testing.T, s *scene, servers pair) {
		s.useEtcd(shared.etcd)
		nodes := []*testbed.Node{s.start(servers.primary)}
		nodes[0].WaitReady()
		s.addTag(nodes[0], smallOrders)
		s.take(nodes[0], orders, 1)
		servers.detach()
		servers.promote()
		nodes = append(nodes, s.start(servers.replica))
		s.takeWithin(patience, nodes[1], orders)

		for _, turn := range []int{1, 2, 15} {
			for i := range 60 {
				s.take(nodes[i/turn%2], orders, 100)
			}
		}
		const buffered = 2 * 200
		require.LessOrEqual(t, s.ledger(orders).Highest(), 2*(s.ledger(orders).Count()+buffered)+headroom)
	})
}

func TestD10StaleReadsUnderTheRowLockRepeatNoID(t *testing.T) {
	t.Parallel()
	// Without etcd, so that only the database's compare-and-set stands in the way.
	s := newScene(t).useDatabase(shared.mysql)
	link, throughLink := s.linkToDatabase()
	link.SnapshotAtBegin()
	s.env = s.env.With(throughLink)
	nodes := s.startReady(3)
	for _, path := range s.addKinds(nodes[0]) {
		traffic := s.startLoad(path, nodes...)
		for range 5 {
			traffic.awaitProgress()
		}
		traffic.stop()
	}
}

func TestN01RunningNodesPutBackAllThatAFailoverLoses(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	set := s.ownReplicaSet()
	nodes := s.startReady(4)
	busy, idle := nodes[:3], nodes[3]
	s.addTag(idle, smallOrders)
	s.addTag(idle, `{"biz_tag": "warm", "step": 10000000}`)
	set.StopReplication()
	for _, node := range busy {
		s.takeWithin(patience, node, orders)
		s.take(node, orders, 2*headroom)
	}
	warm := s.startLoad(segment("warm"), busy...)
	warm.awaitProgress()

	highest := s.ledger(orders).Highest()
	s.failOverLosingCommits(set)
	require.Greater(t, s.takeWithin(patience, idle, orders), highest)
	s.take(idle, segment("warm"), 100_000)
	warm.requireNoFailure()
}

func TestN02FailoverSkipsWhatADeadOrCutOffNodeTookWithinTheHeadroom(t *testing.T) {
	onEachPair(t, func(t *testing.T, s *scene, servers pair) {
		dead, cutOff := s.start(servers.primary), s.start(servers.primary)
		dead.WaitReady()
		paths := s.addKinds(dead)
		for _, path := range paths {
			s.take(dead, path, 1)
		}
		servers.detach()
		for _, path := range paths {
			s.eventually("commits go on without the replicas", func() bool { return s.try(dead, path, headroom/4).served() })
		}
		dead.Kill()

		servers.promote()
		other := s.start(servers.replica)
		for _, path := range paths {
			s.takeWithin(patience, other, path)
			s.take(other, path, 2*headroom)
			s.take(cutOff, path, headroom/4)
		}
	})
}

func TestN03MaxIDSetBackByHandRepeatsNothingOnANewNode(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *scene) {
		first := s.startReady(1)[0]
		s.addTag(first, smallOrders)
		s.take(first, orders, 1000)
		first.Kill()
		s.db.SetMaxID("order", 1)
		status, output := s.prepare().Run("check")
		require.Equal(t, 1, status, output)
		require.Contains(t, output, "below its fence")
		node := s.start()
		require.Greater(t, s.takeWithin(10*time.Second, node, orders), int64(1000))
		s.requireRewindReported(node)
	})
}
