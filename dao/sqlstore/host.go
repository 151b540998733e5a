package sqlstore

import (
	"context"
	"database/sql"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
)

//go:embed mysql.sql
var mysqlSchema string

const (
	mostConnections = 32
	checkTimeout    = 1500 * time.Millisecond
	// prepareInterval is how often the tables of a healthy server are looked at.
	prepareInterval = time.Minute
)

// host is one MySQL address.
type host struct {
	address string
	// work runs transactions. Checks have a connection of their own, so that
	// they tell a busy pool from a dead server.
	work, check pool

	// The rest belongs to the goroutine that checks the host.
	server     string
	err        error // nil while the host is writable
	preparedAt time.Time
}

type pool struct {
	*gorm.DB
	connections *sql.DB
	size        int
}

// harden returns the DSN for one host, with the settings that Frond's guarantees rest on.
func harden(settings MySQL, address string) (*mysql.Config, error) {
	c := settings.DSN.Clone()
	if address != c.Addr {
		c.Net, c.Addr = "tcp", address
		c.TLS = nil // the driver makes it again, for this host's name
	}
	if settings.TLS != nil {
		c.TLS, c.AllowFallbackToPlaintext = settings.TLS.Clone(), false
	}
	// COMMIT ignores its context, so only these end a wait on a frozen server.
	c.Timeout, c.ReadTimeout, c.WriteTimeout = checkTimeout, 3*time.Second, 3*time.Second
	c.InterpolateParams, c.CheckConnLiveness, c.ColumnsWithAlias = true, true, false
	c.Logger = &mysql.NopLogger{}
	c.Params = maps.Clone(c.Params)
	if c.Params == nil {
		c.Params = map[string]string{}
	}
	maps.Copy(c.Params, map[string]string{
		// A cancelled query goes on waiting for its lock.
		"innodb_lock_wait_timeout": "2",
		"lock_wait_timeout":        "2",
		// A frozen node keeps its row lock until the server ends the session.
		"wait_timeout": "4",
		// Otherwise a max_id too large for its column is cut down without an error.
		"sql_mode": "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
	})
	return c, c.Apply(mysql.Charset("utf8mb4", ""))
}

func newHost(settings MySQL, address string) (*host, error) {
	config, err := harden(settings, address)
	if err != nil {
		return nil, err
	}
	h := &host{address: address}
	if h.work, err = newPool(config, mostConnections); err != nil {
		return nil, err
	}
	h.check, err = newPool(config, 1)
	return h, err
}

func newPool(config *mysql.Config, size int) (pool, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return pool{}, err
	}
	connections := sql.OpenDB(connector)
	connections.SetMaxOpenConns(size)
	connections.SetMaxIdleConns(size)
	connections.SetConnMaxIdleTime(2 * time.Second) // before the server's wait_timeout
	connections.SetConnMaxLifetime(time.Minute)     // so that a moved address is noticed
	db, err := gorm.Open(gormmysql.New(gormmysql.Config{Conn: connections, SkipInitializeWithVersion: true}), gormConfig())
	return pool{db, connections, size}, err
}

// reconnect drops the idle connections. Behind a proxy or a moving address they
// lead to the old primary.
func (p pool) reconnect() {
	p.connections.SetMaxIdleConns(0)
	p.connections.SetMaxIdleConns(p.size)
}

// inspectMySQL asks read_only itself, because that does not stop a SUPER user.
// MariaDB has no server_uuid, and skips the comment.
func inspectMySQL(tx *gorm.DB) (on server, err error) {
	var readOnly string
	var unix int64
	err = tx.Raw("SELECT CONCAT(@@read_only, @@innodb_read_only), TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)), "+
		"COALESCE(/*!50700 @@server_uuid, */ CONCAT(@@server_id))").Row().Scan(&readOnly, &unix, &on.id)
	if on.now = time.UnixMicro(unix); err == nil && strings.Trim(strings.ReplaceAll(readOnly, "OFF", "0"), "0") != "" {
		err = errReadOnly
	}
	return on, err
}

// probe finds out whether the host is writable.
func (h *host) probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var on server
	err := h.check.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		on, err = inspectMySQL(tx)
		return err
	})
	if err != nil || on.id != h.server {
		h.preparedAt = time.Time{}
		h.work.reconnect()
	}
	if err != nil {
		h.check.reconnect()
	}
	h.server, h.err = on.id, err
}

// prepare refuses tables that cannot keep IDs unique, and creates missing ones
// if create is set and the user may.
func (h *host) prepare(ctx context.Context, create bool) error {
	if time.Since(h.preparedAt) < prepareInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, transactionLimit)
	defer cancel()
	db := h.check.WithContext(ctx)

	type table struct{ Name, Engine, Transactions string }
	var tables []table
	err := db.Raw("SELECT t.table_name AS name, t.engine AS engine, e.transactions AS transactions " +
		"FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine " +
		"WHERE t.table_schema = DATABASE() AND t.table_name IN ('leaf_alloc', 'frond_tag', 'frond_counter', 'frond_schema', 'frond_cluster', 'frond_fence', 'frond_node', 'frond_tag_detail', 'frond_layout', 'frond_slot', 'frond_worker')").Scan(&tables).Error
	if err != nil {
		return err
	}
	for _, t := range tables {
		if t.Transactions == "NO" {
			return problem.New(problem.Unavailable, "the table %s uses %s, which has no transactions; convert it to InnoDB", t.Name, t.Engine).
				Because(fmt.Errorf("run: ALTER TABLE %s ENGINE=InnoDB", t.Name)).ForOperator()
		}
	}
	if err := checkVersion(db); err != nil {
		return err
	}
	hasLeafTable := slices.ContainsFunc(tables, func(t table) bool { return t.Name == "leaf_alloc" })
	if create && len(tables) < strings.Count(mysqlSchema, "CREATE TABLE") {
		for statement := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(mysqlSchema), ";"), ";") {
			if err := optional(db.Exec(statement).Error); err != nil {
				return err
			}
		}
	}
	if create || hasLeafTable {
		if _, err := findLeaves(db, ""); err != nil {
			return err
		}
	}
	h.preparedAt = time.Now()
	return nil
}

func (h *host) close() error {
	return errors.Join(h.work.connections.Close(), h.check.connections.Close())
}
