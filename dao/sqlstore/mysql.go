package sqlstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/puzpuzpuz/xsync/v4"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
)

//go:embed mysql.sql
var mysqlSchema string

// MySQL is how to reach MySQL or MariaDB.
type MySQL struct {
	DSN *mysql.Config
	// Hosts replaces the DSN's address, if it is not empty.
	Hosts []string
	// TLS replaces the DSN's TLS setting, if it is not nil.
	TLS *tls.Config
}

// OpenMySQL opens MySQL or MariaDB. It fails for what only an operator can mend,
// such as a wrong password, and not because no host answers.
func OpenMySQL(ctx context.Context, m MySQL, options Options) (*Store, error) {
	if len(m.Hosts) == 0 {
		m.Hosts = []string{m.DSN.Addr}
	}
	var endpoints []endpoint
	for _, address := range m.Hosts {
		endpoints = append(endpoints, endpoint{address, func(silence time.Duration) (driver.Connector, error) { return m.connector(address, silence) }})
	}
	return openShared(ctx, mysqlProduct(), endpoints, options)
}

// connector adds the settings that Frond's guarantees rest on.
func (m MySQL) connector(address string, silence time.Duration) (driver.Connector, error) {
	c := m.DSN.Clone()
	if address != c.Addr {
		c.Net, c.Addr = "tcp", address
		c.TLS = nil // the driver makes it again, for this host's name
	}
	if m.TLS != nil {
		c.TLS, c.AllowFallbackToPlaintext = m.TLS.Clone(), false
	}
	// COMMIT ignores its context, so only these end a wait on a frozen server.
	c.Timeout, c.ReadTimeout, c.WriteTimeout = checkSilence, silence, silence
	c.InterpolateParams, c.CheckConnLiveness, c.ColumnsWithAlias = true, true, false
	c.ClientFoundRows = true // as other databases count
	c.Logger = &mysql.NopLogger{}
	c.Params = map[string]string{}
	maps.Copy(c.Params, m.DSN.Params)
	maps.Copy(c.Params, map[string]string{
		// A cancelled query goes on waiting for its lock.
		"innodb_lock_wait_timeout": fmt.Sprint(lockWait.Seconds()),
		"lock_wait_timeout":        fmt.Sprint(lockWait.Seconds()),
		"wait_timeout":             fmt.Sprint(idleLimit.Seconds()),
		// Otherwise a max_id too large for its column is cut down without an error.
		"sql_mode": "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
	})
	if err := c.Apply(mysql.Charset("utf8mb4", "")); err != nil {
		return nil, err
	}
	return mysql.NewConnector(c)
}

func mysqlProduct() product {
	const anyText = " USING utf8mb4) COLLATE utf8mb4_general_ci"
	return product{
		name: "mysql", title: "MySQL", schema: mysqlSchema, ownSchema: "DATABASE()",
		dialect: dialect{
			nameText: "CONVERT(biz_tag" + anyText, descriptionText: "CONVERT(description" + anyText,
			digest: "CONCAT(COUNT(*), '/', COALESCE(SUM(CRC32(biz_tag)), 0))",
		},
		tables: "SELECT t.table_name AS name, IF(e.transactions = 'NO', CONCAT('has no transactions; run: ALTER TABLE ', t.table_name, ' ENGINE=InnoDB'), '') AS flaw " +
			"FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine " +
			"WHERE t.table_schema = DATABASE() AND t.table_name IN ?",
		likeLeafs: "SELECT table_name FROM information_schema.columns WHERE table_schema = DATABASE() AND CAST(table_name AS BINARY) NOT IN (?, 'frond_tag') " +
			"AND LOWER(column_name) IN ('biz_tag', 'max_id', 'step') GROUP BY table_name HAVING COUNT(*) = 3 ORDER BY 1",
		warnings: "SELECT IF(@@innodb_flush_log_at_trx_commit IN (0, 2), 'innodb_flush_log_at_trx_commit is not 1, so a crash of the server can lose commits', '')",
		dialector: func(connections *sql.DB) gorm.Dialector {
			return gormmysql.New(gormmysql.Config{Conn: connections, SkipInitializeWithVersion: true})
		},
		inspect: mysqlGroups{xsync.NewMap[string, mysqlGroup]()}.inspect,
		create:  execEach,
		// The server checks rights when it prepares a statement.
		mayCreate: func(db *gorm.DB, statement string) error {
			prepared, err := db.ConnPool.PrepareContext(db.Statement.Context, statement)
			if err != nil {
				return err
			}
			return prepared.Close()
		},
	}
}

// mysqlGroups remembers, by a server's own identity, the group that it commits
// with. Asking takes too long to be part of every transaction.
type mysqlGroups struct {
	known *xsync.Map[string, mysqlGroup]
}

type mysqlGroup struct {
	id      string // "" for a server on its own
	askedAt time.Time
}

// inspect asks read_only itself, because that does not stop a SUPER user.
// MariaDB has no server_uuid, and skips the comment.
func (g mysqlGroups) inspect(tx *gorm.DB, thorough bool) (on server, err error) {
	var readOnly string
	var unixMicro int64
	err = tx.Raw("SELECT CONCAT(@@read_only, @@innodb_read_only), TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)), "+
		"COALESCE(/*!50700 @@server_uuid, */ CONCAT(@@server_id))").Row().Scan(&readOnly, &unixMicro, &on.id)
	if err != nil {
		return on, err
	}
	if on.now = time.UnixMicro(unixMicro); strings.Trim(strings.ReplaceAll(readOnly, "OFF", "0"), "0") != "" {
		return on, errReadOnly
	}
	group, _ := g.known.Load(on.id)
	if thorough || time.Since(group.askedAt) > 10*checkInterval {
		if group.id, err = findMySQLGroup(tx); err != nil {
			return on, err
		}
		g.known.Store(on.id, mysqlGroup{group.id, time.Now()})
	}
	on.id = cmp.Or(group.id, on.id)
	return on, nil
}

// findMySQLGroup returns the identity of a Galera cluster or a Group Replication
// group. A member that cannot show it is one counts as a server on its own,
// which costs IDs at a failover and repeats none.
func findMySQLGroup(tx *gorm.DB) (string, error) {
	var name, value string
	err := tx.Raw("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('wsrep_on', 'group_replication_group_name') AND Value NOT IN ('', 'OFF')").Row().Scan(&name, &value)
	if err == nil && name == "wsrep_on" {
		err = tx.Raw("SHOW GLOBAL STATUS LIKE 'wsrep_cluster_state_uuid'").Row().Scan(&name, &value)
	} else if err == nil {
		err = tx.Raw("SELECT member_id FROM performance_schema.replication_group_members WHERE member_id = @@server_uuid AND member_state = 'ONLINE'").Row().Scan(&name)
	}
	// A Galera node with no provider loaded has no UUID, or one of zeros.
	if errors.Is(err, sql.ErrNoRows) || faultOf(err) == faultDenied || err == nil && strings.Trim(value, "0-") == "" {
		return "", nil
	}
	return value, err
}

func mysqlFault(err error) fault {
	refused, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case errors.Is(err, mysql.ErrInvalidConn):
		return faultSilent
	case errors.Is(err, mysql.ErrNoTLS):
		return faultTLS
	case isAny(err, mysql.ErrCleartextPassword, mysql.ErrNativePassword, mysql.ErrOldPassword, mysql.ErrUnknownPlugin):
		return faultLogin
	case !ok:
		return faultNone
	}
	switch refused.Number {
	case 1047, 1053, 1927, 4031: // outside Galera's quorum, shutting down, killed, idle
		return faultSilent
	case 1317, 1969, 3024: // interrupted, or over a time limit
		return faultSlow
	case 1040, 1203, 1226:
		return faultFull
	case 1021, 1037, 1041, 1114:
		return faultNoSpace
	case 1290, 1792, 1836, 1874:
		return faultReadOnly
	case 1205:
		return faultLocked
	case 1020, 1213, 1412, 3101, 9007: // MariaDB's snapshot isolation, a deadlock, a new table, Group Replication, TiDB
		return faultConflict
	case 1062:
		return faultDuplicate
	case 1045, 1130, 1524, 1698, 1820, 1862, 3118, 4151: // an unknown user may get 1524, for a plugin picked at random
		return faultLogin
	case 1044, 1046, 1049:
		return faultNoDatabase
	case 1193, 1231, 1232:
		return faultOption
	case 3159:
		return faultTLS
	case 1142, 1143:
		return faultDenied
	case 1146:
		return faultNoTable
	case 1054, 1364:
		return faultColumn
	case 1267, 1270, 1271, 1300, 1366, 3854, 3988:
		return faultCharset
	case 1406:
		return faultTooLong
	case 1264:
		return faultOutOfRange
	case 1194, 1195, 1712, 1877:
		return faultDamaged
	}
	return faultOther
}
