package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const etcdQuota = 32 << 20

func followsACluster(s scene) {
	mysql := s.bed.StartMySQL()
	// etcd counts a write in its size only once the batch is committed.
	etcd := s.bed.StartEtcd(testbed.EtcdSpec{Flags: []string{fmt.Sprint("--quota-backend-bytes=", etcdQuota), "--backend-batch-limit=1"}})
	nearlyFill(s, etcd)
	database := s.bed.NewDatabase(mysql)
	stores := database.Env().With(etcd.NewPrefix().Env())
	s.node = s.bed.StartNode(s.binary, stores, testbed.Env{"FROND_NODE_NAME": "east"})
	other := s.bed.StartNode(s.binary, stores, testbed.Env{"FROND_NODE_NAME": "<i>west</i>"})
	s.node.WaitReady()
	other.WaitReady()
	s.add(`{"biz_tag":"order","max_step":1000}`, `{"biz_tag":"user"}`)
	database.Exec(`ALTER TABLE leaf_alloc MODIFY max_id bigint NULL;
		INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('no-max', NULL, 10), ('no-step', 1, 0)`)

	showsAWrongClock(s)
	s.do(chromedp.Navigate(s.node.URL))
	s.signInAsAdmin()
	showsTheCluster(s, mysql.Addr)
	showsBadRows(s)
	other.Stop()
	s.awaitText("#worker-rows tr:last-child", "<i>west</i>", "Reserved")

	mysql.Kill()
	showsATagRunDry(s)
	etcd.Kill()
	s.awaitText("#etcd-card", "Down")
	s.awaitText("#without-etcd-card:not(.good)", "Without etcd", "since the database is down")
	s.awaitStale("#workers", true)
	s.snap("outage")

	mysql.Start()
	s.awaitText("#database-card", "Up")
	s.awaitShown("#tags-error", false)
	s.awaitShown(editButton("order"), true)
	s.awaitStale("#tags thead .stored", false)
}

func showsStrictTagsFailingWithoutEtcd(s scene) {
	etcd := s.bed.StartEtcd(testbed.EtcdSpec{})
	s.node = s.bed.StartNode(s.binary, s.bed.NewDatabase(s.bed.StartMySQL()).Env(), etcd.NewPrefix().Env())
	s.node.WaitReady()
	s.add(`{"biz_tag":"invoice","strict":true}`, `{"biz_tag":"unused","strict":true}`, `{"biz_tag":"order"}`)
	s.take("invoice", 1)
	s.take("order", 1)
	s.do(chromedp.Navigate(s.node.URL))
	s.signInAsAdmin()
	s.awaitText("#without-etcd-card", "If etcd stopped now", "Strict tags stop at once.")

	etcd.Kill()
	s.awaitText("#without-etcd-card.bad", "Strict tags failing", "“invoice” refuses callers now.", "The rest has ")
	s.awaitText(rowOf("invoice"), "failing", "None")
	s.awaitText(rowOf("unused"), "failing")
	s.awaitCount(rowOf("order")+" .badge", 0)

	etcd.Start()
	s.awaitCount("#tag-rows .badge.bad", 0)
}

func nearlyFill(s scene, etcd *testbed.Etcd) {
	filler := strings.Repeat("x", 128<<10)
	for i := 0; ; i++ {
		_, err := etcd.Client.Put(s.t.Context(), fmt.Sprint("filler/", i), filler)
		require.NoError(s.t, err)
		status, err := etcd.Client.Status(s.t.Context(), etcd.Endpoints()[0])
		require.NoError(s.t, err)
		if status.DbSize > etcdQuota*82/100 {
			require.Less(s.t, status.DbSize, int64(etcdQuota*95/100))
			return
		}
	}
}

// showsAWrongClock alters the node's answer, because all nodes here share one clock.
func showsAWrongClock(s scene) {
	s.through(func(*http.Request) *testbed.Node { return s.node }, func(r *http.Response) error {
		original := r.Body
		body, err := io.ReadAll(original)
		body = regexp.MustCompile(`"skew_ms":-?\d+`).ReplaceAll(body, []byte(`"skew_ms":-7000`))
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.Header.Set("Content-Length", strconv.Itoa(len(body)))
		return errors.Join(err, original.Close())
	})
	s.signInAsAdmin()
	s.awaitText("#snowflake-card.warn", "Clock 7 s behind the cluster's")
}

func showsTheCluster(s scene, host string) {
	var status struct {
		Cluster struct{ ID, Term string }
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.node.Call(http.MethodGet, "/api/admin/status", "").Body), &status))
	s.awaitText("#cluster-card", "2 nodes", "ID "+status.Cluster.ID+"\n", "Term "+status.Cluster.Term)
	s.awaitText("#database-card", "MySQL", "from this node", host)
	s.awaitText("#etcd-card.warn", "etcd is nearly full", "of its quota")
	s.awaitText("#without-database-card", "this node", "Idle")
	s.awaitShown("#notices", false)
	s.awaitText("#tags-total", "4 in the cluster")
	s.awaitText("#worker-rows tr:first-child", "<i>west</i>", "Live", " ms")
	s.awaitText("#worker-rows tr:last-child", "east this node", "Live")
	s.awaitText("#free-slots", "1,022 free")
	s.awaitText(rowOf("order"), "Not in use")

	s.take("order", 1)
	s.awaitText(rowOf("order"), "999 IDs")
	s.take("order", 249)
	s.awaitValue("[...document.querySelectorAll('.gauge span')].map(bar => bar.style.getPropertyValue('--fill'))", "75%,100%")
	s.awaitCount("#chart .segment polyline", 1)
	s.awaitText("#without-database-card", " left", "“order” runs dry first")
	s.awaitText(rowOf("order"), "without etcd")
	s.awaitText("#without-etcd-card", "If etcd stopped now", " left")
	s.snap("cluster")
}

func showsBadRows(s scene) {
	s.awaitText(rowOf("no-max"), "unreadable", "max_id is NULL")
	s.awaitShown(editButton("no-max"), false)
	s.awaitText(rowOf("no-step"), "bad row", "step 0")
	s.click(editButton("no-step"))
	s.fill(field("step"), "100")
	s.save()
	s.awaitCount(rowOf("no-step")+" .error", 0)
}

func showsATagRunDry(s scene) {
	s.awaitText("#database-card", "Down")
	s.awaitStale("#tags thead .stored", true)
	s.awaitCount(rowOf("order")+" .good, #without-database-card.good", 0)

	// The last few IDs are too few for a batch, and are never taken.
	require.Eventually(s.t, func() bool { return s.node.Take("/api/segment/get/order", 400).Err() != nil }, time.Minute, time.Millisecond)
	require.Error(s.t, s.node.Take("/api/segment/get/order", 100_000).Err())
	s.awaitText(rowOf("order"), "failing", "None")
	s.awaitText("#without-database-card.bad", "1 tag failing", "“order”")

	s.do(chromedp.Reload())
	s.awaitText("#tags-error", "database does not answer")
	s.awaitText(rowOf("order"), "failing")
}
