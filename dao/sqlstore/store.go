// Package sqlstore keeps tags and counters in MySQL, MariaDB or SQLite.
package sqlstore

import (
	"context"
	"strings"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/status"
)

const (
	// schemaVersion is the version of the frond_ tables.
	schemaVersion = 1
	// transactionLimit bounds a transaction, the wait for a connection included.
	transactionLimit = 10 * time.Second
	// mostBlocked is how many connections may wait for rows that are known to be
	// locked. The others stay free for healthy tags.
	mostBlocked = 8
)

// backend is what differs between MySQL and SQLite.
type backend interface {
	// database returns the database to write to.
	database() (*gorm.DB, error)
	// inspect tells, inside a transaction, which server runs it.
	inspect(tx *gorm.DB) (server, error)
	// failed hears of each transaction that the database failed.
	failed(error)
	health() status.Database
	keep(context.Context)
	close() error
}

type server struct {
	id  string
	now time.Time
}

// dialect is the SQL that differs between the two.
type dialect struct {
	// nameBytes is leaf_alloc.biz_tag in a form that compares byte by byte.
	nameBytes string
	// nameText is the same in a form that compares with any text.
	nameText        string
	descriptionText string
	anHourAgo       string
	// digest changes when a table's set of names does.
	digest string
}

// Store is the database. It implements segment.Store and catalog.Store.
type Store struct {
	backend backend
	dialect dialect

	locked  *xsync.Map[string, struct{}] // tags whose last transaction met a lock
	blocked chan struct{}
}

func newStore(b backend, d dialect) *Store {
	return &Store{backend: b, dialect: d, locked: xsync.NewMap[string, struct{}](), blocked: make(chan struct{}, mostBlocked)}
}

// Health returns what is known of the database, without asking it.
func (s *Store) Health() status.Database { return s.backend.health() }

// Keep follows the writable host until ctx ends.
func (s *Store) Keep(ctx context.Context) { s.backend.keep(ctx) }

// Close closes the connections.
func (s *Store) Close() error { return s.backend.close() }

// leaves is Leaf's table, under its configured name.
func (s *Store) leaves(tx *gorm.DB) *gorm.DB { return tx.Table(leafRow{}.TableName()) }

// duplicate reports whether a row with the same key exists.
func (s *Store) duplicate(err error) bool {
	return is(err, erDuplicate) || err != nil && strings.Contains(err.Error(), "UNIQUE constraint failed")
}

// lockTimeout reports whether another transaction held a row for too long.
func (s *Store) lockTimeout(err error) bool { return is(err, erLockTimeout) }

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
	})
	if err == nil {
		return nil
	}
	s.backend.failed(err)
	return explain(err)
}

// gormConfig turns the logger off: it would print SQL with keys in it.
func gormConfig() *gorm.Config {
	return &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true, DisableAutomaticPing: true}
}

// checkVersion refuses tables that a later release has changed.
func checkVersion(tx *gorm.DB) error {
	var version int
	if err := optional(tx.Table("frond_schema").Select("COALESCE(MAX(version), 0)").Scan(&version).Error); err != nil {
		return err
	}
	if version > schemaVersion {
		return problem.New(problem.Unavailable, "the frond_ tables have version %d, and this release knows version %d; upgrade Frond", version, schemaVersion).ForOperator()
	}
	return nil
}
