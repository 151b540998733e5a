package sqlstore

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// Advance implements segment.Store.
func (s *Store) Advance(ctx context.Context, t tag.Tag, period func(time.Time) format.Period, decide func(segment.Row) (int64, error)) error {
	if _, locked := s.locked.Load(t.Name); locked {
		select {
		case s.blocked <- struct{}{}:
			defer func() { <-s.blocked }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := s.transact(ctx, func(tx *gorm.DB, on server) error {
		found, err := lockCounter(tx, t)
		if err != nil {
			return err
		}
		row := segment.Row{Tag: found.tag(), Server: on.id}
		if row.Dated() {
			row.Period = period(on.now)
			return advancePeriod(tx, row, decide)
		}
		maxID, err := decide(row)
		if err != nil {
			return err
		}
		if found.ownRow() {
			return moveMaxID(tx, "frond_tag", t.Name, found.frond.MaxID, maxID)
		}
		return moveMaxID(tx, "leaf_alloc", t.Name, found.leaf.MaxID, maxID)
	})
	if is(err, erLockTimeout) {
		s.locked.Store(t.Name, struct{}{})
	} else {
		s.locked.Delete(t.Name)
	}
	return err
}

// lockCounter locks the row that holds t's counter. The lock comes first, so
// that the read after it sees every change committed under that lock.
func lockCounter(tx *gorm.DB, t tag.Tag) (r rows, err error) {
	if !t.Plain() {
		r.frond, err = findTagRow(locking(tx), t.Name)
	} else if r.leaf, err = findLeaf(locking(tx), t.Name); err == nil {
		r.frond, err = findTagRow(tx, t.Name)
	}
	if err == nil && !r.exists() {
		err = problem.UnknownTagNamed(t.Name)
	}
	return r, err
}

// moveMaxID names the old value, so that even a table which has lost its
// transactions since it was checked cannot give two nodes one range.
func moveMaxID(tx *gorm.DB, table, name string, from, to int64) error {
	result := tx.Exec("UPDATE "+table+" SET max_id = ?, update_time = CURRENT_TIMESTAMP WHERE biz_tag = ? AND max_id = ?", to, name, from)
	if result.Error == nil && result.RowsAffected != 1 {
		return errRaced
	}
	return result.Error
}

// advancePeriod moves one period's counter, under the lock on the tag's row.
func advancePeriod(tx *gorm.DB, row segment.Row, decide func(segment.Row) (int64, error)) error {
	query := tx.Where("biz_tag = ? AND period_id = ?", row.Name, row.Period)
	if row.Strict {
		query = tx.Where("biz_tag = ? AND period_id >= ?", row.Name, row.Period).Order("period_id DESC")
	}
	var counters []counterRow
	if err := query.Limit(1).Find(&counters).Error; err != nil {
		return err
	}
	if row.MaxID = 1; len(counters) > 0 {
		row.Period, row.MaxID = counters[0].PeriodID, counters[0].MaxID
	}
	maxID, err := decide(row)
	if err != nil {
		return err
	}
	if len(counters) == 0 {
		err = tx.Create(&counterRow{BizTag: row.Name, PeriodID: row.Period, MaxID: maxID}).Error
	} else {
		err = tx.Model(&counterRow{}).Where("biz_tag = ? AND period_id = ?", row.Name, row.Period).Update("max_id", maxID).Error
	}
	if err != nil || row.Strict {
		return err
	}
	// Starting nodes load the buffered tags that were used lately.
	return tx.Exec("UPDATE frond_tag SET update_time = CURRENT_TIMESTAMP WHERE biz_tag = ?", row.Name).Error
}
