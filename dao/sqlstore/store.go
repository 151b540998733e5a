// Package sqlstore keeps tags, counters and worker slots in MySQL, MariaDB,
// PostgreSQL or SQLite. What differs between them is in one file for each.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"golang.org/x/sync/semaphore"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/frond-id/frond/service/status"
)

// transactionLimit bounds a transaction, the wait for a connection included. It
// is long so that a slow server still serves: a dead one is noticed by its silence.
const transactionLimit = 30 * time.Second

// backend is a server, a set of servers or a file.
type backend interface {
	// database returns the database to write to.
	database() (*gorm.DB, error)
	// inspect tells, inside a transaction, which server runs it.
	inspect(tx *gorm.DB) (server, error)
	// failed hears of each transaction that the database failed.
	failed(error)
	// examine looks for what would keep a node from serving, and changes nothing.
	examine(context.Context) (Findings, error)
	health() status.Database
	keep(context.Context)
	close() error
}

type server struct {
	// id is the server's identity, which a restart keeps and a promotion does not.
	id  string
	now time.Time
}

// dialect is the SQL that differs between databases.
type dialect struct {
	// nameText and descriptionText are those columns in a form that compares with any text.
	nameText        string
	descriptionText string
	// digest changes when a table's set of names does.
	digest    string
	isolation sql.IsolationLevel
}

// Store is the database.
type Store struct {
	backend backend
	dialect dialect

	locked *xsync.Map[string, struct{}] // tags whose last transaction met a lock
	// waiters bounds the connections that wait for those tags' rows. The others
	// stay free for healthy tags.
	waiters *semaphore.Weighted

	// missing is the tables that a store opened only to be looked at lacks.
	missing []string
}

func newStore(b backend, d dialect, connections int) *Store {
	return &Store{backend: b, dialect: d, locked: xsync.NewMap[string, struct{}](), waiters: semaphore.NewWeighted(int64(max(1, connections/3)))}
}

// Health returns what is known of the database, without asking it.
func (s *Store) Health() status.Database { return s.backend.health() }

// Keep follows the writable host until ctx ends.
func (s *Store) Keep(ctx context.Context) { s.backend.keep(ctx) }

// Close closes the connections.
func (s *Store) Close() error { return s.backend.close() }

// leaves is Leaf's table, under its configured name.
func (s *Store) leaves(tx *gorm.DB) *gorm.DB { return tx.Table(leafTable(tx)) }

// duplicate reports whether a row with the same key exists.
func (s *Store) duplicate(err error) bool { return faultOf(err) == faultDuplicate }

// transact runs work in a transaction on a writable server. Reads run in one
// too, so that a proxy which sends reads to replicas does no harm.
func (s *Store) transact(ctx context.Context, work func(tx *gorm.DB, on server) error) error {
	db, err := s.backend.database()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transactionLimit)
	defer cancel()
	err = db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		on, err := s.backend.inspect(tx)
		if err != nil {
			return err
		}
		return work(tx, on)
	}, &sql.TxOptions{Isolation: s.dialect.isolation})
	if err == nil {
		return nil
	}
	s.backend.failed(err)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && faultOf(err) == faultSilent && s.Health().Err == nil {
		err = errors.Join(errSlow, err)
	}
	return explain(err, leafTable(db))
}

// transactOn is transact for work that locks a tag's row.
func (s *Store) transactOn(ctx context.Context, name string, work func(tx *gorm.DB, on server) error) error {
	if _, locked := s.locked.Load(name); locked {
		if err := s.waiters.Acquire(ctx, 1); err != nil {
			return explain(errLocked, "")
		}
		defer s.waiters.Release(1)
	}
	err := s.transact(ctx, work)
	if faultOf(err) == faultLocked {
		s.locked.Store(name, struct{}{})
	} else {
		s.locked.Delete(name)
	}
	return err
}

// naming carries the name of Leaf's table to leafRow.
type naming struct {
	schema.NamingStrategy
	leafTable string
}

func leafTable(db *gorm.DB) string { return leafRow{}.TableName(db.NamingStrategy) }

// gormConfig turns the logger off: it would print SQL with keys in it.
func gormConfig(leafTable string) *gorm.Config {
	return &gorm.Config{
		NamingStrategy: naming{leafTable: leafTable},
		Logger:         logger.Discard, SkipDefaultTransaction: true, DisableAutomaticPing: true,
	}
}
