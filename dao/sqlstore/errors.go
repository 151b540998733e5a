package sqlstore

import (
	"errors"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/frond-id/frond/problem"
)

// MySQL's error numbers.
const (
	erDatabaseDenied    = 1044
	erAccessDenied      = 1045
	erNoDatabase        = 1046
	erUnknownDatabase   = 1049
	erUnknownColumn     = 1054
	erDuplicate         = 1062
	erTableDenied       = 1142
	erColumnDenied      = 1143
	erNoSuchTable       = 1146
	erLockTimeout       = 1205
	erDeadlock          = 1213
	erOutOfRange        = 1264
	erCollationMix      = 1267
	erCollationMix3     = 1270
	erCollationMixN     = 1271
	erReadOnly          = 1290
	erNoDefault         = 1364
	erWrongString       = 1366
	erTooLong           = 1406
	erAccessDeniedNoPwd = 1698
	erInsecureTransport = 3159
	erCannotConvert     = 3854
	erImpossibleConvert = 3988
)

var (
	errReadOnly = errors.New("the server is read-only")
	// errRaced means that a row changed under its lock, which happens only in a
	// table without transactions.
	errRaced = errors.New("the row changed while it was locked")
)

func is(err error, numbers ...uint16) bool {
	mysqlErr, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, mysqlErr.Number)
}

// optional forgives a frond_ table that is missing or closed to this user.
// Plain tags do without them, and MySQL keeps a transaction open after either error.
func optional(err error) error {
	if is(err, erNoSuchTable, erTableDenied) {
		return nil
	}
	return err
}

// unstorable reports whether text does not fit a table's character set.
func unstorable(err error) bool {
	return is(err, erCollationMix, erCollationMix3, erCollationMixN, erWrongString, erCannotConvert, erImpossibleConvert)
}

// explain turns a database's error into one that callers may see.
func explain(err error) error {
	if _, explained := errors.AsType[*problem.Error](err); explained {
		return err
	}
	lasting := func(detail string) error {
		return problem.New(problem.Unavailable, "%s", detail).Because(err).ForOperator()
	}
	switch {
	case is(err, erAccessDenied, erAccessDeniedNoPwd):
		return lasting("MySQL refuses the user or password in mysql.dsn")
	case is(err, erUnknownDatabase, erDatabaseDenied, erNoDatabase):
		return lasting("the database in mysql.dsn does not exist, or is closed to its user")
	case is(err, erInsecureTransport):
		return lasting("MySQL requires TLS; set mysql.tls_ca")
	case is(err, erTableDenied, erColumnDenied, erNoSuchTable):
		return lasting("this needs a table that is missing, or a right that the MySQL user lacks; load scripts/schema.sql and grant the rights listed in the manual")
	case is(err, erUnknownColumn, erNoDefault):
		return lasting("leaf_alloc lacks one of Leaf's columns, or has an extra one without a default; the node's log names it")
	case unstorable(err), is(err, erTooLong):
		return problem.New(problem.InvalidRequest, "biz_tag or description does not fit the width or character set of its column in leaf_alloc").Because(err)
	case is(err, erOutOfRange):
		return problem.New(problem.Exhausted, "max_id has outgrown its column in leaf_alloc; widen that to BIGINT").Because(err)
	case is(err, erLockTimeout, erDeadlock):
		return problem.New(problem.Unavailable, "another transaction holds the tag's row; end that transaction, or try again").Because(err)
	case errors.Is(err, errReadOnly), is(err, erReadOnly):
		return problem.New(problem.Unavailable, "the database is read-only, as during a failover; try again").Because(err)
	}
	return problem.New(problem.Unavailable, "the database does not answer; try again, or try another node").Because(err)
}
