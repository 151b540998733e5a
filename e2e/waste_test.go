package e2e

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/frond-id/frond/internal/testbed"
)

// narrowOrders has six digits.
const narrowOrders = `{"biz_tag": "order", "step": 1000, "max_step": 1000, "max_value": 999999}`

func TestB01FailingWritesCostAFewRangesHoweverLongTheyLast(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		etcd bool
		fail func(*scene, *testbed.Node, *testbed.Link) (mend func())
	}{
		"the database refuses writes": {true, func(s *scene, _ *testbed.Node, _ *testbed.Link) func() {
			if s.db.IsPostgres() {
				s.db.Exec("ALTER TABLE leaf_alloc ADD CONSTRAINT refuse CHECK (max_id < 0) NOT VALID")
				return func() { s.db.Exec("ALTER TABLE leaf_alloc DROP CONSTRAINT refuse") }
			}
			s.db.Exec("CREATE TRIGGER refuse BEFORE UPDATE ON leaf_alloc FOR EACH ROW SIGNAL SQLSTATE '45000'")
			return func() { s.db.Exec("DROP TRIGGER refuse") }
		}},
		"every commit is lost": {true, func(_ *scene, _ *testbed.Node, link *testbed.Link) func() {
			link.LoseCommits(true)
			return func() { link.LoseCommits(false) }
		}},
		"the data directory is full": {false, func(s *scene, node *testbed.Node, _ *testbed.Link) func() {
			s.limitFiles(node, 0)
			return func() { s.limitFiles(node, unix.RLIM_INFINITY) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, s *scene) {
				if test.etcd {
					s.useEtcd(shared.etcd)
				}
				link, throughLink := s.linkToDatabase()
				node := s.start(throughLink)
				node.WaitReady()
				s.addTag(node, narrowOrders)
				traffic := s.startLoad(orders, node)
				traffic.awaitProgress()

				mend := test.fail(s, node, link)
				s.eventually("requests fail", func() bool { return traffic.failed.Load() > 0 })
				time.Sleep(5 * time.Second) // ten retries or more
				mend()
				traffic.awaitProgress()
				traffic.stop()
				s.take(node, orders, 3000)
				require.LessOrEqual(t, s.ledger(orders).Highest()-s.ledger(orders).Count(), int64(2000))
			})
		})
	}
}

func TestB02RequestsThatCannotBeMetTakeNothing(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		nodes := s.startReady(2)
		for _, fields := range []string{`"order", "max_value": 99999`, `"serial", "max_value": 99999, "strict": true`, `"daily", "format": {"date": "YYYY", "time_zone": "UTC", "digits": 5}`} {
			s.addTag(nodes[0], `{"biz_tag": `+fields+`}`)
		}
		for _, path := range []string{orders, serial, daily} {
			for range 5 {
				s.requireProblem(s.try(nodes[0], path, 100_000).Reply, http.StatusConflict, "exhausted")
			}
			s.take(nodes[1], path, 99_999)
		}
	})
}

func TestB03RestartsThatServeNothingCostANarrowTagNothingAndAWideOneOnlyForAnHour(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		node := s.startReady(1)[0]
		s.addTag(node, narrowOrders)
		s.addTag(node, `{"biz_tag": "wide"}`)
		s.take(node, orders, 1)
		s.take(node, segment("wide"), 1)
		narrow := s.db.MaxID("order")
		restart := func() {
			node.Stop()
			node.Start()
			node.WaitReady()
		}

		// Each start comes four minutes after the one before.
		var wide int64
		for minutes := 4; minutes <= 80; minutes += 4 {
			s.db.Exec("UPDATE frond_fence SET used_ms = used_ms - 240001")
			if restart(); minutes < 60 {
				s.eventually("the wide tag is stocked", func() bool { return s.stockOf(node, "wide").Buffered > 0 })
				wide = s.db.MaxID("wide")
			}
		}
		time.Sleep(time.Second)
		require.Equal(t, narrow, s.db.MaxID("order"))
		require.Equal(t, wide, s.db.MaxID("wide"))
	})
}

func TestB04LeasesAreCut(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.startReady(1)[0]
	for name, test := range map[string]struct {
		fields string
		most   int64
	}{
		"wide": {"", 1_000_000}, "narrow": {`, "max_value": 999999`, 9999}, "allowed": {`, "max_step": 5000000`, 5_000_000},
	} {
		s.addTag(node, `{"biz_tag": "`+name+`"`+test.fields+`}`)
		reply := node.Call(http.MethodPost, "/api/segment/lease/"+name+"?size=100000000", "")
		var leased struct {
			Start int64 `json:"start,string"`
			End   int64 `json:"end,string"`
		}
		require.NoError(t, json.Unmarshal([]byte(reply.Body), &leased), reply.Body)
		require.Equal(t, test.most, leased.End-leased.Start, name)
	}
}
