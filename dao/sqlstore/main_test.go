package sqlstore_test

import (
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/internal/testbed"
)

// servers start at their first use, and all tests share them.
var servers map[string]func() *testbed.MySQL

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		servers = map[string]func() *testbed.MySQL{
			"mysql":   sync.OnceValue(func() *testbed.MySQL { return bed.StartMySQL() }),
			"mariadb": sync.OnceValue(bed.StartMariaDB),
		}
		return m.Run()
	})
}

func open(t *testing.T, backend string) sim.Store {
	var store *sqlstore.Store
	var err error
	switch backend {
	case "fake":
		return sim.NewDatabase(sim.NewClock(time.Now())).Store()
	case "sqlite":
		store, err = sqlstore.OpenSQLite(filepath.Join(t.TempDir(), "frond.db"), time.Now)
	default:
		dsn, parseErr := mysql.ParseDSN(testbed.New(t).NewDatabase(servers[backend]()).DSN())
		require.NoError(t, parseErr)
		store, err = sqlstore.OpenMySQL(t.Context(), sqlstore.MySQL{DSN: dsn, Log: zap.NewNop()})
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// onEach runs a test on a new database of each back end, and of the simulation.
func onEach(t *testing.T, test func(*testing.T, database)) {
	for _, backend := range []string{"fake", "sqlite", "mysql", "mariadb"} {
		t.Run(backend, func(t *testing.T) { test(t, database{open(t, backend), t, backend == "fake"}) })
	}
}
