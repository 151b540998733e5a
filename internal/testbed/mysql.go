package testbed

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-sql-driver/mysql"
)

// MySQL is one MySQL or MariaDB server. Its root has no password.
type MySQL struct {
	*Process
	flavor   flavor
	root     *sql.DB
	serverID uint32
}

// StartMySQL starts MySQL 8.4, or MariaDB where only Debian's packages are at
// hand, with flags added to its command line.
func (b *Bed) StartMySQL(flags ...string) *MySQL {
	b.owner.Helper()
	m := b.newMySQL(b.preferredFlavor(), flags...)
	m.Start()
	return m
}

// StartMariaDB starts Debian's MariaDB.
func (b *Bed) StartMariaDB() *MySQL {
	b.owner.Helper()
	m := b.newMySQL(b.mariadbFlavor())
	m.Start()
	return m
}

// StartGroupMember starts MySQL as the one member of a Group Replication group.
func (b *Bed) StartGroupMember(group string) *MySQL {
	b.owner.Helper()
	m := b.newMySQL(b.mysqlFlavor(), "--performance-schema=ON", "--gtid-mode=ON", "--enforce-gtid-consistency=ON",
		"--plugin-load-add=group_replication.so", "--group-replication-start-on-boot=OFF", "--group-replication-bootstrap-group=ON",
		"--group-replication-group-name="+group, "--group-replication-local-address="+b.FreeAddr(), "--report-host=127.0.0.1")
	m.Start()
	m.Exec("START GROUP_REPLICATION")
	m.await("be writable", func() error {
		_, err := m.root.Exec("CREATE DATABASE IF NOT EXISTS writable")
		return err
	})
	return m
}

// MySQLFlags make a server take connections over TLS only.
func (c Certificates) MySQLFlags() []string {
	return []string{"--ssl-ca=" + c.CA, "--ssl-cert=" + c.Cert, "--ssl-key=" + c.Key, "--require-secure-transport=ON"}
}

func (b *Bed) newMySQL(f flavor, flags ...string) *MySQL {
	b.owner.Helper()
	m := &MySQL{Process: b.newProcess(f.name), flavor: f}
	m.copyData(f.template)
	host, port, _ := net.SplitHostPort(m.Addr)
	m.command = func() *exec.Cmd {
		return f.command(append([]string{
			"--datadir=" + m.dataDir(),
			"--tmpdir=" + m.dir,
			"--bind-address=" + host,
			"--port=" + port,
			fmt.Sprint("--server-id=", m.serverID),
			"--socket=socket", // relative, since a socket's path has a short limit
		}, flags...)...)
	}
	m.root = b.openAsRoot(m.Addr, "")
	m.answers = m.root.Ping
	return m
}

// copyData fills the stopped server's data directory from another, and gives it
// a new identity: a replica skips transactions that bear its own.
func (m *MySQL) copyData(from string) {
	m.bed.owner.Helper()
	m.bed.CopyDir(from, m.dataDir())
	m.bed.must(os.RemoveAll(filepath.Join(m.dataDir(), "auto.cnf")), "drop the server's identity")
	m.serverID = 1 + rand.Uint32N(1<<31)
}

// Exec runs statements as root.
func (m *MySQL) Exec(statements string) {
	m.bed.owner.Helper()
	_, err := m.root.Exec(statements)
	m.bed.must(err, statements)
}

func (m *MySQL) open(b *Bed, database string) (string, *sql.DB) {
	return m.Addr, b.openAsRoot(m.Addr, database)
}

func (m *MySQL) create(d Database) Database {
	d.bed.owner.Helper()
	_, err := m.root.Exec("CREATE DATABASE " + d.Name)
	d.bed.must(err, "create a database")
	return d.On(m).WithGrant("ALL", "*")
}

func (b *Bed) openAsRoot(addr, database string) *sql.DB {
	b.owner.Helper()
	db, err := openMySQL(addr, database, Account{User: "root"})
	b.must(err, "open "+addr)
	b.owner.Cleanup(func() { _ = db.Close() })
	return db
}

// openMySQL returns a handle that keeps no idle connection, so that it works at
// once after the server has been killed and started again.
func openMySQL(addr, database string, account Account) (*sql.DB, error) {
	config := account.config(addr, database)
	config.Timeout, config.ReadTimeout = 3*time.Second, patience
	config.MultiStatements, config.InterpolateParams = true, true
	config.TLSConfig = "preferred"
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0)
	return db, nil
}
