package sqlstore

import (
	"cmp"
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sqlitedriver "github.com/glebarez/go-sqlite"
	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/status"
)

//go:embed sqlite.sql
var sqliteSchema string

// embedded is a SQLite database in the data directory.
type embedded struct {
	db  *gorm.DB
	now func() time.Time
	// broken is the error of the last transaction, until a test write succeeds.
	broken atomic.Pointer[error]
}

// OpenSQLite opens the database at an absolute path, and adds the tables that it
// lacks. A new one gets the tag "demo". now is the clock that dates strict tags.
func OpenSQLite(path string, now func() time.Time) (*Store, error) {
	// A rollback journal keeps the database in one file, which can be copied or
	// replaced whole, and EXTRA syncs the directory when a commit deletes it.
	const options = "_txlock=immediate&_pragma=journal_mode(DELETE)&_pragma=synchronous(EXTRA)"
	return openSQLite(path, options, now, func(tx *gorm.DB, present []string) error {
		if err := tx.Exec(sqliteSchema).Error; err != nil || len(present) > 0 {
			return err
		}
		return tx.Create(&leafRow{BizTag: "demo", MaxID: 1, Step: 1000, Description: "A tag to try"}).Error
	})
}

// ReadSQLite opens an existing database that is only to be looked at.
func ReadSQLite(path string) (*Store, error) {
	return openSQLite(path, "mode=ro", time.Now, func(*gorm.DB, []string) error { return nil })
}

func openSQLite(path, options string, now func() time.Time, prepare func(tx *gorm.DB, present []string) error) (*Store, error) {
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&%s", lockWait.Milliseconds(), options)}
	db, err := gorm.Open(sqlite.Open(dsn.String()), gormConfig(DefaultTable))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, explain(err, DefaultTable))
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1) // SQLite has one writer, and this makes the others queue instead of poll

	err = db.Transaction(func(tx *gorm.DB) error {
		present, err := sqliteTables(tx)
		var version int
		if err == nil && slices.Contains(present, "frond_schema") {
			err = tx.Table("frond_schema").Select("COALESCE(MAX(version), 0)").Scan(&version).Error
		}
		if err := cmp.Or(err, checkVersion(version)); err != nil {
			return err
		}
		return prepare(tx, present)
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, explain(err, DefaultTable)), pool.Close())
	}
	return newStore(&embedded{db: db, now: now}, dialect{
		nameText: "biz_tag", descriptionText: "description",
		// SQLite has no hash function. The first counter moves with other
		// connections' commits, and the second with this one's.
		digest: "COUNT(*) || '/' || (SELECT data_version FROM pragma_data_version) || '/' || total_changes()",
	}, 1), nil
}

func sqliteTables(db *gorm.DB) (names []string, err error) {
	err = db.Raw("SELECT name FROM sqlite_master WHERE type = 'table'").Scan(&names).Error
	return names, err
}

func (e *embedded) database() (*gorm.DB, error) { return e.db, nil }

func (e *embedded) inspect(*gorm.DB) (server, error) { return server{id: "sqlite", now: e.now()}, nil }

func (e *embedded) examine(ctx context.Context) (Findings, error) {
	present, err := sqliteTables(e.db.WithContext(ctx))
	return Findings{Missing: slices.DeleteFunc(namesOf(tablesOf(sqliteSchema)), func(name string) bool { return slices.Contains(present, name) })}, err
}

func (e *embedded) failed(err error) {
	if f := sqliteFault(err); f != faultNone && f != faultDuplicate && !has[*problem.Error](err) {
		e.broken.Store(&err)
	}
}

func (e *embedded) health() status.Database {
	if err := e.broken.Load(); err != nil {
		return status.Database{Product: "sqlite", Err: explain(*err, DefaultTable)}
	}
	return status.Database{Product: "sqlite", Server: "sqlite"}
}

func (e *embedded) keep(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(checkInterval):
			if e.broken.Load() != nil && e.db.WithContext(ctx).Exec("REPLACE INTO frond_schema (version) VALUES (?)", schemaVersion).Error == nil {
				e.broken.Store(nil)
			}
		}
	}
}

func (e *embedded) close() error {
	pool, err := e.db.DB()
	if err != nil {
		return err
	}
	return pool.Close()
}

func sqliteFault(err error) fault {
	refused, ok := errors.AsType[*sqlitedriver.Error](err)
	if !ok {
		return faultNone
	}
	switch code := refused.Code(); {
	case code == 1555, code == 2067: // a primary or unique key
		return faultDuplicate
	case code&0xff == 5, code&0xff == 6:
		return faultLocked
	case code&0xff == 8:
		return faultReadOnly
	case code&0xff == 13, code == 778: // full, or a failed write, as over a quota
		return faultNoSpace
	case code&0xff == 11, code&0xff == 26:
		return faultDamaged
	}
	return faultOther
}
