package config

import (
	"crypto/tls"
	"errors"
	"regexp"

	"github.com/jackc/pgx/v5"
)

// Database is the settings of the shared database.
type Database struct {
	MySQL    MySQL
	Postgres Postgres
	// Table is the name of Leaf's table, and "" unless it was set.
	Table       string
	Connections int64
}

// ServingDatabase is the database's part of Serving.
type ServingDatabase struct {
	MySQLTLS *tls.Config
}

// Postgres is how to reach PostgreSQL. DSN is nil when there is none.
type Postgres struct{ DSN *pgx.ConnConfig }

// UsesMySQL reports whether MySQL is set.
func (d *Database) UsesMySQL() bool { return d.MySQL.DSN != nil }

// UsesPostgres reports whether PostgreSQL is set.
func (d *Database) UsesPostgres() bool { return d.Postgres.DSN != nil }

// UsesDatabase reports whether a shared database is set.
func (d *Database) UsesDatabase() bool { return d.UsesMySQL() || d.UsesPostgres() }

// settings apply in this order, so a user and a password replace the DSN's.
func (d *Database) settings() []setting {
	m, p := &d.MySQL, &d.Postgres
	beside := func(dsn string, set func() bool, field func() *string) func(string) error {
		return func(text string) error {
			if !set() {
				return errors.New("needs " + dsn + " (" + envName(dsn) + ")")
			}
			*field() = text
			return nil
		}
	}
	return []setting{
		{key: "mysql.dsn", secret: true, help: "MySQL, as user:password@tcp(host:3306)/database, or a mysql:// or jdbc:mysql:// URL", set: m.setDSN},
		{key: "mysql.user", help: "MySQL user (default the DSN's)", set: beside("mysql.dsn", d.UsesMySQL, func() *string { return &m.DSN.User })},
		{key: "mysql.password", secret: true, verbatim: true, help: "that user's password (default the DSN's)", set: beside("mysql.dsn", d.UsesMySQL, func() *string { return &m.DSN.Passwd })},
		{key: "mysql.hosts", list: true, help: "host:port list; Frond uses whichever is writable (default the DSN's)", set: into(&m.Hosts, listOf(parseAddress))},
		{key: "mysql.tls_ca", help: "PEM certificate of MySQL's authority", set: into(&m.TLS.CA, parseText)},
		{key: "mysql.tls_cert", help: "PEM client certificate for MySQL", set: into(&m.TLS.Cert, parseText)},
		{key: "mysql.tls_key", help: "PEM key of that certificate", set: into(&m.TLS.Key, parseText)},
		{key: "postgres.dsn", secret: true, help: "PostgreSQL, as postgres://user:password@host:5432/database, libpq's keywords, or a jdbc:postgresql:// URL", set: into(&p.DSN, parsePostgresDSN)},
		{key: "postgres.user", help: "PostgreSQL user (default the DSN's)", set: beside("postgres.dsn", d.UsesPostgres, func() *string { return &p.DSN.User })},
		{key: "postgres.password", secret: true, verbatim: true, help: "that user's password (default the DSN's)", set: beside("postgres.dsn", d.UsesPostgres, func() *string { return &p.DSN.Password })},
		{key: "database.connections", fallback: "8", help: "the most connections that a node opens to one host", set: into(&d.Connections, parseConnections)},
		{key: "segment.table", help: "Leaf's table, where it has been renamed (default leaf_alloc)", set: into(&d.Table, parseTable)},
	}
}

// forServing checks the settings against each other, and reads the TLS files.
func (d *Database) forServing() (s ServingDatabase, err error) {
	switch {
	case d.UsesMySQL() && d.UsesPostgres():
		return s, errors.New("mysql.dsn and postgres.dsn are both set; keep one")
	case !d.UsesMySQL() && (len(d.MySQL.Hosts) > 0 || d.MySQL.TLS != TLSFiles{}):
		return s, errors.New("mysql.hosts and mysql.tls_… need mysql.dsn (FROND_MYSQL_DSN)")
	case !d.UsesDatabase() && d.Table != "" && d.Table != "leaf_alloc":
		return s, errors.New("segment.table needs mysql.dsn or postgres.dsn")
	case d.UsesMySQL() && d.MySQL.DSN.User == "":
		return s, errors.New("mysql.dsn names no user; put one in it, or set mysql.user (FROND_MYSQL_USER)")
	}
	s.MySQLTLS, err = d.MySQL.loadTLS()
	return s, err
}

func parseConnections(text string) (int64, error) {
	number, err := parseNumber(text)
	if err != nil || number < 2 || number > 1000 {
		return 0, errors.New("must be a whole number from 2 to 1000")
	}
	return number, nil
}

func parseTable(text string) (string, error) {
	switch {
	case !regexp.MustCompile(`^[\pL_][\pL\d_-]*$`).MatchString(text) || len(text) > 63:
		return "", errors.New("must be a table's name without its database: up to 63 letters, digits, _ and -")
	case regexp.MustCompile(`(?i)^frond_`).MatchString(text):
		return "", errors.New("must not start with frond_, as Frond's own tables do")
	}
	return text, nil
}
