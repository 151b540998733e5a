package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func TestS02BurstOnAColdTagFailsNoRequest(t *testing.T) {
	eachDatabase(t, func(t *testing.T, server testbed.Server) {
		s := newScene(t).useDatabase(server).useEtcd(shared.etcd)
		link, throughLink := s.linkToDatabase()
		s.env = s.env.With(throughLink)
		nodes := s.startReady(3)
		// At this distance, ranges of the tag's own step could not serve the burst in time.
		link.Delay(10 * time.Millisecond)

		for name, steps := range map[string]string{
			"one":        `"step": 1`,
			"ten":        `"step": 10`,
			"one-capped": `"step": 1, "max_step": 1`,
		} {
			s.addTag(nodes[0], fmt.Sprintf(`{"biz_tag": %q, %s}`, name, steps))
			var callers sync.WaitGroup
			for caller := range 500 {
				callers.Go(func() {
					for range 3 {
						assert.NoError(t, s.try(nodes[caller%len(nodes)], segment(name), 1).Err(), name)
					}
				})
			}
			callers.Wait()
		}
	})
}

// outage takes a server away, and brings it back.
type outage struct {
	name       string
	begin, end func()
}

func TestS03BuffersOutlastMySQLAndRefillOnItsReturn(t *testing.T) {
	s := newScene(t).useEtcd(shared.etcd)
	server := s.ownMySQL()
	s.requireBuffersOutlast(outage{"stopped", func() { server.Stop() }, server.Start}, outage{"frozen", server.Freeze, server.Thaw})
}

// A signal would freeze only the first of PostgreSQL's processes, so a link stands in.
func TestS03BuffersOutlastPostgresAndRefillOnItsReturn(t *testing.T) {
	s := newScene(t).useEtcd(shared.etcd)
	server := s.StartPostgres()
	link, throughLink := s.useDatabase(server).linkToDatabase()
	s.env = s.env.With(throughLink)
	s.requireBuffersOutlast(outage{"killed", server.Kill, server.Start}, outage{"silent", link.Cut, link.Heal})
}

func (s *scene) requireBuffersOutlast(outages ...outage) {
	t, node := s.t, s.startReady(1)[0]
	s.addTag(node, smallOrders)
	for _, outage := range outages {
		t.Log("the database is", outage.name)
		buffered := s.warm(node).Buffered
		outage.begin()
		for range buffered {
			o := s.try(node, orders, 1)
			require.NoError(t, o.Err())
			require.Less(t, o.took, storeWait/3, "a buffered ID waited for the database")
		}
		// Twice, so that the outage lasts long enough for any backoff to grow.
		for range 2 {
			dry := s.try(node, orders, 1)
			s.requireUnavailable(dry)
			require.Less(t, dry.took, storeWait)
			require.NotContains(t, dry.Body, s.db.Password)
		}
		require.NoError(t, node.Call(http.MethodGet, "/readyz", "").Err(), "an outage must not empty the load balancer")

		outage.end()
		back := time.Now()
		s.takeWithin(2*time.Second, node, orders)
		s.warm(node)
		require.Less(t, time.Since(back), 2*time.Second, "time until the node prefetches again")
	}
}

func TestS12LockedRowDelaysNoOtherTag(t *testing.T) {
	eachDatabase(t, func(t *testing.T, server testbed.Server) {
		s := newScene(t).useDatabase(server).useEtcd(shared.etcd)
		node := s.startReady(1)[0]
		s.addTag(node, smallOrders)
		s.addTag(node, `{"biz_tag": "locked"}`)
		tx, err := s.db.Root.Begin()
		require.NoError(t, err)
		_, err = tx.Exec("UPDATE leaf_alloc SET max_id = max_id + 1 WHERE biz_tag = 'locked'")
		require.NoError(t, err)

		stuck := s.startCallers(25, func(int) outcome { return s.try(node, segment("locked"), 1) })
		for began := time.Now(); stuck.failed.Load() == 0; {
			// More than the node can hold, so that each request needs a fetch.
			o := s.try(node, orders, 250)
			require.NoError(t, o.Err())
			require.Less(t, o.took, storeWait/2)
			require.Less(t, time.Since(began), patience)
		}
		s.requireUnavailable(*stuck.failure.Load())

		require.NoError(t, tx.Rollback())
		s.takeWithin(patience, node, segment("locked"))
	})
}

func TestNodeWithoutMySQLServesAsManyAgainAsItHasServed(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	server := s.ownMySQL()
	node := s.startReady(1)[0]
	s.addTag(node, `{"biz_tag": "order", "step": 2000}`)

	// Every moment of a steady load must be covered, the worst included: the one
	// just before a prefetch. Only a fetch in flight is waited for.
	const batch = 1000
	for served := batch; served <= 300*batch; served += batch {
		s.take(node, orders, batch)
		s.within(storeWait, fmt.Sprint("the node holds ", served), func() bool { return s.stockOf(node, "order").Buffered >= served })
	}
	server.Stop()
	for range 300 {
		s.take(node, orders, batch)
	}
}

func TestStartLoadsTheTagsInRecentUse(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	first := s.start()
	s.addTag(first, smallOrders)
	s.addTag(first, `{"biz_tag": "idle"}`)
	s.takeWithin(patience, first, orders)
	s.take(first, segment("idle"), 1)
	s.db.Exec("UPDATE frond_fence SET used_ms = used_ms - 7200000 WHERE biz_tag = 'idle'")

	link, throughLink := s.linkToDatabase()
	second := s.start(throughLink)
	s.eventually("the new node is stocked", func() bool { return s.stockOf(second, "order").Buffered > 0 })
	link.Cut()
	s.take(second, orders, 50)
	require.Equal(t, stock{}, s.stockOf(second, "idle"))
}

func TestNodeStartsWhileItsStoresAreDownAndRecovers(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.addTag(s.start(), smallOrders)
	toDatabase, throughLink := s.linkToDatabase()
	toEtcd := s.NewLink(shared.etcd.Members[0].Addr)
	toDatabase.Cut()
	toEtcd.Cut()

	node := s.start(throughLink, testbed.Env{"FROND_ETCD_ENDPOINTS": toEtcd.Addr})
	s.requireUnavailable(s.try(node, orders, 1))
	s.requireUnavailable(s.try(node, snowflake, 1))
	s.requireProblem(node.Call(http.MethodGet, "/readyz", ""), http.StatusServiceUnavailable, "unavailable")

	toDatabase.Heal()
	toEtcd.Heal()
	s.takeWithin(patience, node, orders)
	s.takeWithin(patience, node, snowflake)
	node.WaitReady()
}
