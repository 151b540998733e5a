package sqlstore_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// holding runs during inside a fetch, while the tag's row is locked.
func (d database) holding(ctx context.Context, t tag.Tag, during func()) error {
	return d.Advance(ctx, t, func(time.Time) format.Period { return 0 }, func(segment.Row, segment.Write) error {
		during()
		return nil
	})
}

func limitConnections(db testbed.Database, limit int) {
	if db.IsPostgres() {
		db.Exec(fmt.Sprintf("ALTER USER %s CONNECTION LIMIT %d", db.User, limit))
	} else {
		db.Exec(fmt.Sprintf("ALTER USER %s WITH MAX_USER_CONNECTIONS %d", db.User, limit))
	}
}

func TestWhatOnlyAnOperatorCanMendStopsTheStart(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		wrongPassword, wrongName := db, db
		wrongPassword.Password, wrongName.Name = db.Password+"x", "nowhere"
		_, err := connect(t, wrongPassword, sqlstore.Options{})
		assert.ErrorContains(t, err, "refuses the login")
		assert.NotContains(t, err.Error(), db.Password)
		_, err = connect(t, wrongName, sqlstore.Options{})
		assert.ErrorContains(t, err, "does not exist")

		d, err := connect(t, db.Via(testbed.New(t).FreeAddr()), sqlstore.Options{})
		require.NoError(t, err)
		assert.ErrorContains(t, d.Health().Err, "does not answer")
	})
}

func TestF03NodeKeepsToItsConnectionsAndReportsAFullServer(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		limitConnections(db, 5) // a connection that was just closed may still count
		d, err := connect(t, db, sqlstore.Options{Connections: 4})
		require.NoError(t, err)
		d.kept().awaitHealth("")
		var tags []tag.Tag
		for i := range 12 {
			tags = append(tags, d.add(fmt.Sprint("tag", i), tag.Fields{}))
		}
		var fetches sync.WaitGroup
		for _, each := range tags {
			fetches.Go(func() { assert.NoError(t, d.holding(t.Context(), each, func() { time.Sleep(100 * time.Millisecond) })) })
		}
		fetches.Wait()

		limitConnections(db, 1)
		late, err := connect(t, db, sqlstore.Options{})
		require.NoError(t, err, "a full server is no reason to exit")
		assert.Contains(t, problem.Detail(late.Health().Err), "is full")
	})
}

func TestLockedRowIsReportedAndLeavesConnectionsForOtherTags(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		d := mustConnect(t, db)
		held, free := d.add("held", tag.Fields{}), d.add("free", tag.Fields{})
		tx, err := db.Root.Begin()
		require.NoError(t, err)
		defer func() { _ = tx.Rollback() }() // for a test that fails early
		_, err = tx.Exec("UPDATE leaf_alloc SET step = 5 WHERE biz_tag = 'held'")
		require.NoError(t, err)
		_, err = d.advance(held, 0)
		require.Contains(t, problem.Detail(err), "holds the tag's row")

		var waiters sync.WaitGroup
		for range 100 { // without a bound, they would fill the pool for half a minute
			waiters.Go(func() { _, _ = d.advance(held, 0) })
		}
		time.Sleep(200 * time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		assert.NoError(t, d.holding(ctx, free, func() {}))
		require.NoError(t, tx.Rollback())
		waiters.Wait()
	})
}

func TestFrozenNodeLosesItsRowLock(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		d := mustConnect(t, db)
		order := d.add("order", tag.Fields{})
		err := d.holding(t.Context(), order, func() {
			require.Eventually(t, func() bool { return d.holding(t.Context(), order, func() {}) == nil }, patience, poll)
		})
		assert.Error(t, err)
	})
}

func TestSlowServerServesAndASilentOneIsGivenUp(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		link := testbed.New(t).NewLink(db.Addr)
		d := mustConnect(t, db.Via(link.Addr)).kept()
		order := d.add("order", tag.Fields{})
		link.Delay(800 * time.Millisecond)
		_, err := d.advance(order, 0)
		require.NoError(t, err)
		require.NoError(t, d.Health().Err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Contains(t, problem.Detail(d.holding(ctx, order, func() {})), "too slowly")

		link.Delay(0)
		assert.Contains(t, problem.Detail(d.holding(t.Context(), order, link.Cut)), "does not answer", "a COMMIT must not wait for good")
		d.awaitHealth("does not answer")
		link.Heal()
		d.awaitHealth("")
	})
}

func TestServerTellsItsClockToTheMillisecond(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		before := time.Now().Add(-time.Millisecond)
		state, err := d.ReadCluster(t.Context())
		require.NoError(t, err)
		assert.WithinRange(t, state.Now, before, time.Now().Add(time.Millisecond))
	})
}

// MariaDB 11.6 and later isolate so by default.
func TestMariaDBsSnapshotIsolationFailsNoFetch(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	server := bed.StartMariaDB()
	server.Exec("SET GLOBAL innodb_snapshot_isolation = ON")
	db := bed.NewDatabase(server)
	d := mustConnect(t, db)
	order := d.add("order", tag.Fields{})
	var fetches sync.WaitGroup
	for range 20 {
		fetches.Go(func() {
			_, err := d.advance(order, 0)
			assert.NoError(t, err)
		})
	}
	fetches.Wait()

	err := d.Advance(t.Context(), order, func(time.Time) format.Period { return 0 }, func(row segment.Row, write segment.Write) error {
		db.Exec("UPDATE frond_fence SET used_ms = 1")
		return write(segment.Record{Fingerprint: "f", Mark: row.MaxID + 1, Term: "T"}, true)
	})
	require.ErrorContains(t, err, "Error 1020")
	assert.True(t, problem.Retryable(err))
	assert.Contains(t, problem.Detail(err), "at the same time")

	server.Exec("SET GLOBAL read_only = ON")
	_, err = d.advance(order, 0)
	assert.Contains(t, problem.Detail(err), "read-only")
}

func TestDamagedEmbeddedDatabaseIsCalledThat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "frond.db")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("no database ", 500)), 0o600))
	_, err := sqlstore.OpenSQLite(path, time.Now)
	assert.ErrorContains(t, err, "damaged")
}
