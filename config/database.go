package config

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Database is the settings of the shared database.
type Database struct {
	MySQL MySQL
}

// MySQL is how to reach MySQL. DSN is nil when there is none.
type MySQL struct {
	DSN   *mysql.Config
	Hosts []string
	TLS   TLSFiles
}

// ServingDatabase is the database's part of Serving.
type ServingDatabase struct {
	MySQLTLS *tls.Config
}

// UsesMySQL reports whether MySQL is set.
func (d *Database) UsesMySQL() bool { return d.MySQL.DSN != nil }

// UsesDatabase reports whether a shared database is set.
func (d *Database) UsesDatabase() bool { return d.UsesMySQL() }

func (d *Database) settings() []setting {
	return []setting{
		{key: "mysql.dsn", secret: true, help: "MySQL, as user:password@tcp(host:3306)/database", set: into(&d.MySQL.DSN, parseDSN)},
		{key: "mysql.hosts", list: true, help: "host:port list; Frond uses whichever is writable (default the DSN's)", set: into(&d.MySQL.Hosts, listOf(parseAddress))},
		{key: "mysql.tls_ca", help: "PEM certificate of MySQL's authority", set: into(&d.MySQL.TLS.CA, parseText)},
		{key: "mysql.tls_cert", help: "PEM client certificate for MySQL", set: into(&d.MySQL.TLS.Cert, parseText)},
		{key: "mysql.tls_key", help: "PEM key of that certificate", set: into(&d.MySQL.TLS.Key, parseText)},
	}
}

// forServing checks the settings against each other, and reads the TLS files.
func (d *Database) forServing() (s ServingDatabase, err error) {
	if !d.UsesMySQL() && (len(d.MySQL.Hosts) > 0 || d.MySQL.TLS != TLSFiles{}) {
		return s, errors.New("mysql.hosts and mysql.tls_… need mysql.dsn (FROND_MYSQL_DSN)")
	}
	s.MySQLTLS, err = d.MySQL.TLS.Load("mysql.tls_")
	return s, err
}

func parseDSN(text string) (*mysql.Config, error) {
	const form = "must have the form user:password@tcp(host:3306)/database"
	dsn, err := mysql.ParseDSN(text)
	switch {
	case strings.HasPrefix(text, "jdbc:"), strings.HasPrefix(text, "mysql://"):
		return nil, errors.New(form + ", not that of a URL")
	case err != nil, !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, dsn.Net):
		return nil, errors.New(form + ", with options as go-sql-driver takes them")
	case dsn.DBName == "":
		return nil, errors.New(form + ", and names no database")
	}
	return dsn, nil
}
