package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/internal/testbed"
)

func pool(workers string) testbed.Env { return testbed.Env{"FROND_SNOWFLAKE_WORKER_RANGE": workers} }

// useSlotsInDatabase makes the scene's database its registry, for a cluster without etcd.
func (s *scene) useSlotsInDatabase() *scene {
	s.env = s.env.With(testbed.Env{"FROND_SNOWFLAKE_REGISTRY": "database", "FROND_DATABASE_CONNECTIONS": "2"})
	return s
}

// onEachRegistry runs a test with the slots in etcd, and in the database.
func onEachRegistry(t *testing.T, parallel bool, test func(*testing.T, *scene)) {
	for name, use := range map[string]func(*scene){
		"etcd":        func(s *scene) { s.useEtcd(shared.etcd) },
		"N4 database": func(s *scene) { s.useDatabase(shared.mysql).useSlotsInDatabase() },
	} {
		t.Run(name, func(t *testing.T) {
			if parallel {
				t.Parallel()
			}
			s := newScene(t)
			use(s)
			test(t, s)
		})
	}
}

// linkToRegistry returns a link, and the setting that sends a node through it.
func (s *scene) linkToRegistry() (*testbed.Link, testbed.Env) {
	if s.prefix.Etcd == nil {
		return s.linkToDatabase()
	}
	link := s.NewLink(s.prefix.Etcd.Members[0].Addr)
	return link, testbed.Env{"FROND_ETCD_ENDPOINTS": link.Addr}
}

// listedSlot is a slot in use, as a node reads it from its registry.
type listedSlot struct {
	Worker  int64 `json:"worker_id"`
	Node    string
	Live    bool
	Floor   time.Time
	Ceiling time.Time
}

// listed is empty for a slot that is free, and while reader cannot reach its registry.
func (s *scene) listed(reader *testbed.Node, worker int64) listedSlot {
	s.t.Helper()
	var answer struct{ Workers []listedSlot }
	if reply := reader.Call(http.MethodGet, "/api/admin/workers", ""); reply.Err() == nil {
		require.NoError(s.t, json.Unmarshal([]byte(reply.Body), &answer))
	}
	for _, slot := range answer.Workers {
		if slot.Worker == worker {
			return slot
		}
	}
	return listedSlot{}
}

// requireKeepsSlot expects that node still issues as worker, and that the registry says so.
func (s *scene) requireKeepsSlot(node *testbed.Node, worker int64) {
	s.t.Helper()
	id := s.takeWithin(patience, node, snowflake)
	s.eventually("the registry has the node's slot, live and above its IDs", func() bool {
		slot := s.listed(node, worker)
		return slot.Node == nameOf(node) && slot.Live && !timeOf(id).After(slot.Ceiling)
	})
	require.Equal(s.t, worker, workerOf(s.take(node, snowflake, 1)[0]))
}

func TestW01TwentyNodesStartedAtOnceGetTwentyWorkerIDs(t *testing.T) {
	onEachRegistry(t, false, func(t *testing.T, s *scene) {
		// The distance keeps each claim in flight while the others choose.
		link, env := s.linkToRegistry()
		link.Delay(10 * time.Millisecond)
		s.env = s.env.With(env)
		nodes := s.startReady(20)

		holders := map[int64]*testbed.Node{}
		for _, node := range nodes {
			holders[s.worker(node)] = node
		}
		require.Len(t, holders, len(nodes))
		s.startLoad(snowflake, nodes...).requireNoFailure()
		for worker, node := range holders {
			s.requireKeepsSlot(node, worker)
		}
	})
}

func TestW04NobodyGetsTheSlotOfASilentNodeBelowItsCeiling(t *testing.T) {
	t.Parallel()
	onEachRegistry(t, true, func(t *testing.T, s *scene) {
		s.env = s.env.With(pool("1021-1023"))
		link, env := s.linkToRegistry()
		frozen, cutOff, witness := s.start(), s.start(env), s.start()
		silent := map[*testbed.Node]int64{frozen: s.worker(frozen), cutOff: s.worker(cutOff)}
		for node, worker := range silent {
			s.requireKeepsSlot(node, worker)
		}
		s.worker(witness)
		traffic := s.startLoad(snowflake, cutOff, witness)

		frozen.Freeze()
		link.Cut()
		for node, worker := range silent {
			s.eventually("the slot is no longer live", func() bool {
				slot := s.listed(witness, worker)
				return slot.Node == nameOf(node) && !slot.Live
			})
		}
		s.requireUnavailableFor(4*time.Second, snowflake, s.start())

		frozen.Thaw()
		link.Heal()
		for node, worker := range silent {
			s.requireKeepsSlot(node, worker)
		}
		traffic.requireNoFailure()
	})
}

func TestW10FullPoolSaysWhenASlotFreesAndWhatToSet(t *testing.T) {
	t.Parallel()
	onEachRegistry(t, true, func(t *testing.T, s *scene) {
		s.env = s.env.With(pool("7-7"))
		holder := s.start()
		require.EqualValues(t, 7, s.worker(holder))
		holder.Stop()
		waiting := s.start()
		frees := s.listed(waiting, 7).Ceiling
		require.WithinDuration(t, time.Now().Add(time.Hour), frees, time.Minute, "a clean stop keeps the slot for the reserve")

		var refusal outcome
		s.eventually("the node has looked at the pool", func() bool {
			refusal = s.try(waiting, snowflake, 1)
			s.requireUnavailable(refusal)
			return strings.Contains(refusal.Body, frees.Format("2006-01-02T15:04"))
		})
		require.Regexp(t, `(?i)snowflake.reserve`, refusal.Body)

		t.Log("with no reserve, a clean stop passes the slot on")
		holder.Env["FROND_SNOWFLAKE_RESERVE"] = "0s"
		holder.Start()
		s.requireKeepsSlot(holder, 7)
		last := s.take(holder, snowflake, 1)[0]
		holder.Stop()
		require.Greater(t, s.takeWithin(patience, waiting, snowflake), last)
		require.False(t, s.listed(waiting, 7).Floor.Before(timeOf(last)))
	})
}

func TestHolderThatFindsAnotherOwnerTakesANewSlot(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	nodes := s.startReady(2)
	ousted, owner := s.worker(nodes[0]), s.worker(nodes[1])
	traffic := s.startLoad(snowflake, nodes...)

	_, err := shared.etcd.Client.Put(t.Context(), s.prefix.Path+workerKey(ousted, "slot"), `{"version":1,"token":"T","node":"rival","ceiling_ms":9000000000000,"generation":9000000000000}`)
	require.NoError(t, err)
	s.within(changeWait, "the slot is given up", func() bool {
		o := s.try(nodes[0], snowflake, 1)
		return !o.served() || workerOf(o.ids[0]) != ousted
	})
	require.NotContains(t, []int64{ousted, owner}, s.worker(nodes[0]))
	traffic.awaitProgress()
}

// holdSlots starts two nodes under snowflake load, and returns a check that they
// have kept serving and kept their slots.
func (s *scene) holdSlots() (nodes []*testbed.Node, requireUndisturbed func()) {
	nodes = s.startReady(2)
	workers := []int64{s.worker(nodes[0]), s.worker(nodes[1])}
	traffic := s.startLoad(snowflake, nodes...)
	return nodes, func() {
		s.t.Helper()
		for i, node := range nodes {
			s.requireKeepsSlot(node, workers[i])
		}
		traffic.requireNoFailure()
	}
}

func TestW11NodesKeepTheirSlotsThroughCompactionAndALostLeader(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	etcd := s.ownEtcd(3)
	_, requireUndisturbed := s.holdSlots()

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	latest, err := etcd.Client.Put(ctx, "/elsewhere", "")
	require.NoError(t, err)
	_, err = etcd.Client.Compact(ctx, latest.Header.Revision, clientv3.WithCompactPhysical())
	require.NoError(t, err)
	etcd.Leader().Kill()

	require.EqualValues(t, 1021, s.worker(s.start()))
	// Past the life of a lease, which the holders must renew through the new leader.
	time.Sleep(13 * time.Second)
	requireUndisturbed()
}

func TestW11WipedEtcdGivesNoRunningNodesSlotAway(t *testing.T) {
	s := newScene(t)
	etcd := s.ownEtcd(1)
	holders, requireUndisturbed := s.holdSlots()

	// The holders are held back, so that the newcomer is the first to find etcd empty.
	for _, holder := range holders {
		holder.Freeze()
	}
	etcd.Wipe()
	etcd.Start()
	newcomer := s.prepare()
	newcomer.Launch()
	s.eventually("the newcomer has pinned the layout", func() bool { return s.etcdValue("/layout") != "" })
	time.Sleep(300 * time.Millisecond)
	for _, holder := range holders {
		holder.Thaw()
	}

	require.EqualValues(t, 1021, s.worker(newcomer))
	requireUndisturbed()
}

func TestW11HolderRepairsTheFencesOfAWipedEtcd(t *testing.T) {
	t.Parallel()
	s := newScene(t).useDatabase(shared.mysql)
	etcd := s.ownEtcd(1)
	node := s.startReady(1)[0]
	s.addTag(node, smallOrders)
	s.warm(node)

	etcd.Wipe()
	etcd.Start()
	s.awaitFenceAboveIssued()
}

// startAhead starts nodes, and thaws the frozen holders only when those have
// had their first look at the registry.
func (s *scene) startAhead(holders []*testbed.Node, nodes ...*testbed.Node) {
	for _, node := range nodes {
		node.Launch()
	}
	for _, node := range nodes {
		node.WaitUp()
	}
	for _, holder := range holders {
		holder.Thaw()
	}
}

func TestD08RestoredEtcdLeavesEachNodeItsSlot(t *testing.T) {
	s := newScene(t)
	etcd := s.ownEtcd(1)
	former := s.start(testbed.Env{"FROND_SNOWFLAKE_RESERVE": "0s"})
	s.requireKeepsSlot(former, 1023)
	snapshot := etcd.Snapshot()
	former.Stop()
	// In the snapshot, one holder's slot has its former owner and the other's has none.
	holders, requireUndisturbed := s.holdSlots()
	require.ElementsMatch(t, []int64{1023, 1022}, []int64{s.worker(holders[0]), s.worker(holders[1])})

	// The holders are held back, so that two starting nodes see the snapshot first.
	etcd.Restore(snapshot)
	for _, holder := range holders {
		holder.Freeze()
	}
	etcd.Start()
	require.Equal(t, nameOf(former), s.slotOf(1023).Node)
	newcomer := s.prepare()
	s.startAhead(holders, newcomer, former)

	require.ElementsMatch(t, []int64{1021, 1020}, []int64{s.worker(newcomer), s.worker(former)})
	s.startLoad(snowflake, newcomer, former).requireNoFailure()
	requireUndisturbed()
}

func TestD14MemberThatIsCutOffFromTheOthersGoesUnnoticed(t *testing.T) {
	s := newScene(t).useDatabase(shared.mysql)
	etcd := s.StartEtcd(testbed.EtcdSpec{Members: 3, Divisible: true})
	s.useEtcd(etcd)
	// Nodes begin with the first endpoint, which is not to be the leader.
	members := slices.Clone(etcd.Members)
	if members[0] == etcd.Leader() {
		slices.Reverse(members)
	}
	s.env["FROND_ETCD_ENDPOINTS"] = members[0].Addr + "," + members[1].Addr + "," + members[2].Addr
	node := s.startReady(1)[0]
	s.addTag(node, `{"biz_tag": "order", "strict": true}`)
	s.takeWithin(patience, node, orders)

	etcd.Isolate(members[0])
	time.Sleep(2 * time.Second)
	joiner := s.start()
	s.worker(joiner)
	s.startLoad(orders, node, joiner).requireNoFailure()
	require.NotContains(t, joiner.Log(), "etcd is unavailable")
}

func TestN04NodesStartAndServeOnTheirFilesWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	s := newScene(t).useDatabase(shared.mysql).useSlotsInDatabase()
	link, env := s.linkToRegistry()
	s.env = s.env.With(env)
	node := s.start()
	worker := s.worker(node)
	copied := s.prepare()
	node.Freeze()
	s.CopyDir(node.DataDir(), copied.DataDir())
	node.Thaw()

	link.Cut()
	for _, end := range []func(){node.Kill, func() { node.Stop() }} { // W2
		end()
		node.Start()
		require.Equal(t, worker, workerOf(s.take(node, snowflake, 1)[0]))
	}
	copied.Start()
	fresh := s.start()
	s.requireUnavailableFor(time.Second, snowflake, copied, fresh) // W5 and W3

	link.Heal()
	require.ElementsMatch(t, []int64{worker - 1, worker - 2}, []int64{s.worker(copied), s.worker(fresh)})
	s.requireKeepsSlot(node, worker)
}

func TestN04FailoverThatLosesClaimsGivesNoRunningNodesSlotAway(t *testing.T) {
	s := newScene(t)
	set := s.ownReplicaSet()
	s.useSlotsInDatabase()
	former := s.start(testbed.Env{"FROND_SNOWFLAKE_RESERVE": "0s"})
	s.requireKeepsSlot(former, 1023)
	former.Stop()
	set.CatchUp()
	set.StopReplication()
	holders, requireUndisturbed := s.holdSlots()

	// The holders are held back, so that the newcomers reach the new primary first.
	for _, holder := range holders {
		holder.Freeze()
	}
	s.failOver(set)
	newcomers := []*testbed.Node{s.prepare(), s.prepare()}
	s.startAhead(holders, newcomers...)

	require.ElementsMatch(t, []int64{1021, 1020}, []int64{s.worker(newcomers[0]), s.worker(newcomers[1])})
	s.startLoad(snowflake, newcomers...).requireNoFailure()
	requireUndisturbed()
	for _, holder := range holders {
		require.Contains(t, holder.Log(), "repairing it", "its claim was lost")
	}
}

func TestW12NodeWithAnotherLayoutRefusesToStart(t *testing.T) {
	t.Parallel()
	others := []struct {
		env testbed.Env
		// shown is what differs in the two layouts.
		shown []string
	}{
		{testbed.Env{"FROND_SNOWFLAKE_EPOCH": "2020-01-01T00:00:00Z"}, []string{"1288834974657", "1577836800000"}},
		{testbed.Env{"FROND_SNOWFLAKE_WORKER_BITS": "9", "FROND_SNOWFLAKE_SEQUENCE_BITS": "13"}, []string{"41/0/10/0/12", "41/0/9/0/13"}},
	}
	onEachRegistry(t, true, func(t *testing.T, s *scene) {
		used := s.start()
		s.worker(used)
		used.Stop()
		env := used.Env
		for _, other := range others {
			used.Env = env.With(other.env)
			for where, node := range map[string]*testbed.Node{"the data directory": used, "the cluster": s.prepare(other.env)} {
				output := s.requireRefusesToStart(node)
				for _, part := range append(other.shown, where+" has the snowflake layout") {
					require.Contains(t, output, part)
				}
			}
		}
	})
}

func TestN05SlotsMoveWithTheClusterToEtcdAndBack(t *testing.T) {
	t.Parallel()
	s := newScene(t).useDatabase(shared.mysql)
	inDatabase, inEtcd := testbed.Env{"FROND_SNOWFLAKE_REGISTRY": "database"}, shared.etcd.NewPrefix().Env()
	first := s.start(inDatabase)
	require.EqualValues(t, 1023, s.worker(first))
	first.Stop()

	for i, move := range []struct {
		flags []string
		env   testbed.Env
	}{{nil, inEtcd}, {[]string{"--drop-etcd"}, inDatabase}} {
		status, output := s.prepare(inEtcd).Run(append([]string{"cluster", "bind", "--yes"}, move.flags...)...)
		require.Zero(t, status, output)
		newcomer := s.start(move.env)
		require.EqualValues(t, 1022-i, s.worker(newcomer), "the stopped nodes' slots are still theirs")
		newcomer.Stop()
	}
	first.Start()
	s.requireKeepsSlot(first, 1023)
}

func TestEtcdIsNotDroppedUnderANodeThatTheDatabaseDoesNotKnow(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.startReady(1)[0].Stop()
	onlyEtcd := s.start(testbed.Env{"FROND_MYSQL_DSN": ""})
	s.worker(onlyEtcd)
	status, output := s.prepare().Run("cluster", "bind", "--drop-etcd", "--yes")
	require.Equal(t, 1, status, output)
	require.Contains(t, output, nameOf(onlyEtcd))

	onlyEtcd.Stop()
	status, output = s.prepare().Run("cluster", "bind", "--drop-etcd", "--yes")
	require.Zero(t, status, output)
	require.Contains(t, s.requireRefusesToStart(onlyEtcd), "belongs to cluster")
}

func TestF05FullEtcdFailsTheCheckAndShowsInTheStatusWhileSnowflakesGoOn(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	etcd := s.StartEtcd(testbed.EtcdSpec{Flags: []string{"--quota-backend-bytes=2000000"}})
	node := s.useEtcd(etcd).startReady(1)[0]
	status, output := s.prepare().Run("check")
	require.Zero(t, status, output)
	traffic := s.startLoad(snowflake, node)

	s.eventually("etcd is full", func() bool {
		_, err := etcd.Client.Put(t.Context(), "/filler", strings.Repeat("x", 500_000))
		return errors.Is(err, rpctypes.ErrNoSpace)
	})
	status, output = s.prepare().Run("check")
	require.Equal(t, 1, status, output)
	require.Contains(t, output, "etcd is full")
	s.eventually("the status says so", func() bool {
		return strings.Contains(node.Call(http.MethodGet, "/api/admin/status", "").Body, "etcd is full")
	})
	traffic.requireNoFailure()
}
