package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
)

//go:embed postgres.sql
var postgresSchema string

// OpenPostgres opens PostgreSQL, on whichever of the DSN's hosts is writable. It
// fails for what only an operator can mend, and not because no host answers.
func OpenPostgres(ctx context.Context, dsn *pgx.ConnConfig, options Options) (*Store, error) {
	var endpoints []endpoint
	for _, attempt := range attemptsOf(dsn) {
		if address := addressOf(attempt); !slices.ContainsFunc(endpoints, func(e endpoint) bool { return e.address == address }) {
			endpoints = append(endpoints, endpoint{address, func(silence time.Duration) (driver.Connector, error) {
				return postgresConnector(dsn.Copy(), address, silence), nil
			}})
		}
	}
	return openShared(ctx, postgresProduct(), endpoints, options)
}

// attemptsOf returns a DSN's hosts. One comes twice where TLS is optional: with it, and without.
func attemptsOf(c *pgx.ConnConfig) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
}

func addressOf(attempt *pgconn.FallbackConfig) string {
	_, address := pgconn.NetworkAddress(attempt.Host, attempt.Port)
	return address
}

// postgresConnector narrows c to one address. It keeps c's own TLS settings, by
// which pgx finds the client certificate.
func postgresConnector(c *pgx.ConnConfig, address string, silence time.Duration) driver.Connector {
	own := slices.DeleteFunc(attemptsOf(c), func(attempt *pgconn.FallbackConfig) bool { return addressOf(attempt) != address })
	c.Host, c.Port, c.TLSConfig, c.Fallbacks = own[0].Host, own[0].Port, own[0].TLSConfig, own[1:]
	// Each host is asked whether it is writable, whatever target_session_attrs says.
	c.ValidateConnect, c.ConnectTimeout = nil, 0
	// A prepared statement would not outlast its transaction behind PgBouncer.
	c.DefaultQueryExecMode = pgx.QueryExecModeExec
	c.RuntimeParams["client_encoding"] = "UTF8"
	if c.RuntimeParams["application_name"] == "" {
		c.RuntimeParams["application_name"] = "frond"
	}
	c.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: checkSilence}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn, silence}, nil
	}
	return stdlib.GetConnector(*c)
}

// impatientConn closes when a read takes too long. It cannot use the deadlines,
// which pgx sets and clears for contexts.
type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	timer := time.AfterFunc(c.silence, func() { _ = c.Close() })
	n, err := c.Conn.Read(p)
	if !timer.Stop() {
		return n, os.ErrDeadlineExceeded
	}
	return n, err
}

func postgresProduct() product {
	return product{
		name: "postgres", title: "PostgreSQL", schema: postgresSchema, ownSchema: "current_schema()",
		dialect: dialect{
			nameText: `biz_tag COLLATE "default"`, descriptionText: "description",
			digest: "COUNT(*) || '/' || COALESCE(SUM(hashtext(biz_tag)), 0)",
			// At a higher level, a transaction that waited for a row fails instead of reading it.
			isolation: sql.LevelReadCommitted,
		},
		// A table that was taken for missing would be hidden by a new one in the user's own schema.
		tables: `SELECT relname AS name, CASE
			WHEN NOT has_any_column_privilege(oid, 'SELECT') THEN 'is closed to this database user; grant SELECT, INSERT, UPDATE and DELETE on ' || oid::regclass
			WHEN relpersistence = 'u' THEN 'does not outlast a crash; run: ALTER TABLE ' || oid::regclass || ' SET LOGGED'
			WHEN row_security_active(oid) THEN 'may hide rows from this user; run: ALTER TABLE ' || oid::regclass || ' DISABLE ROW LEVEL SECURITY'
			ELSE '' END AS flaw FROM pg_class WHERE relname IN ? AND pg_table_is_visible(oid)`,
		// information_schema would leave out the tables that the user has no right on.
		likeLeafs: `SELECT c.oid::regclass::text FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
			WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND relname <> 'frond_tag' AND c.oid IS DISTINCT FROM to_regclass(quote_ident(?))
			AND lower(attname) IN ('biz_tag', 'max_id', 'step') GROUP BY c.oid HAVING count(*) = 3 ORDER BY 1`,
		schemaHint: ", and the DSN's search_path to its schema",
		warnings: "SELECT concat_ws('; ', CASE current_setting('fsync') WHEN 'off' THEN 'fsync is off, so a crash of the server can lose commits' END, " +
			"CASE WHEN current_setting('server_encoding') <> 'UTF8' THEN 'the encoding is not UTF8, so some names of tags cannot be stored' END)",
		dialector: func(connections *sql.DB) gorm.Dialector { return postgres.New(postgres.Config{Conn: connections}) },
		inspect:   inspectPostgres,
		create: func(db *gorm.DB, statements []string) error {
			// IF NOT EXISTS does not see a table that another node is still creating.
			return db.Transaction(func(tx *gorm.DB) error {
				return execEach(tx, append([]string{"SELECT pg_advisory_xact_lock(hashtext('frond'))"}, statements...))
			})
		},
		mayCreate: func(db *gorm.DB, _ string) error {
			var may sql.NullBool
			err := db.Raw("SELECT has_schema_privilege(current_schema(), 'CREATE')").Row().Scan(&may)
			if err == nil && !may.Bool {
				return &pgconn.PgError{Code: "42501", Message: "no right to create tables in the schema"}
			}
			return err
		},
	}
}

// inspectPostgres reads the timeline from the name of the current WAL file,
// since the control file keeps the old one for a while after a promotion. Its
// settings last for the transaction alone, which is all that PgBouncer keeps.
// Under SQL_ASCII, a row that is not UTF-8 would fail each query that meets it.
func inspectPostgres(tx *gorm.DB, thorough bool) (on server, err error) {
	var id sql.NullString
	var unixMs int64
	var ignored string
	err = tx.Raw(fmt.Sprintf(`SELECT
		CASE WHEN NOT pg_is_in_recovery() AND current_setting('transaction_read_only') = 'off' THEN
			(pg_control_system()).system_identifier || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
		(date_part('epoch', clock_timestamp()) * 1000)::bigint,
		concat(set_config('lock_timeout', '%d', true), set_config('idle_in_transaction_session_timeout', '%d', true),
			CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END,
			CASE current_setting('server_encoding') WHEN 'SQL_ASCII' THEN set_config('client_encoding', 'SQL_ASCII', true) END)`,
		lockWait.Milliseconds(), idleLimit.Milliseconds())).Row().Scan(&id, &unixMs, &ignored)
	if err == nil && !id.Valid {
		err = errReadOnly
	}
	if err == nil && thorough {
		err = checkPostgresStandby(tx)
	}
	return server{id: id.String, now: time.UnixMilli(unixMs)}, err
}

// checkPostgresStandby fails where reads are answered and every commit would hang.
func checkPostgresStandby(tx *gorm.DB) error {
	var missing bool
	err := tx.Raw("SELECT current_setting('synchronous_standby_names') <> '' AND current_setting('synchronous_commit') <> 'local' " +
		"AND NOT EXISTS (SELECT FROM pg_stat_get_wal_senders())").Row().Scan(&missing)
	if err == nil && missing {
		return problem.New(problem.Unavailable, "the database holds every commit for a synchronous standby, and none is connected; start one, or clear synchronous_standby_names")
	}
	return err
}

func postgresFault(err error) fault {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case ok:
	case has[*pgconn.ConnectError](err) && strings.Contains(err.Error(), "server refused TLS"):
		// Where TLS is optional, the attempt without it has failed too.
		return cmp.Or(networkFault(err), faultTLS)
	case has[*pgconn.ConnectError](err), errors.Is(err, pgconn.ErrConnClosed):
		return faultSilent
	default:
		return faultNone
	}
	if refused.Code == "08P01" {
		return pgBouncerFault(refused.Message)
	}
	switch refused.Code {
	case "25P03", "57P01", "57P02", "57P03", "57P05": // idle, shutting down, starting
		return faultSilent
	case "57014":
		return faultSlow
	case "53300":
		return faultFull
	case "53100", "53200":
		return faultNoSpace
	case "25006":
		return faultReadOnly
	case "55P03":
		return faultLocked
	case "40001", "40P01":
		return faultConflict
	case "23505":
		return faultDuplicate
	case "28000", "28P01":
		return faultLogin
	case "3D000", "3F000":
		return faultNoDatabase
	case "42704", "22023":
		return faultOption
	case "42501":
		return faultDenied
	case "42P01":
		return faultNoTable
	case "42703", "42804", "42883", "23502":
		return faultColumn
	case "22021", "22P05":
		return faultCharset
	case "22001":
		return faultTooLong
	case "22003":
		return faultOutOfRange
	case "XX001", "XX002":
		return faultDamaged
	}
	return faultOther
}

// pgBouncerFault reads the message, since PgBouncer has one code for everything.
func pgBouncerFault(message string) fault {
	for words, f := range map[string]fault{
		"authentication failed": faultLogin, "no such user": faultLogin, "no such database": faultNoDatabase,
		"no more connections": faultFull, "query_wait_timeout": faultFull, "SSL required": faultTLS, "unsupported startup parameter": faultOption,
	} {
		if strings.Contains(message, words) {
			return f
		}
	}
	return faultSilent // it has no server
}
