package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/internal/testbed"
)

func pool(workers string) testbed.Env { return testbed.Env{"FROND_SNOWFLAKE_WORKER_RANGE": workers} }

func (s *scene) awaitLeaseEnd(worker int64) {
	s.t.Helper()
	s.eventually("the lease has ended", func() bool { return s.etcdValue(workerKey(worker, "live")) == "" })
}

// requireKeepsSlot expects that node still issues as worker, and that etcd says so.
func (s *scene) requireKeepsSlot(node *testbed.Node, worker int64) {
	s.t.Helper()
	s.eventually("etcd has the node's slot and lease", func() bool {
		return s.slotOf(worker).Node == nameOf(node) && s.etcdValue(workerKey(worker, "live")) != ""
	})
	id := s.take(node, snowflake, 1)[0]
	require.Equal(s.t, worker, workerOf(id))
	require.LessOrEqual(s.t, timeOf(id).UnixMilli(), s.slotOf(worker).CeilingMs)
}

func TestW01TwentyNodesStartedAtOnceGetTwentyWorkerIDs(t *testing.T) {
	s := newScene(t).useEtcd(shared.etcd)
	// The distance keeps each claim in flight while the others choose.
	link := s.NewLink(shared.etcd.Members[0].Addr)
	link.Delay(20 * time.Millisecond)
	s.env["FROND_ETCD_ENDPOINTS"] = link.Addr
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
}

func TestW04NobodyGetsTheSlotOfASilentNodeBelowItsCeiling(t *testing.T) {
	t.Parallel()
	for name, silence := range map[string]func(*testbed.Node, *testbed.Link) (end func()){
		"frozen": func(node *testbed.Node, _ *testbed.Link) func() {
			node.Freeze()
			return node.Thaw
		},
		"cut off": func(_ *testbed.Node, link *testbed.Link) func() {
			link.Cut()
			return link.Heal
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t).useEtcd(shared.etcd)
			s.env = s.env.With(pool("1022-1023"))
			link := s.NewLink(shared.etcd.Members[0].Addr)
			silent := s.start(testbed.Env{"FROND_ETCD_ENDPOINTS": link.Addr})
			worker := s.worker(silent)
			s.requireKeepsSlot(silent, worker)
			traffic := s.startLoad(snowflake, silent)

			end := silence(silent, link)
			s.awaitLeaseEnd(worker)
			joined := s.start()
			require.NotEqual(t, worker, s.worker(joined))
			// The pool is full now, but for the slot whose lease has ended.
			s.requireUnavailableFor(2*time.Second, snowflake, s.start())

			end()
			s.requireKeepsSlot(silent, worker)
			s.startLoad(snowflake, joined).requireNoFailure()
			traffic.awaitProgress()
		})
	}
}

func TestW10FullPoolSaysWhenASlotFreesAndWhatToSet(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	s.env = s.env.With(pool("7-7"))
	holder := s.start()
	require.EqualValues(t, 7, s.worker(holder))
	holder.Stop()
	frees := time.UnixMilli(s.slotOf(7).CeilingMs).UTC()
	require.WithinDuration(t, time.Now().Add(time.Hour), frees, time.Minute, "a clean stop keeps the slot for the reserve")

	waiting := s.start()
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
	last := s.takeWithin(patience, holder, snowflake)
	require.EqualValues(t, 7, workerOf(last))
	holder.Stop()
	require.Greater(t, s.takeWithin(patience, waiting, snowflake), last)
	require.GreaterOrEqual(t, s.slotOf(7).FloorMs, timeOf(last).UnixMilli())
}

func TestHolderThatFindsAnotherOwnerTakesANewSlot(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	nodes := s.startReady(2)
	ousted, owner := s.worker(nodes[0]), s.worker(nodes[1])
	traffic := s.startLoad(snowflake, nodes...)

	_, err := shared.etcd.Client.Put(t.Context(), s.prefix.Path+workerKey(ousted, "slot"), s.etcdValue(workerKey(owner, "slot")))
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
	s := newScene(t).useMySQL(shared.mysql)
	etcd := s.ownEtcd(1)
	node := s.startReady(1)[0]
	s.addTag(node, smallOrders)
	s.warm(node)

	etcd.Wipe()
	etcd.Start()
	s.awaitFenceAboveIssued()
}

func TestW12NodeWithAnotherLayoutRefusesToStart(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]struct {
		env testbed.Env
		// shown is what differs in the two layouts.
		shown []string
	}{
		"epoch":  {testbed.Env{"FROND_SNOWFLAKE_EPOCH": "2020-01-01T00:00:00Z"}, []string{"1288834974657", "1577836800000"}},
		"widths": {testbed.Env{"FROND_SNOWFLAKE_WORKER_BITS": "9", "FROND_SNOWFLAKE_SEQUENCE_BITS": "13"}, []string{"41/0/10/0/12", "41/0/9/0/13"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			standalone := s.start()
			s.worker(standalone)
			standalone.Stop()
			standalone.Env = standalone.Env.With(other.env)

			s.useEtcd(shared.etcd)
			s.worker(s.start())
			joining := s.prepare(other.env)

			for _, node := range []*testbed.Node{standalone, joining} {
				output := s.requireRefusesToStart(node)
				for _, part := range other.shown {
					require.Contains(t, output, part)
				}
			}
		})
	}
}
