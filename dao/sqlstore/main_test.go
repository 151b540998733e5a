package sqlstore_test

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/testbed"
)

// servers start at their first use, and all tests share them.
var servers map[string]func() testbed.Server

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		servers = map[string]func() testbed.Server{
			"mysql":    sync.OnceValue(func() testbed.Server { return bed.StartMySQL() }),
			"mariadb":  sync.OnceValue(func() testbed.Server { return bed.StartMariaDB() }),
			"postgres": sync.OnceValue(func() testbed.Server { return bed.StartPostgres() }),
		}
		return m.Run()
	})
}

// database is a store under test.
type database struct {
	*sqlstore.Store
	t *testing.T
}

// connect opens a store on db. It is closed when the test ends.
func connect(t *testing.T, db testbed.Database, options sqlstore.Options) (d database, err error) {
	options.Log, options.Connections, d.t = zap.NewNop(), cmp.Or(options.Connections, 8), t
	if db.IsPostgres() {
		dsn, parseErr := pgx.ParseConfig(db.DSN())
		require.NoError(t, parseErr)
		d.Store, err = sqlstore.OpenPostgres(t.Context(), dsn, options)
	} else {
		dsn, parseErr := mysql.ParseDSN(db.DSN())
		require.NoError(t, parseErr)
		d.Store, err = sqlstore.OpenMySQL(t.Context(), sqlstore.MySQL{DSN: dsn}, options)
	}
	if err == nil {
		t.Cleanup(func() { _ = d.Close() })
	}
	return d, err
}

func mustConnect(t *testing.T, db testbed.Database) database {
	d, err := connect(t, db, sqlstore.Options{})
	require.NoError(t, err)
	require.NoError(t, d.Health().Err)
	return d
}

// kept follows the writable host until the test ends, as a node's store does.
func (d database) kept() database {
	ctx, cancel := context.WithCancel(d.t.Context())
	var keeper sync.WaitGroup
	keeper.Go(func() { d.Keep(ctx) })
	d.t.Cleanup(func() {
		cancel()
		keeper.Wait()
	})
	return d
}

func open(t *testing.T, backend string) *sqlstore.Store {
	if backend != "sqlite" {
		return mustConnect(t, testbed.New(t).NewDatabase(servers[backend]())).Store
	}
	store, err := sqlstore.OpenSQLite(filepath.Join(t.TempDir(), "frond.db"), time.Now)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// onEach runs a test on a new database of each back end.
func onEach(t *testing.T, test func(*testing.T, database)) {
	for _, backend := range []string{"sqlite", "mysql", "mariadb", "postgres"} {
		t.Run(backend, func(t *testing.T) { test(t, database{open(t, backend), t}) })
	}
}

// onServers runs a test on a new database, still without tables, of each server.
func onServers(t *testing.T, test func(*testing.T, testbed.Database)) {
	t.Parallel()
	for backend, server := range servers {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			test(t, testbed.New(t).NewDatabase(server()))
		})
	}
}
