package testbed

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Server is a *MySQL or a *Postgres.
type Server interface {
	// create makes d and its account.
	create(d Database) Database
	// open returns the server's address, and root's handle on a database.
	open(b *Bed, database string) (string, *sql.DB)
}

// Account is a database user.
type Account struct {
	User     string
	Password string
}

func (a Account) config(addr, database string) *mysql.Config {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", addr, database
	config.User, config.Passwd = a.User, a.Password
	return config
}

// Database is a database on one server, with the account that nodes use.
type Database struct {
	Account
	Name string
	// Addr is where DSN points. Root always goes straight to the server.
	Addr string
	// Root is a handle on the database as root. It takes several statements in
	// one call.
	Root *sql.DB

	bed      *Bed
	postgres bool
}

// NewDatabase creates an empty database on server, which may belong to another
// bed, and an account with all privileges on that database and none beyond.
func (b *Bed) NewDatabase(server Server) Database {
	b.owner.Helper()
	return server.create(Database{Name: uniqueName("frond"), bed: b})
}

// WithGrant returns the database under a new account that has only the given
// privileges on table, or on every table for "*".
func (d Database) WithGrant(privileges, table string) Database {
	d.bed.owner.Helper()
	d.Account = Account{User: uniqueName("user"), Password: rand.Text()}
	if d.postgres {
		d.Exec(fmt.Sprintf("CREATE USER %s PASSWORD '%s'", d.User, d.Password))
	} else {
		d.Exec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", d.User, d.Password))
	}
	d.Grant(privileges, table)
	return d
}

// Grant gives the account more privileges, as WithGrant does.
func (d Database) Grant(privileges, table string) {
	d.bed.owner.Helper()
	if !d.postgres {
		table = d.Name + "." + table
	} else if table == "*" {
		table = "ALL TABLES IN SCHEMA public"
	}
	d.Exec("GRANT " + privileges + " ON " + table + " TO " + d.User)
}

// IsPostgres reports whether the database is on PostgreSQL.
func (d Database) IsPostgres() bool { return d.postgres }

// On returns the same database on another server of its replica set.
func (d Database) On(server Server) Database {
	d.bed.owner.Helper()
	d.Addr, d.Root = server.open(d.bed, d.Name)
	return d
}

// Via returns the database as reached through a link or proxy at addr. On
// PostgreSQL that may be several addresses, with commas between.
func (d Database) Via(addr string) Database {
	d.Addr = addr
	return d
}

// DSN is the database's address in its driver's form.
func (d Database) DSN() string {
	if d.postgres {
		return d.postgresURL()
	}
	return d.config(d.Addr, d.Name).FormatDSN()
}

// Env points a node at the database.
func (d Database) Env() Env {
	if d.postgres {
		return Env{"FROND_POSTGRES_DSN": d.DSN()}
	}
	return Env{"FROND_MYSQL_DSN": d.DSN()}
}

// marks numbers the question marks of a statement, where the server wants that.
func (d Database) marks(statement string, count int) string {
	for i := 1; d.postgres && i <= count; i++ {
		statement = strings.Replace(statement, "?", fmt.Sprint("$", i), 1)
	}
	return statement
}

// Exec runs statements as root.
func (d Database) Exec(statements string, args ...any) {
	d.bed.owner.Helper()
	_, err := d.Root.Exec(d.marks(statements, len(args)), args...)
	d.bed.must(err, statements)
}

// MaxID reads a tag's max_id from leaf_alloc.
func (d Database) MaxID(tag string) int64 {
	d.bed.owner.Helper()
	var maxID int64
	d.bed.must(d.Root.QueryRow(d.marks("SELECT max_id FROM leaf_alloc WHERE biz_tag = ?", 1), tag).Scan(&maxID), "read max_id of "+tag)
	return maxID
}

// SetMaxID overwrites a tag's max_id in leaf_alloc, as a restore would.
func (d Database) SetMaxID(tag string, maxID int64) {
	d.bed.owner.Helper()
	d.Exec("UPDATE leaf_alloc SET max_id = ? WHERE biz_tag = ?", maxID, tag)
}
