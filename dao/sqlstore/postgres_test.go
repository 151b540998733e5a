package sqlstore_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/tag"
)

func TestD11NoEmptyTableIsMadeOrUsedBesideOneThatPostgresHides(t *testing.T) {
	t.Parallel()
	const ownSchema, granted = "; CREATE SCHEMA AUTHORIZATION $user", "; GRANT ALL ON ALL TABLES IN SCHEMA public TO $user"
	for name, test := range map[string]struct{ setUp, reason string }{
		"in another schema":          {"CREATE SCHEMA leaf; CREATE TABLE leaf.leaf_alloc" + leafColumns, "leaf.leaf_alloc has Leaf's columns"},
		"renamed, behind the user's": {"CREATE TABLE t_leaf" + leafColumns + granted + ownSchema, "t_leaf has Leaf's columns"},
		"renamed, with no grant":     {"CREATE TABLE t_leaf" + leafColumns, "t_leaf has Leaf's columns"},
		"with no grant":              {"CREATE TABLE leaf_alloc" + leafColumns + ownSchema, "closed to this database user"},
		"with row-level security":    {"CREATE TABLE leaf_alloc" + leafColumns + granted + "; ALTER TABLE leaf_alloc ENABLE ROW LEVEL SECURITY", "may hide rows"},
		"behind an empty one of its own": {
			"CREATE TABLE leaf_alloc" + leafColumns + granted + ownSchema + "; CREATE TABLE $user.leaf_alloc" + leafColumns + "; GRANT ALL ON $user.leaf_alloc TO $user",
			"is empty, but public.leaf_alloc",
		},
	} {
		db := testbed.New(t).NewDatabase(servers["postgres"]())
		db.Exec(strings.ReplaceAll(test.setUp, "$user", db.User))
		_, err := connect(t, db, sqlstore.Options{})
		assert.ErrorContains(t, err, test.reason, name)
	}
}

func TestF01RowThatIsNotUTF8HarmsNoOtherUnderSQLASCII(t *testing.T) {
	t.Parallel()
	server := servers["postgres"]()
	db := testbed.New(t).NewDatabase(server)
	db.Name += "_ascii"
	db.Exec("CREATE DATABASE " + db.Name + " TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C' OWNER " + db.User)
	db = db.On(server)
	mustConnect(t, db)
	db.Exec(`INSERT INTO leaf_alloc (biz_tag, step, description) VALUES ('old', 1, E'caf\xe9'), (E'caf\xe9', 1, ''), ('订单', 1, '')`)

	d := mustConnect(t, db)
	names, faults := d.list(admin.Query{})
	assert.Equal(t, []string{"caf\xe9", "old", "订单"}, names)
	assert.Len(t, faults, 1)
	_, err := d.advance(tag.Tag{Name: "old"}, 0)
	assert.NoError(t, err)
}

func TestMissingSynchronousStandbyIsNamedUntilItConnects(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	server := bed.StartPostgres()
	d := mustConnect(t, bed.NewDatabase(server)).kept()
	server.Exec("ALTER SYSTEM SET synchronous_standby_names = '*'")
	server.Exec("SELECT pg_reload_conf()")
	d.awaitHealth("synchronous standby")
	_, err := d.Examine(t.Context())
	require.ErrorContains(t, err, "synchronous standby")

	server.StartStandby()
	d.awaitHealth("")
	d.add("order", tag.Fields{})
}
