package testbed

import (
	"crypto/rand"
	"database/sql"
	"fmt"

	"github.com/go-sql-driver/mysql"
)

// Account is a MySQL user.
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

	bed *Bed
}

// NewDatabase creates an empty database on server, which may belong to another
// bed, and an account with all privileges on that database and none beyond.
func (b *Bed) NewDatabase(server *MySQL) Database {
	b.owner.Helper()
	d := Database{Name: uniqueName("frond"), bed: b}
	_, err := server.root.Exec("CREATE DATABASE " + d.Name)
	b.must(err, "create a database")
	return d.On(server).WithGrant("ALL", "*")
}

// WithGrant returns the database under a new account that has only the given
// privileges on table, or on every table for "*".
func (d Database) WithGrant(privileges, table string) Database {
	d.bed.owner.Helper()
	d.Account = Account{User: uniqueName("user"), Password: rand.Text()}
	d.Exec(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY '%[2]s'; GRANT %[3]s ON %[4]s.%[5]s TO %[1]s",
		d.User, d.Password, privileges, d.Name, table))
	return d
}

// On returns the same database on another server of its replica set.
func (d Database) On(server *MySQL) Database {
	d.bed.owner.Helper()
	d.Addr, d.Root = server.Addr, d.bed.openAsRoot(server.Addr, d.Name)
	return d
}

// Via returns the database as reached through a link or proxy at addr.
func (d Database) Via(addr string) Database {
	d.Addr = addr
	return d
}

// DSN is the database's address in go-sql-driver's form.
func (d Database) DSN() string { return d.config(d.Addr, d.Name).FormatDSN() }

// Env points a node at the database.
func (d Database) Env() Env { return Env{"FROND_MYSQL_DSN": d.DSN()} }

// Exec runs statements as root.
func (d Database) Exec(statements string, args ...any) {
	d.bed.owner.Helper()
	_, err := d.Root.Exec(statements, args...)
	d.bed.must(err, statements)
}

// MaxID reads a tag's max_id from leaf_alloc.
func (d Database) MaxID(tag string) int64 {
	d.bed.owner.Helper()
	var maxID int64
	d.bed.must(d.Root.QueryRow("SELECT max_id FROM leaf_alloc WHERE biz_tag = ?", tag).Scan(&maxID), "read max_id of "+tag)
	return maxID
}

// SetMaxID overwrites a tag's max_id in leaf_alloc, as a restore would.
func (d Database) SetMaxID(tag string, maxID int64) {
	d.bed.owner.Helper()
	d.Exec("UPDATE leaf_alloc SET max_id = ? WHERE biz_tag = ?", maxID, tag)
}
