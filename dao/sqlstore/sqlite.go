package sqlstore

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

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

// OpenSQLite opens the database at an absolute path. A new one gets the tag
// "demo". now is the clock that dates strict tags.
func OpenSQLite(path string, now func() time.Time) (*Store, error) {
	// A rollback journal keeps the database in one file, which can be copied or
	// replaced whole, and EXTRA syncs the directory when a commit deletes it.
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(2000)&_pragma=journal_mode(DELETE)&_pragma=synchronous(EXTRA)"}
	db, err := gorm.Open(sqlite.Open(dsn.String()), gormConfig())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1) // SQLite has one writer, and this makes the others queue instead of poll

	err = db.Transaction(func(tx *gorm.DB) error {
		var tables int64
		if err := tx.Table("sqlite_master").Count(&tables).Error; err != nil {
			return err
		}
		if err := tx.Exec(sqliteSchema).Error; err != nil {
			return err
		}
		if tables == 0 {
			return tx.Create(&leafRow{BizTag: "demo", MaxID: 1, Step: 1000, Description: "A tag to try"}).Error
		}
		return checkVersion(tx)
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), pool.Close())
	}
	return newStore(&embedded{db: db, now: now}, dialect{
		nameBytes: "biz_tag COLLATE BINARY", nameText: "biz_tag", descriptionText: "description",
		anHourAgo: "datetime('now', '-1 hour')",
		// SQLite has no hash function. The first counter moves with other
		// connections' commits, and the second with this one's.
		digest: "COUNT(*) || '/' || (SELECT data_version FROM pragma_data_version) || '/' || total_changes()",
	}), nil
}

func (e *embedded) database() (*gorm.DB, error) { return e.db, nil }

func (e *embedded) inspect(*gorm.DB) (server, error) { return server{id: "sqlite", now: e.now()}, nil }

func (e *embedded) failed(err error) {
	if _, refused := errors.AsType[*problem.Error](err); !refused {
		e.broken.Store(&err)
	}
}

func (e *embedded) health() status.Database {
	if err := e.broken.Load(); err != nil {
		return status.Database{Kind: "sqlite", Err: explain(*err)}
	}
	return status.Database{Kind: "sqlite", Server: "sqlite"}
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
