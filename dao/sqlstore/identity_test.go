package sqlstore_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/tag"
)

func (d database) identity() string {
	state, err := d.ReadCluster(d.t.Context())
	require.NoError(d.t, err)
	return state.On
}

func TestPostgresKeepsItsIdentityOverACrashAndAStandbyGetsItsOwn(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	primary := bed.StartPostgres("synchronous_commit=off", "wal_writer_delay=10s", "default_transaction_isolation=serializable")
	db := bed.NewDatabase(primary)
	standby := primary.StartStandby()
	d := mustConnect(t, db.Via(standby.Addr+","+primary.Addr)).kept()
	first, order := d.identity(), d.add("order", tag.Fields{})
	assert.Equal(t, primary.Addr, d.Health().Host)
	var fetches sync.WaitGroup
	for range 10 {
		fetches.Go(func() {
			_, err := d.advance(order, 0)
			assert.NoError(t, err)
		})
	}
	fetches.Wait()

	primary.Kill()
	d.awaitHealth("read-only")
	primary.Start()
	d.awaitHealth("")
	assert.Equal(t, first, d.identity())
	assert.EqualValues(t, 101, db.MaxID("order"), "commits are synced, whatever the server's default")

	standby.Detach(primary)
	standby.Promote()
	assert.NotEqual(t, first, mustConnect(t, db.On(standby)).identity())
	both, err := connect(t, db.Via(standby.Addr+","+primary.Addr), sqlstore.Options{})
	require.NoError(t, err)
	assert.ErrorContains(t, both.Health().Err, "more than one PostgreSQL host is writable")
}

func TestPgBouncerInTransactionModeKeepsLocksAndLimits(t *testing.T) {
	t.Parallel()
	db := testbed.New(t).NewDatabase(servers["postgres"]()).StartPgBouncer()
	d := mustConnect(t, db)
	order := d.add("order", tag.Fields{})
	var fetches sync.WaitGroup
	for range 30 {
		fetches.Go(func() {
			_, err := d.advance(order, 0)
			assert.NoError(t, err)
		})
	}
	fetches.Wait()
	assert.EqualValues(t, 301, db.MaxID("order"))
	require.NoError(t, d.holding(t.Context(), order, func() {
		_, err := d.advance(order, 0)
		assert.ErrorContains(t, err, "holds the tag's row")
	}))

	db.Password += "x"
	_, err := connect(t, db, sqlstore.Options{})
	assert.ErrorContains(t, err, "refuses the login")
}

func TestGroupReplicationMemberHasItsGroupsIdentity(t *testing.T) {
	t.Parallel()
	const group = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
	bed := testbed.New(t)
	server := bed.StartGroupMember(group)
	db := bed.NewDatabase(server)
	own := mustConnect(t, db).identity()
	assert.NotEqual(t, group, own, "without the right to see that it is a member")
	server.Exec("GRANT SELECT ON performance_schema.replication_group_members TO " + db.User)
	assert.Equal(t, group, mustConnect(t, db).identity())

	server.Exec("STOP GROUP_REPLICATION; SET GLOBAL read_only = OFF")
	assert.Equal(t, own, mustConnect(t, db).identity())
}
