package cli

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/testbed"
)

// runCommand runs frond in this process, and returns what it printed.
func runCommand(t *testing.T, args ...string) (string, error) {
	var output strings.Builder
	root := newRoot("test")
	root.SetOut(&output)
	root.SetArgs(args)
	err := root.ExecuteContext(t.Context())
	return output.String(), err
}

// check runs frond check, and returns its lines with single spaces.
func check(t *testing.T, passes bool, args ...string) string {
	t.Helper()
	output, err := runCommand(t, append([]string{"check", "--listen=127.0.0.1:0", "--data-dir=" + filepath.Join(t.TempDir(), "data")}, args...)...)
	assert.Equal(t, passes, err == nil, "%v\n%s", err, output)
	return strings.Join(strings.FieldsFunc(output, func(r rune) bool { return r == ' ' }), " ")
}

func TestCheckFailsOnWhatWouldStopANodeOnThisMachine(t *testing.T) {
	occupant, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer occupant.Close()
	expired := testbed.New(t).NewCertificatesUntil(time.Now().Add(-time.Hour))

	assert.Regexp(t, "FAIL listen .*in use", check(t, false, "--listen="+occupant.Addr().String()))
	assert.Regexp(t, "FAIL listen .*in use", check(t, false, "--redis-listen="+occupant.Addr().String()))
	assert.Regexp(t, "FAIL certificates .*expired", check(t, false, "--tls-cert="+expired.Cert, "--tls-key="+expired.Key))
	// Not even root can make a file there.
	assert.Contains(t, check(t, false, "--data-dir=/proc/frond/data"), "FAIL data_dir /proc cannot be written to")
}

func TestCheckLeavesTheDataDirectoryAsItWas(t *testing.T) {
	dir := t.TempDir()
	check(t, true, "--data-dir="+filepath.Join(dir, "new"))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)

	// An empty file is a database that lacks every table.
	path := filepath.Join(dir, "frond.db")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	assert.Contains(t, check(t, true, "--data-dir="+dir), "the first start creates leaf_alloc")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Empty(t, after)
}

func TestCheckFailsOnADatabaseThatWouldNotServe(t *testing.T) {
	bed := testbed.New(t)
	db := bed.NewDatabase(bed.StartPostgres())
	assert.Contains(t, check(t, true, "--postgres-dsn="+db.DSN(), "--snowflake-registry=database"), "the first start creates leaf_alloc")
	_, err := db.Root.Exec("SELECT 1 FROM leaf_alloc")
	require.Error(t, err)

	user := db.WithGrant("SELECT", "*")
	dsn := "--postgres-dsn=" + user.DSN()
	assert.Regexp(t, "FAIL database .*`frond schema`", check(t, false, dsn))
	script, err := runCommand(t, "schema", dsn)
	require.NoError(t, err)
	db.Exec(script + "ALTER TABLE leaf_alloc ADD random_step INT")
	user.Grant("SELECT, INSERT, DELETE", "*")
	assert.Contains(t, check(t, false, dsn), "lacks UPDATE on leaf_alloc")
	user.Grant("UPDATE", "*")
	found := check(t, true, dsn, "--snowflake-registry=database")
	assert.Regexp(t, "note database .*random_step.*--scramble", found)
	assert.Contains(t, found, "ok worker slots 1024 free")

	db.Exec("ALTER DATABASE " + db.Name + " SET default_transaction_read_only = on")
	assert.Contains(t, check(t, false, dsn), "FAIL database the database is read-only")
}

func TestSchemaIsForTheNamedDatabaseAndTable(t *testing.T) {
	script, err := runCommand(t, "schema", "--for", "MariaDB", "--segment-table", "t_leaf")
	require.NoError(t, err)
	assert.Contains(t, script, "EXISTS `t_leaf` (")
	assert.NotContains(t, script, "EXISTS "+sqlstore.DefaultTable)
	for _, args := range [][]string{{"schema"}, {"schema", "--for", "oracle"}} {
		_, err = runCommand(t, args...)
		assert.ErrorContains(t, err, "--for")
	}
}
