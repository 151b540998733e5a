package sqlstore

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

const pageSize = 2000

// fenceRow is the copy of a counter's record.
type fenceRow struct {
	BizTag      string
	PeriodID    format.Period
	Fingerprint string
	Mark        int64
	Term        string
	CeilingID   int64
	TakenFrom   int64
	// UsedMs is when a range was last buffered for callers.
	UsedMs int64
}

func (fenceRow) TableName() string { return "frond_fence" }

func newFenceRow(name string, period format.Period, r segment.Record) fenceRow {
	return fenceRow{BizTag: name, PeriodID: period, Fingerprint: r.Fingerprint, Mark: r.Mark, Term: r.Term, CeilingID: r.Ceiling, TakenFrom: r.TakenFrom}
}

func (f fenceRow) record() segment.Record {
	return segment.Record{Fingerprint: f.Fingerprint, Mark: f.Mark, Term: f.Term, Ceiling: f.CeilingID, TakenFrom: f.TakenFrom}
}

// Peek implements segment.Store.
func (s *Store) Peek(ctx context.Context, counters []segment.Counter) (found map[segment.Counter]segment.Row, state cluster.State, err error) {
	var names []string
	var periods []format.Period
	for _, c := range counters {
		names, periods = append(names, c.Tag), append(periods, c.Period)
	}
	slices.Sort(names)
	slices.Sort(periods)
	names, periods = slices.Compact(names), slices.Compact(periods)

	err = s.transact(ctx, func(tx *gorm.DB, on server) error {
		if state, err = readState(tx, on); err != nil {
			return err
		}
		// The copies come first. Where each statement sees later commits, a fetch
		// in between then cannot look like a rewind.
		var copies []fenceRow
		var dated []counterRow
		among := tx.Where("biz_tag IN ? AND period_id IN ?", askable(names), periods).Session(&gorm.Session{})
		if err := among.Find(&copies).Error; err != nil {
			return err
		}
		if err := among.Find(&dated).Error; err != nil {
			return err
		}
		tags, err := readTags(tx, names)
		found = make(map[segment.Counter]segment.Row, len(counters))
		for _, c := range counters {
			if t, exists := tags[c.Tag]; exists {
				if t.Dated() {
					t.MaxID = t.First()
				}
				found[c] = segment.Row{Tag: t, Period: c.Period, Cluster: state}
			}
		}
		change := func(name string, period format.Period, apply func(*segment.Row)) {
			c := segment.Counter{Tag: name, Period: period}
			if row, asked := found[c]; asked {
				apply(&row)
				found[c] = row
			}
		}
		for _, c := range copies {
			change(c.BizTag, c.PeriodID, func(row *segment.Row) { row.Copy = c.record() })
		}
		for _, c := range dated {
			change(c.BizTag, c.PeriodID, func(row *segment.Row) { row.MaxID = c.MaxID })
		}
		return err
	})
	return found, state, err
}

// Remember implements segment.Store.
func (s *Store) Remember(ctx context.Context, marks []segment.Mark) error {
	for _, mark := range marks {
		if tag.CheckName(mark.Tag) != nil { // no tag can be added under it
			continue
		}
		row := newFenceRow(mark.Tag, mark.Period, segment.Record{Fingerprint: mark.Fingerprint, Mark: mark.End})
		err := s.transact(ctx, func(tx *gorm.DB, _ server) error {
			leaveIfThere := clause.OnConflict{Columns: []clause.Column{{Name: "biz_tag"}, {Name: "period_id"}}, DoUpdates: clause.AssignmentColumns([]string{"period_id"})}
			if err := tx.Clauses(leaveIfThere).Create(&row).Error; err != nil {
				return err
			}
			return tx.Model(&fenceRow{}).Where("biz_tag = ? AND period_id = ? AND fingerprint = ? AND mark < ?", mark.Tag, mark.Period, mark.Fingerprint, mark.End).Update("mark", mark.End).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Used implements catalog.Store.
func (s *Store) Used(ctx context.Context, within time.Duration, limit int) (names []string, err error) {
	err = s.transact(ctx, func(tx *gorm.DB, on server) error {
		return tx.Model(&fenceRow{}).Where("used_ms > ?", on.now.Add(-within).UnixMilli()).
			Group("biz_tag").Order("MAX(used_ms) DESC").Limit(limit).Pluck("biz_tag", &names).Error
	})
	return names, err
}

// Copies is the marks in the copies. It implements segment.Marks.
type Copies struct{ store *Store }

// Copies returns the marks that the database itself holds.
func (s *Store) Copies() Copies { return Copies{s} }

// Page implements segment.Marks, in the order of tag and period.
func (c Copies) Page(ctx context.Context, after segment.Counter) (page []segment.Mark, err error) {
	var copies []fenceRow
	err = c.store.transact(ctx, func(tx *gorm.DB, _ server) error {
		return tx.Where("biz_tag >= ? AND (biz_tag > ? OR period_id > ?)", after.Tag, after.Tag, after.Period).Order("biz_tag, period_id").Limit(pageSize).Find(&copies).Error
	})
	for _, row := range copies {
		page = append(page, segment.Mark{Counter: segment.Counter{Tag: row.BizTag, Period: row.PeriodID}, Fingerprint: row.Fingerprint, End: row.Mark})
	}
	return page, err
}
