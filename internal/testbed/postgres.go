package testbed

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	_ "github.com/jackc/pgx/v5/stdlib" // for the driver "pgx"
)

// Postgres is one PostgreSQL server. Its superuser, postgres, needs no password,
// and every other user does.
type Postgres struct {
	*Process
	root *sql.DB
	tree string
	// home holds the data, and belongs to the user who runs the server.
	home string
}

// StartPostgres starts PostgreSQL with settings such as "max_connections=20".
func (b *Bed) StartPostgres(settings ...string) *Postgres {
	b.owner.Helper()
	p := b.newPostgres(settings)
	p.initialize("host")
	p.Start()
	return p
}

// StartPostgresWithTLS starts a server whose users must come over TLS, with a
// certificate of the same authority.
func (b *Bed) StartPostgresWithTLS(c Certificates) *Postgres {
	b.owner.Helper()
	p := b.newPostgres([]string{"ssl=on", "ssl_ca_file=../ca.pem", "ssl_cert_file=../cert.pem", "ssl_key_file=../key.pem"})
	for name, from := range map[string]string{"ca.pem": c.CA, "cert.pem": c.Cert, "key.pem": c.Key} {
		pem, err := os.ReadFile(from)
		b.must(err, "read "+from)
		b.writeUnprivileged(filepath.Join(p.home, name), string(pem))
	}
	p.initialize("hostssl", "clientcert=verify-ca")
	p.Start()
	return p
}

// StartStandby starts a copy of the server that follows it by streaming.
func (p *Postgres) StartStandby() *Postgres {
	p.bed.owner.Helper()
	standby := p.bed.newPostgres(nil)
	p.bed.run(standby.program("pg_basebackup", "--dbname=postgres://postgres@"+p.Addr, "--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
	standby.Start()
	return standby
}

func (b *Bed) newPostgres(settings []string) *Postgres {
	b.owner.Helper()
	p := &Postgres{tree: b.installPostgres(), home: b.newUnprivilegedDir()}
	p.Process = b.newProcess("postgres")
	host, port, _ := net.SplitHostPort(p.Addr)
	args := []string{"-D", "data", "-h", host, "-p", port, "-k", ""}
	for _, setting := range append([]string{"shared_buffers=32MB", "max_connections=300", "dynamic_shared_memory_type=mmap", "wal_keep_size=16MB"}, settings...) {
		args = append(args, "-c", setting)
	}
	p.command = func() *exec.Cmd { return p.program("postgres", args...) }
	p.root = b.openPostgres(p.Addr, "postgres")
	p.answers = p.root.Ping
	b.owner.Cleanup(p.Kill)
	return p
}

func (p *Postgres) program(name string, args ...string) *exec.Cmd {
	return unprivileged(p.home, exec.Command(filepath.Join(p.tree, "bin", name), args...))
}

// Psql is the path of the server's own client.
func (p *Postgres) Psql() string { return filepath.Join(p.tree, "bin/psql") }

func (p *Postgres) initialize(connection string, options ...string) {
	p.bed.owner.Helper()
	p.bed.run(p.program("initdb", "--pgdata=data", "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8", "--wal-segsize=1", "--no-sync"))
	p.bed.writeUnprivileged(filepath.Join(p.home, "data/pg_hba.conf"),
		"host all,replication postgres 127.0.0.1/32 trust\n"+connection+" all all 127.0.0.1/32 scram-sha-256 "+strings.Join(options, " ")+"\n")
}

// Kill ends the server and its sessions at once, with no checkpoint. SIGKILL
// would reach only the first of its processes.
func (p *Postgres) Kill() {
	if p.Running() {
		p.Signal(syscall.SIGQUIT)
		p.Wait()
	}
}

// Exec runs statements as the superuser.
func (p *Postgres) Exec(statements string) {
	p.bed.owner.Helper()
	_, err := p.root.Exec(statements)
	p.bed.must(err, statements)
}

// Detach lets a standby catch up with primary and then stops its streaming, so
// that a promotion loses all that primary commits from now on.
func (p *Postgres) Detach(primary *Postgres) {
	p.bed.owner.Helper()
	var position string
	p.bed.must(primary.root.QueryRow("SELECT pg_current_wal_flush_lsn()::text").Scan(&position), "read the primary's position")
	p.awaitTrue("SELECT pg_last_wal_replay_lsn() >= '" + position + "'")
	p.Exec("ALTER SYSTEM SET primary_conninfo = ''")
	p.Exec("SELECT pg_reload_conf()")
	p.awaitTrue("SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)")
}

// Promote makes a standby writable.
func (p *Postgres) Promote() {
	p.bed.owner.Helper()
	p.Exec("SELECT pg_promote()")
}

func (p *Postgres) awaitTrue(query string) {
	p.bed.owner.Helper()
	p.await(query, func() error {
		var holds bool
		err := p.root.QueryRow(query).Scan(&holds)
		if err == nil && !holds {
			err = errors.New("not yet")
		}
		return err
	})
}

func (p *Postgres) open(b *Bed, database string) (string, *sql.DB) {
	return p.Addr, b.openPostgres(p.Addr, database)
}

// create makes a database whose owner is no superuser.
func (p *Postgres) create(d Database) Database {
	d.bed.owner.Helper()
	d.postgres, d.Account = true, Account{User: uniqueName("user"), Password: rand.Text()}
	for _, statement := range []string{fmt.Sprintf("CREATE USER %s PASSWORD '%s'", d.User, d.Password), "CREATE DATABASE " + d.Name + " OWNER " + d.User} {
		_, err := p.root.Exec(statement)
		d.bed.must(err, "create a database")
	}
	return d.On(p)
}

func (b *Bed) openPostgres(addr, database string) *sql.DB {
	b.owner.Helper()
	db, err := sql.Open("pgx", "postgres://postgres@"+addr+"/"+database+"?sslmode=disable&connect_timeout=3&default_query_exec_mode=simple_protocol")
	b.must(err, "open "+addr)
	db.SetMaxIdleConns(0) // so that it works at once after a restart
	b.owner.Cleanup(func() { _ = db.Close() })
	return db
}

func (d Database) postgresURL() string {
	return "postgres://" + url.UserPassword(d.User, d.Password).String() + "@" + d.Addr + "/" + d.Name
}

// StartPgBouncer starts a pool of two server connections, in transaction mode,
// and returns the database as reached through it.
func (d Database) StartPgBouncer() Database {
	b := d.bed
	b.owner.Helper()
	tree, home := b.installForAnyUser("pgbouncer", b.unpackDebian("pgbouncer")), b.newUnprivilegedDir()
	p := b.newProcess("pgbouncer")
	host, port, _ := net.SplitHostPort(d.Addr)
	_, ownPort, _ := net.SplitHostPort(p.Addr)
	b.writeUnprivileged(filepath.Join(home, "users"), fmt.Sprintf("%q %q\n", d.User, d.Password))
	b.writeUnprivileged(filepath.Join(home, "pgbouncer.ini"), fmt.Sprintf(`[databases]
%s = host=%s port=%s
[pgbouncer]
listen_addr = %[2]s
listen_port = %[4]s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
`, d.Name, host, port, ownPort))
	p.command = func() *exec.Cmd {
		return unprivileged(home, debianCommand(tree, "usr/sbin/pgbouncer", "pgbouncer.ini"))
	}
	p.answers = func() error {
		conn, err := net.Dial("tcp", p.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	p.Start()
	return d.Via(p.Addr)
}

func (b *Bed) installPostgres() string {
	b.owner.Helper()
	return b.installForAnyUser("postgresql-18", func(dir string) {
		b.run(exec.Command("micromamba", "create", "-y", "-p", dir, "-c", "conda-forge", "postgresql=18"))
	})
}
