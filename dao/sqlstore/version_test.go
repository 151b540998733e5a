package sqlstore_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/sqlstore"
)

func TestTablesOfALaterVersionAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "frond.db")
	store, err := sqlstore.OpenSQLite(path, time.Now)
	require.NoError(t, err)
	require.NoError(t, store.Close())
	raw, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer raw.Close()
	_, err = raw.Exec("INSERT INTO frond_schema (version) VALUES (2)")
	require.NoError(t, err)

	_, err = sqlstore.OpenSQLite(path, time.Now)
	require.ErrorContains(t, err, "have version 2")
}
