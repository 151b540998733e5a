package sqlstore_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

const (
	leafColumns = " (biz_tag VARCHAR(128) PRIMARY KEY, max_id BIGINT NOT NULL DEFAULT 1, step INT NOT NULL, description VARCHAR(256), update_time TIMESTAMP NULL)"
	allRights   = "SELECT, INSERT, UPDATE, DELETE"
	patience    = 20 * time.Second
	poll        = 20 * time.Millisecond
)

func runSchema(t *testing.T, db testbed.Database, table string) {
	product := "mysql"
	if db.IsPostgres() {
		product = "postgres"
	}
	script, err := sqlstore.Schema(product, table)
	require.NoError(t, err)
	db.Exec(script)
}

func exists(db testbed.Database, table string) bool {
	_, err := db.Root.Exec("SELECT 1 FROM " + table)
	return err == nil
}

// awaitHealth waits until the store's error has the text, or until it has none.
func (d database) awaitHealth(text string) {
	d.t.Helper()
	require.EventuallyWithT(d.t, func(t *assert.CollectT) {
		if text == "" {
			assert.NoError(t, d.Health().Err)
		} else {
			assert.Contains(t, problem.Detail(d.Health().Err), text)
		}
	}, patience, poll)
}

func TestTwentyNodesCreateTheTablesAtOnce(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		stores := make([]database, 20)
		var starts sync.WaitGroup
		for i := range stores {
			starts.Go(func() {
				var err error
				stores[i], err = connect(t, db, sqlstore.Options{})
				assert.NoError(t, err)
			})
		}
		starts.Wait()
		require.False(t, t.Failed())
		for _, d := range stores {
			d.kept().awaitHealth("")
		}
	})
}

func TestUserWhoMayNotCreateTablesIsSentToTheSchema(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		db.Exec("CREATE TABLE leaf_alloc" + leafColumns)
		user := db.WithGrant("SELECT, UPDATE", "leaf_alloc")
		_, err := connect(t, user, sqlstore.Options{})
		require.ErrorContains(t, err, "`frond schema`")
		looking, err := connect(t, user, sqlstore.Options{LookOnly: true})
		require.NoError(t, err)
		_, err = looking.Examine(t.Context())
		require.ErrorContains(t, err, "`frond schema`")

		runSchema(t, db, "")
		runSchema(t, db, "")
		user.Grant("SELECT, UPDATE", "*")
		_, err = mustConnect(t, user).Examine(t.Context())
		require.ErrorContains(t, err, "lacks INSERT on frond_tag; ")
		_, err = mustConnect(t, user).try("order", tag.Fields{})
		require.Contains(t, problem.Detail(err), "lacks a right")

		user.Grant(allRights, "*")
		d := mustConnect(t, user)
		found, err := d.Examine(t.Context())
		require.NoError(t, err)
		assert.Zero(t, found)
		_, err = d.advance(d.add("order", tag.Fields{}), 0)
		require.NoError(t, err)
	})
}

func TestLookingCreatesNothing(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		d, err := connect(t, db, sqlstore.Options{LookOnly: true})
		require.NoError(t, err)
		found, err := d.Examine(t.Context())
		require.NoError(t, err)
		require.Subset(t, found.Missing, []string{"leaf_alloc", "frond_tag", "frond_cluster"})
		state, err := d.ReadCluster(t.Context())
		require.NoError(t, err)
		assert.Empty(t, state.ID)
		assert.False(t, slices.ContainsFunc(found.Missing, func(table string) bool { return exists(db, table) }))
	})
}

func TestRenamedLeafTableIsRefusedUntilItIsNamed(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		db.Exec("CREATE TABLE t_leaf_alloc" + strings.Replace(leafColumns, "step INT", "random_step INT, step INT", 1))
		db.Exec("INSERT INTO t_leaf_alloc (biz_tag, max_id, step) VALUES ('order', 7000, 10)")
		user := db.WithGrant("ALL", "*")
		if db.IsPostgres() {
			user.Grant("CREATE", "SCHEMA public")
		}
		for _, table := range []string{"", "t_leaf_aloc"} {
			_, err := connect(t, user, sqlstore.Options{Table: table})
			require.ErrorContains(t, err, "is missing, but t_leaf_alloc has Leaf's columns; set segment.table")
		}

		d, err := connect(t, user, sqlstore.Options{Table: "t_leaf_alloc"})
		require.NoError(t, err)
		row, err := d.advance(d.show("order")["order"], 0)
		require.NoError(t, err)
		assert.EqualValues(t, 7000, row.MaxID)
		d.add("user", tag.Fields{})
		require.NoError(t, d.change("user", tag.Fields{Step: new(int64(5))}))
		require.NoError(t, d.remove("user"))
		assert.False(t, exists(db, "leaf_alloc"))
		found, err := d.Examine(t.Context())
		require.NoError(t, err)
		assert.Contains(t, strings.Join(found.Notes, " "), "random_step of t_leaf_alloc is ignored")

		t.Log("the first release has made an empty table beside it")
		db.Exec("CREATE TABLE leaf_alloc" + leafColumns)
		user.Grant("ALL", "leaf_alloc")
		_, err = connect(t, user, sqlstore.Options{})
		require.ErrorContains(t, err, "leaf_alloc is empty, but t_leaf_alloc")
		_, err = connect(t, user, sqlstore.Options{Table: "leaf_alloc"})
		require.NoError(t, err)
	})
}

func TestTableThatGoesAwayIsNeverMadeAgain(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		d := mustConnect(t, db).kept()
		order := d.add("order", tag.Fields{MaxValue: new(int64(100_000))})
		for _, table := range []string{"frond_tag", "leaf_alloc", "frond_fence"} {
			db.Exec("ALTER TABLE " + table + " RENAME TO away")
			_, err := d.advance(order, 0)
			require.ErrorIs(t, err, problem.Unavailable, table)
			d.awaitHealth("the table " + table + " is gone")
			if table != "frond_fence" { // which a database of the first release lacks too
				_, err = connect(t, db, sqlstore.Options{})
				require.Error(t, err)
			}
			require.False(t, exists(db, table))

			db.Exec("ALTER TABLE away RENAME TO " + table)
			d.awaitHealth("")
			row, err := d.advance(order, 0)
			require.NoError(t, err)
			assert.EqualValues(t, 100_000, row.MaxValue)
		}
	})
}

func TestTableThatCannotKeepACommitOrAValueIsRefused(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		create, cure, padded := "CREATE TABLE leaf_alloc"+leafColumns+" ENGINE=MyISAM", "ALTER TABLE leaf_alloc ENGINE=InnoDB", "BINARY(32)"
		if db.IsPostgres() {
			create, cure, padded = "CREATE UNLOGGED TABLE leaf_alloc"+leafColumns, "ALTER TABLE leaf_alloc SET LOGGED", "CHAR(32)"
		}
		for create, reason := range map[string]string{
			create: cure,
			"CREATE TABLE leaf_alloc" + strings.Replace(leafColumns, "BIGINT", "FLOAT", 1):      "floating-point",
			"CREATE TABLE leaf_alloc" + strings.Replace(leafColumns, "VARCHAR(128)", padded, 1): "pads each name",
		} {
			db.Exec(create)
			db.Grant("ALL", "*")
			_, err := connect(t, db, sqlstore.Options{})
			require.ErrorContains(t, err, reason)
			db.Exec("DROP TABLE leaf_alloc")
		}
	})
}

func TestLockedTableIsReportedAsThatAtTheStart(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		mustConnect(t, db)
		session, err := db.Root.Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = session.Close() }()
		lock, unlock := "LOCK TABLES leaf_alloc WRITE", "UNLOCK TABLES"
		if db.IsPostgres() {
			lock, unlock = "BEGIN; LOCK leaf_alloc", "ROLLBACK"
		}
		_, err = session.ExecContext(t.Context(), lock)
		require.NoError(t, err)
		d, err := connect(t, db, sqlstore.Options{})
		require.NoError(t, err)
		assert.Contains(t, problem.Detail(d.Health().Err), "its whole table")
		_, err = session.ExecContext(t.Context(), unlock)
		require.NoError(t, err)
	})
}
