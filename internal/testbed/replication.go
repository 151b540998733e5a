package testbed

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// member is an administrator's connection to one server of a replica set. It
// hides how MySQL and MariaDB differ in replication.
type member struct {
	addr    string
	admin   Account
	db      *sql.DB
	mariadb bool
}

func connectMember(addr string, admin Account) (*member, error) {
	db, err := openMySQL(addr, "", admin)
	if err != nil {
		return nil, err
	}
	var version string
	if err := db.QueryRow("SELECT VERSION()").Scan(&version); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", addr, err), db.Close())
	}
	return &member{addr: addr, admin: admin, db: db, mariadb: strings.Contains(version, "MariaDB")}, nil
}

func (m *member) close() { _ = m.db.Close() }

// pick returns the one of two spellings that the server knows.
func (m *member) pick(mysql, mariadb string) string {
	if m.mariadb {
		return mariadb
	}
	return mysql
}

func (m *member) exec(statements string, args ...any) error {
	if _, err := m.db.Exec(statements, args...); err != nil {
		return fmt.Errorf("%s: %w", m.addr, err)
	}
	return nil
}

func (m *member) stopWrites() error {
	return m.exec(m.pick("SET GLOBAL super_read_only = ON", "SET GLOBAL read_only = ON"))
}

func (m *member) stopReceiving() error { return m.exec("STOP REPLICA IO_THREAD") }

// lead makes the server a writable primary. Semi-sync goes on first, so that no
// commit is acknowledged without it.
func (m *member) lead() error {
	return m.exec("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL " + m.semiSync() + " = ON; SET GLOBAL read_only = OFF")
}

// follow makes the server a replica of the primary at addr.
func (m *member) follow(addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	portNumber, err := strconv.Atoi(port)
	if err != nil {
		return err
	}
	change := m.pick(
		`CHANGE REPLICATION SOURCE TO SOURCE_HOST = ?, SOURCE_PORT = ?, SOURCE_USER = ?, SOURCE_PASSWORD = ?,
			SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 86400, SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1`,
		`CHANGE MASTER TO MASTER_HOST = ?, MASTER_PORT = ?, MASTER_USER = ?, MASTER_PASSWORD = ?,
			MASTER_CONNECT_RETRY = 1, MASTER_USE_GTID = current_pos`)
	return m.exec("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL "+m.semiSync()+" = OFF; "+change+"; START REPLICA",
		host, portNumber, m.admin.User, m.admin.Password)
}

func (m *member) semiSync() string {
	return m.pick("rpl_semi_sync_source_enabled", "rpl_semi_sync_master_enabled")
}

// semiSyncReplicas counts the replicas that acknowledge this server's commits.
func (m *member) semiSyncReplicas() (int, error) {
	var name string
	var count int
	err := m.db.QueryRow("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%_clients'").Scan(&name, &count)
	return count, err
}

// replicaStatus returns SHOW REPLICA STATUS by column, empty on a primary.
func (m *member) replicaStatus() (map[string]string, error) {
	rows, err := m.db.Query("SHOW REPLICA STATUS")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	if !rows.Next() {
		return map[string]string{}, rows.Err()
	}
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	if err := rows.Scan(targets...); err != nil {
		return nil, err
	}
	status := map[string]string{}
	for i, column := range columns {
		status[column] = values[i].String
	}
	return status, nil
}

// executed is the set of transactions that the server has applied, as GTIDs.
func (m *member) executed() (string, error) {
	var gtids string
	err := m.db.QueryRow(m.pick("SELECT @@global.gtid_executed", "SELECT @@global.gtid_current_pos")).Scan(&gtids)
	return gtids, err
}

// has reports whether the server has applied all of gtids.
func (m *member) has(gtids string) (bool, error) {
	var has bool
	err := m.db.QueryRow(m.pick("SELECT GTID_SUBSET(?, @@global.gtid_executed)", "SELECT MASTER_GTID_WAIT(?, 0) = 0"), gtids).Scan(&has)
	return has, err
}

func (m *member) awaitApplied(gtids string) error {
	return retry(nil, func() error {
		has, err := m.has(gtids)
		if err == nil && !has {
			err = fmt.Errorf("%s has not applied %s", m.addr, gtids)
		}
		return err
	})
}

func (m *member) catchUpWith(primary *member) error {
	gtids, err := primary.executed()
	if err != nil {
		return err
	}
	return m.awaitApplied(gtids)
}
