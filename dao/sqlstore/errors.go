package sqlstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"

	"github.com/frond-id/frond/problem"
)

// fault is what a database's error means, whichever database it came from.
type fault int

const (
	faultNone fault = iota
	faultSilent
	faultSlow
	faultFull
	faultNoSpace
	faultReadOnly
	faultLocked
	faultConflict
	faultDuplicate
	faultLogin
	faultNoDatabase
	faultOption
	faultTLS
	faultDenied
	faultNoTable
	faultColumn
	faultCharset
	faultTooLong
	faultOutOfRange
	faultDamaged
	// faultOther is any other refusal by a server that does answer.
	faultOther
)

var (
	errReadOnly = errors.New("the server is read-only")
	errSlow     = errors.New("the transaction ran out of time")
	errLocked   = errors.New("the row is locked")
	// errRaced means that a row changed under its lock: the table has no
	// transactions, or the read saw an older snapshot.
	errRaced = errors.New("the row changed while it was locked")
)

func faultOf(err error) fault {
	switch {
	case errors.Is(err, errReadOnly):
		return faultReadOnly
	case errors.Is(err, errSlow):
		return faultSlow
	case errors.Is(err, errLocked):
		return faultLocked
	case errors.Is(err, errRaced):
		return faultConflict
	}
	return cmp.Or(tlsFault(err), mysqlFault(err), postgresFault(err), sqliteFault(err), networkFault(err))
}

func has[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func tlsFault(err error) fault {
	failure, _ := errors.AsType[*net.OpError](err)
	alert := failure != nil && failure.Op == "remote error"
	if alert || has[*tls.CertificateVerificationError](err) || has[x509.UnknownAuthorityError](err) || has[x509.CertificateInvalidError](err) {
		return faultTLS
	}
	return faultNone
}

func networkFault(err error) fault {
	if has[net.Error](err) || isAny(err, io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrTxDone, sql.ErrConnDone, context.Canceled) {
		return faultSilent
	}
	return faultNone
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// explain turns a database's error into one that callers may see. table is the
// name of Leaf's table.
func explain(err error, table string) error {
	if has[*problem.Error](err) {
		return err
	}
	passing := func(detail string) *problem.Error { return problem.New(problem.Unavailable, "%s", detail).Because(err) }
	lasting := func(detail string) error { return passing(detail).ForOperator() }
	switch faultOf(err) {
	case faultSilent:
		return passing("the database does not answer; try again, or try another node")
	case faultSlow:
		return passing("the database answers, but too slowly; try again, and look at its load")
	case faultFull:
		return passing("the database is full: it takes no more connections; raise its limit, or lower database.connections")
	case faultNoSpace:
		return passing("the database has run out of disk space or memory")
	case faultReadOnly:
		return passing("the database is read-only, as during a failover; try again")
	case faultLocked:
		return passing("another transaction holds the tag's row, or its whole table; end that transaction, or try again")
	case faultConflict, faultDuplicate:
		return passing("another transaction changed the same row at the same time; try again")
	case faultLogin:
		return lasting("the database refuses the login; check the user, its password, and whether it may connect from this host or needs TLS")
	case faultNoDatabase:
		return lasting("the database that the DSN names does not exist, or is closed to its user")
	case faultOption:
		return lasting("the database does not know an option in the DSN; the node's log names it")
	case faultTLS:
		return lasting("TLS to the database fails: one side requires it and the other has none, or does not trust the other's certificate; check the TLS settings")
	case faultDenied:
		return lasting("the database user lacks a right; `frond check` or the node's log names it")
	case faultNoTable:
		return lasting("one of Frond's tables is missing from the database; restore it, or see `frond check`")
	case faultColumn:
		return lasting(table + " lacks one of Leaf's columns, has one of a type that cannot be used, or has an extra one without a default; the node's log names it")
	case faultCharset, faultTooLong:
		return problem.New(problem.InvalidRequest, "biz_tag or description does not fit the width or character set of its column in %s", table).Because(err)
	case faultOutOfRange:
		return problem.New(problem.Exhausted, "max_id or step has outgrown its column in %s; widen that to BIGINT", table).Because(err)
	case faultDamaged:
		return lasting("the database's files are damaged; restore them from a backup")
	case faultOther:
		return passing("the database refused a statement; the node's log has its reason")
	default:
		return passing("the database gave data that Frond cannot use; the node's log has more")
	}
}
