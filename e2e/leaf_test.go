package e2e

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	leafColumns = `biz_tag VARCHAR(128) NOT NULL DEFAULT '',
		max_id BIGINT NOT NULL DEFAULT 1,
		step INT NOT NULL,
		description VARCHAR(256) DEFAULT NULL,
		update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP`
	leafTable = "CREATE TABLE leaf_alloc (" + leafColumns + ", PRIMARY KEY (biz_tag)) ENGINE=InnoDB"
)

// takeAsLeaf takes one range of the tag order the way a Leaf node does, and keeps its IDs.
func (s *scene) takeAsLeaf() error {
	tx, err := s.db.Root.Begin()
	if err != nil {
		return err
	}
	var maxID, step int64
	if _, err = tx.Exec("UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'order'"); err == nil {
		err = tx.QueryRow("SELECT max_id, step FROM leaf_alloc WHERE biz_tag = 'order'").Scan(&maxID, &step)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	s.ledger(orders).RecordRun("Leaf", maxID-step, maxID-1)
	return nil
}

// asInLeafsProperties names the database by a JDBC URL, with the user and password beside it.
func (s *scene) asInLeafsProperties(options string) testbed.Env {
	return testbed.Env{
		"FROND_MYSQL_DSN":  "jdbc:mysql://" + s.db.Addr + "/" + s.db.Name + "?" + options,
		"FROND_MYSQL_USER": s.db.User, "FROND_MYSQL_PASSWORD": s.db.Password,
	}
}

func TestS10RangesNeverOverlapThoseOfALeafNode(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		// The distance leaves Leaf time to come between a node's read and its write.
		link, throughLink := s.linkToDatabase()
		link.Delay(callerPause)
		nodes := []*testbed.Node{s.start(throughLink), s.start()}
		s.addTag(nodes[0], smallOrders)
		for _, node := range nodes {
			s.takeWithin(patience, node, orders)
		}
		traffic := s.startLoad(orders, nodes...)
		for range 100 {
			require.NoError(t, s.takeAsLeaf())
		}
		traffic.requireNoFailure()
	})
}

func TestS14MyISAMTableIsRefusedWithItsCure(t *testing.T) {
	t.Parallel()
	const cure = "ALTER TABLE leaf_alloc ENGINE=InnoDB"
	s := newCluster(t)
	s.db.Exec(strings.Replace(leafTable, "InnoDB", "MyISAM", 1))
	s.db.Exec("INSERT INTO leaf_alloc (biz_tag, step) VALUES ('order', 100)")
	node := s.prepare()
	require.Contains(t, s.requireRefusesToStart(node), cure)

	t.Log("a node that could not look at the table when it started")
	link, throughLink := s.linkToDatabase()
	link.Cut()
	late := s.start(throughLink)
	link.Heal()
	s.eventually("the node finds out", func() bool {
		o := s.try(late, orders, 1)
		require.False(t, o.served())
		return strings.Contains(o.Body+late.Log(), cure)
	})

	s.db.Exec(cure)
	node.Start()
	s.takeWithin(patience, node, orders)
}

func TestLeafTablesServeLeafsUserOnceItHasFrondsTables(t *testing.T) {
	t.Parallel()
	tables := map[string]string{
		"as Leaf makes it": leafTable,
		"extra columns":    "CREATE TABLE leaf_alloc (team VARCHAR(32) NOT NULL DEFAULT 'shop', " + leafColumns + ", created DATETIME, PRIMARY KEY (biz_tag))",
		"id primary key":   "CREATE TABLE leaf_alloc (id INT AUTO_INCREMENT PRIMARY KEY, " + leafColumns + ", UNIQUE KEY (biz_tag))",
		"utf8":             leafTable + " DEFAULT CHARSET=utf8",
	}
	for flavor, server := range map[string]*testbed.MySQL{"mysql": shared.mysql, "mariadb": testbed.New(t).StartMariaDB()} {
		for variant, table := range tables {
			t.Run(flavor+"/"+variant, func(t *testing.T) {
				s := newScene(t).useDatabase(server).useEtcd(shared.etcd)
				s.db.Exec(table)
				s.requireServesLeafTable()
			})
		}
	}
}

func (s *scene) requireServesLeafTable() {
	s.db.Exec("INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('order', 1, 2000), ('订单', 70, 10), ('a.b', 5, 10)")
	s.db = s.db.WithGrant("SELECT, UPDATE", "leaf_alloc")
	node := s.prepare(s.asInLeafsProperties("useUnicode=true&characterEncoding=utf8&serverTimezone=GMT%2B8"))
	require.Contains(s.t, s.requireRefusesToStart(node), "`frond schema`")
	schema := s.run(node, 0, "schema")
	s.db.Exec(schema)
	for _, table := range regexp.MustCompile(`EXISTS (frond_\w+)`).FindAllStringSubmatch(schema, -1) {
		s.db.Grant("SELECT, INSERT, UPDATE, DELETE", table[1])
	}
	require.Contains(s.t, s.run(node, 0, "check"), "without INSERT and DELETE on leaf_alloc")
	node.Start()

	for tag, first := range map[string]int64{"order": 1, "订单": 70, "a.b": 5} {
		require.Equal(s.t, first, s.takeWithin(patience, node, segment(tag)))
	}
	require.EqualValues(s.t, 2001, s.db.MaxID("order"))
	require.NoError(s.t, s.takeAsLeaf())
	s.take(node, orders, 5000)
	// The second has no spelling in utf8, which must not turn into an error of the database.
	for _, unknown := range []string{"Order", "🌿"} {
		s.requireProblem(node.Take(segment(unknown), 1), http.StatusNotFound, "unknown_tag")
	}
	require.Contains(s.t, node.Call(http.MethodGet, "/api/admin/tags", "").Body, `"订单"`)

	var step int
	require.NoError(s.t, s.db.Root.QueryRow("SELECT step FROM leaf_alloc WHERE biz_tag = 'order'").Scan(&step))
	require.Equal(s.t, 2000, step, "Leaf nodes read step, so growing ranges must not write it")
}

func TestFrondNeverAltersLeafsTable(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.db.Exec(leafTable)
	definition := func() string {
		var name, create string
		require.NoError(t, s.db.Root.QueryRow("SHOW CREATE TABLE leaf_alloc").Scan(&name, &create))
		return create
	}
	before := definition()

	node := s.start()
	s.addTag(node, smallOrders)
	s.addTag(node, `{"biz_tag": "ticket", "strict": true}`)
	s.takeWithin(patience, node, orders)
	s.take(node, segment("ticket"), 1)
	require.Equal(t, before, definition())
	var rows int
	require.NoError(t, s.db.Root.QueryRow("SELECT COUNT(*) FROM leaf_alloc WHERE biz_tag = 'ticket'").Scan(&rows))
	require.Zero(t, rows, "a Leaf node would serve a strict tag's counter from a buffer")
}

func TestD11RenamedLeafTableIsRefusedUntilTheSettingNamesIt(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.db.Exec(strings.Replace(leafTable, "leaf_alloc", "t_leaf_alloc", 1))
	s.db.Exec("INSERT INTO t_leaf_alloc (biz_tag, max_id, step) VALUES ('order', 7000, 100)")
	require.Regexp(t, "t_leaf_alloc.*segment.table", s.requireRefusesToStart(s.prepare()))

	node := s.start(testbed.Env{"FROND_SEGMENT_TABLE": "t_leaf_alloc"})
	require.EqualValues(t, 7000, s.takeWithin(patience, node, orders))
	s.addTag(node, `{"biz_tag": "user"}`)
	require.Contains(t, node.Call(http.MethodGet, "/api/admin/tags?q=use", "").Body, `"user"`)
	_, err := s.db.Root.Exec("SELECT 1 FROM leaf_alloc")
	require.ErrorContains(t, err, "doesn't exist")
}

func TestD12TagWhoseLimitsCannotBeReadServesItsBufferAndNoMore(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		node := s.startReady(1)[0]
		s.addTag(node, `{"biz_tag": "order", "step": 100, "max_step": 100, "max_value": 100000}`)
		s.warm(node)
		s.db.Exec("ALTER TABLE frond_tag RENAME TO away")
		s.take(node, orders, 50)
		refusal := s.drain(node, orders, 200)
		s.requireUnavailable(refusal)
		require.Contains(t, refusal.Body, "table")
		require.Contains(t, s.requireRefusesToStart(s.prepare()), "frond_tag is gone")

		s.db.Exec("ALTER TABLE away RENAME TO frond_tag")
		s.takeWithin(patience, node, orders)
	})
}

func TestF01OddRowGivesAnErrorThatNamesItAndNothingElseNotices(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.db.Exec("CREATE TABLE leaf_alloc (biz_tag VARBINARY(128) PRIMARY KEY, max_id BIGINT UNSIGNED, step INT, description BLOB)")
	s.db.Exec("INSERT INTO leaf_alloc VALUES ('order', 1, 10, NULL), ('huge', 1, 10, X'FF'), ('a/b', 1, 10, ''), (X'FF', 1, 10, ''), ('null', NULL, NULL, NULL)")
	node := s.startReady(1)[0]
	s.takeWithin(patience, node, orders)
	s.take(node, segment("huge"), 1)
	s.db.Exec("UPDATE leaf_alloc SET max_id = 18446744073709551615 WHERE biz_tag = 'huge'")

	for _, name := range []string{"huge", "null"} {
		require.Regexp(t, name+".*max_id is", s.drain(node, segment(name), 10_000).Body)
	}
	list := node.Call(http.MethodGet, "/api/admin/tags", "")
	require.NoError(t, list.Err())
	require.Equal(t, 4, strings.Count(list.Body, `"error":`), list.Body)
	for _, path := range []string{"/metrics", "/readyz", "/api/admin/status"} {
		require.NoError(t, node.Call(http.MethodGet, path, "").Err())
	}

	t.Log("changes to other tags still reach the node")
	s.db.Exec("DELETE FROM leaf_alloc WHERE biz_tag = 'order'")
	s.eventually("the deleted tag stops", func() bool { return s.try(node, orders, 1).Status == http.StatusNotFound })
}
