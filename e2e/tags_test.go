package e2e

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestS11RemovedTagStopsAndComesBackAboveItsOldIDs(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		nodes := s.startReady(3)
		s.addTag(nodes[0], largeOrders)
		traffic := s.startLoad(orders, nodes...)
		traffic.awaitProgress()
		taken := s.db.MaxID("order")

		s.removeTag(nodes[0], "order")
		time.Sleep(changeWait)
		for _, node := range nodes {
			s.requireProblem(s.try(node, orders, 1).Reply, http.StatusNotFound, "unknown_tag")
		}

		// With the load off, no fetch can let the fence cover for a missing tombstone.
		traffic.stop()
		s.addTag(nodes[1], `{"biz_tag": "order", "max_id": "1"}`)
		require.GreaterOrEqual(t, s.db.MaxID("order"), taken)
		for _, node := range nodes {
			require.GreaterOrEqual(t, s.takeWithin(patience, node, orders), taken)
		}
	})
}

func TestS13TagEndsAtItsLastID(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		node := s.startReady(1)[0]
		s.db.Exec("INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('wide', ?, 1000)", math.MaxInt64-50)
		s.addTag(node, `{"biz_tag": "narrow", "max_id": "2147483598", "max_value": "2147483647"}`)

		for tag, last := range map[string]int64{"wide": math.MaxInt64 - 1, "narrow": math.MaxInt32} {
			path := segment(tag)
			s.takeWithin(patience, node, path)
			s.requireProblem(s.try(node, path, 50).Reply, http.StatusConflict, "exhausted")
			s.requireProblem(s.drain(node, path, 49).Reply, http.StatusConflict, "exhausted")
			require.EqualValues(t, 50, s.ledger(path).Count())
			require.Equal(t, last, s.ledger(path).Highest())
			require.Equal(t, last+1, s.db.MaxID(tag))
		}
	})
}

func TestS13BadRowIsNamedAndHarmsNoOther(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		node := s.startReady(1)[0]
		s.addTag(node, smallOrders)
		traffic := s.startLoad(orders, node)
		s.db.Exec("INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('still', 1, 0), ('backwards', 1, -5), ('below', -100, 10)")
		time.Sleep(time.Second)

		for tag, column := range map[string]string{"still": "step", "backwards": "step", "below": "max_id"} {
			before := s.db.MaxID(tag)
			o := s.try(node, segment(tag), 1)
			s.requireUnavailable(o)
			require.Contains(t, o.Body, tag)
			require.Contains(t, o.Body, column)
			require.Equal(t, before, s.db.MaxID(tag))
		}
		traffic.requireNoFailure()

		s.db.Exec("UPDATE leaf_alloc SET step = 10 WHERE biz_tag = 'still'")
		s.takeWithin(patience, node, segment("still"))
	})
}

func TestS17RaisedMaxIDReachesEveryWarmNode(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		nodes := s.startReady(3)
		s.addTag(nodes[0], largeOrders)
		traffic := s.startLoad(orders, nodes...)
		traffic.awaitProgress()

		require.NoError(t, nodes[0].Call(http.MethodPatch, "/api/admin/tags/order", `{"max_id": "5000000000"}`).Err())
		time.Sleep(changeWait)
		for _, node := range nodes {
			require.GreaterOrEqual(t, s.take(node, orders, 1)[0], int64(5_000_000_000))
		}
		traffic.requireNoFailure()
		s.requireProblem(nodes[1].Call(http.MethodPatch, "/api/admin/tags/order", `{"max_id": "1"}`), http.StatusConflict, "conflict")
	})
}

func TestRowAddedBySQLWorksWithinASecond(t *testing.T) {
	s := newCluster(t)
	node := s.startReady(1)[0]
	// Asked for first, and often, so that any memory of unknown tags holds it.
	for range 100 {
		s.requireProblem(s.try(node, orders, 1).Reply, http.StatusNotFound, "unknown_tag")
	}
	s.db.Exec("INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('order', 500, 10)")
	require.EqualValues(t, 500, s.takeWithin(time.Second, node, orders))
}

func TestKeysMatchExactlyThoughTheTableIgnoresCase(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.start()
	s.addTag(node, smallOrders)
	s.takeWithin(patience, node, orders)
	maxID := s.db.MaxID("order")

	for _, spelling := range []string{"Order", "ORDER", "order%20", "%C3%B6rder"} {
		s.requireProblem(node.Take("/api/segment/get/"+spelling, 1), http.StatusNotFound, "unknown_tag")
		s.requireProblem(node.Call(http.MethodPatch, "/api/admin/tags/"+spelling, `{"max_id": "9000"}`), http.StatusNotFound, "unknown_tag")
		s.requireProblem(node.Call(http.MethodDelete, "/api/admin/tags/"+spelling, ""), http.StatusNotFound, "unknown_tag")
	}
	for _, twin := range []string{`{"biz_tag": "order"}`, `{"biz_tag": "Order"}`, `{"biz_tag": "Order", "strict": true}`} {
		s.requireProblem(node.AddTag(twin), http.StatusConflict, "tag_exists")
	}
	require.Equal(t, maxID, s.db.MaxID("order"))
}
