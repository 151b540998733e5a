package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const rewindMessage = "rewind: max_id is below the fence"

// workerOf and timeOf take apart an ID of the leaf layout.
func workerOf(id int64) int64   { return id >> 12 & 1023 }
func timeOf(id int64) time.Time { return time.UnixMilli(id>>22 + 1288834974657) }

// worker waits until node serves snowflake IDs, and returns its worker ID.
func (s *scene) worker(node *testbed.Node) int64 {
	s.t.Helper()
	return workerOf(s.takeWithin(patience, node, snowflake))
}

// stock is what a node holds of one tag.
type stock struct {
	Tag      string `json:"biz_tag"`
	Buffered int    `json:"buffered,string"`
	Ranges   []struct {
		Start int64 `json:"start,string"`
		End   int64 `json:"end,string"`
	} `json:"ranges"`
}

// stockOf is empty for a tag that is not in use on node.
func (s *scene) stockOf(node *testbed.Node, tag string) stock {
	s.t.Helper()
	reply := node.Call(http.MethodGet, "/api/admin/status", "")
	require.NoError(s.t, reply.Err())
	var status struct {
		Tags []stock `json:"tags"`
	}
	require.NoError(s.t, json.Unmarshal([]byte(reply.Body), &status))
	for _, held := range status.Tags {
		if held.Tag == tag {
			return held
		}
	}
	return stock{}
}

// awaitPrefetch waits until node holds the next range of the tag order as well,
// after which it fetches no more until asked for IDs.
func (s *scene) awaitPrefetch(node *testbed.Node) stock {
	s.t.Helper()
	var held stock
	s.eventually("the next range is fetched", func() bool {
		held = s.stockOf(node, "order")
		return len(held.Ranges) >= 2
	})
	return held
}

// warm leaves node with a range of smallOrders half used and the next fetched.
func (s *scene) warm(node *testbed.Node) stock {
	s.t.Helper()
	s.takeWithin(patience, node, orders)
	for held := s.stockOf(node, "order"); held.Buffered%100 != 50; held = s.stockOf(node, "order") {
		s.take(node, orders, 1)
	}
	return s.awaitPrefetch(node)
}

// metric returns one sample, named with its labels as the exposition has it.
func (s *scene) metric(node *testbed.Node, name string) float64 {
	s.t.Helper()
	reply := node.Call(http.MethodGet, "/metrics", "")
	require.NoError(s.t, reply.Err())
	for line := range strings.Lines(reply.Body) {
		if text, found := strings.CutPrefix(line, name+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			require.NoError(s.t, err)
			return value
		}
	}
	require.FailNow(s.t, "no metric "+name)
	return 0
}

// requireRewindReported expects that some node has logged and counted a rewind.
func (s *scene) requireRewindReported(nodes ...*testbed.Node) {
	s.t.Helper()
	s.eventually("a rewind is logged and counted", func() bool {
		for _, node := range nodes {
			if s.metric(node, "frond_rewinds_total") > 0 && strings.Contains(node.Log(), rewindMessage) {
				return true
			}
		}
		return false
	})
}

// etcdValue reads a key under the scene's prefix; "" means that there is none.
func (s *scene) etcdValue(key string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	reply, err := s.prefix.Etcd.Client.Get(ctx, s.prefix.Path+key)
	require.NoError(s.t, err)
	if len(reply.Kvs) == 0 {
		return ""
	}
	return string(reply.Kvs[0].Value)
}

// awaitFenceAboveIssued waits until etcd's fence of the tag order is above every ID of it.
func (s *scene) awaitFenceAboveIssued() {
	s.t.Helper()
	s.eventually("the fence in etcd covers every ID issued", func() bool {
		mark := s.etcdValue("/fences/order/0")
		end, _ := strconv.ParseInt(mark[strings.LastIndex(mark, ":")+1:], 10, 64)
		return end > s.ledger(orders).Highest()
	})
}

// slot is a worker ID's record in etcd.
type slot struct {
	Node      string `json:"node"`
	FloorMs   int64  `json:"floor_ms"`
	CeilingMs int64  `json:"ceiling_ms"`
}

func workerKey(worker int64, leaf string) string {
	return "/workers/" + strconv.FormatInt(worker, 10) + "/" + leaf
}

// slotOf is empty for a worker ID that has no record.
func (s *scene) slotOf(worker int64) slot {
	s.t.Helper()
	var record slot
	if value := s.etcdValue(workerKey(worker, "slot")); value != "" {
		require.NoError(s.t, json.Unmarshal([]byte(value), &record))
	}
	return record
}

func nameOf(node *testbed.Node) string { return node.Env["FROND_NODE_NAME"] }
