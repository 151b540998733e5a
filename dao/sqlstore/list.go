package sqlstore

import (
	"context"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/format"
)

// Names implements admin.Store.
func (s *Store) Names(ctx context.Context, search string) (names []string, err error) {
	pattern := "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(search) + "%"
	matching := func(query *gorm.DB) *gorm.DB {
		if search == "" {
			return query
		}
		const like = ") LIKE LOWER(?) ESCAPE '!'"
		return query.Where("LOWER("+s.dialect.nameText+like+" OR LOWER("+s.dialect.descriptionText+like, pattern, pattern)
	}
	err = s.eachValue(ctx, "biz_tag", func(name string) { names = append(names, name) }, matching)
	return names, err
}

// FormattedNames implements admin.Store.
func (s *Store) FormattedNames(ctx context.Context) (names []string, err error) {
	err = s.transact(ctx, func(tx *gorm.DB, _ server) error {
		return ownTags(tx).Where("digits <> 0 OR prefix <> ''").Pluck("biz_tag", &names).Error
	})
	return names, err
}

// Records implements admin.Store.
func (s *Store) Records(ctx context.Context, names []string) (records []admin.Record, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	err = s.transact(ctx, func(tx *gorm.DB, on server) error {
		found, err := readRows(tx, names)
		if err != nil {
			return err
		}
		records = recordsOf(names, found, on.now)
		_, err = readCounters(tx, tx, records)
		return err
	})
	return records, err
}

func recordsOf(names []string, found map[string]rows, now time.Time) []admin.Record {
	records := make([]admin.Record, len(names))
	for i, name := range names {
		r := admin.Record{Tag: found[name].tag()}
		if r.Name = name; found[name].exists() {
			r.State = admin.Present
		} else if found[name].frond != nil {
			r.State = admin.Removed
		}
		r.Issued = r.MaxID > r.First()
		records[i] = r.At(now)
	}
	return records
}

// readCounters completes the records of dated tags, and returns the max_id of
// those present periods that have a row. It reads these through present, which
// may lock them.
func readCounters(tx, present *gorm.DB, records []admin.Record) (map[string]int64, error) {
	var dated, scrambled, issued []string
	var periods []format.Period
	byName := map[string]*admin.Record{}
	for i, r := range records {
		if r.Dated() {
			dated, periods, byName[r.Name] = append(dated, r.Name), append(periods, r.Period), &records[i]
		}
		if r.Dated() && r.Format.Scramble {
			scrambled = append(scrambled, r.Name)
		}
	}
	if len(dated) == 0 {
		return nil, nil
	}
	slices.Sort(periods)
	var counters []counterRow
	err := present.Where("biz_tag IN ? AND period_id IN ?", dated, slices.Compact(periods)).Find(&counters).Error
	if err == nil && len(scrambled) > 0 {
		err = tx.Model(&counterRow{}).Distinct().Where("biz_tag IN ? AND max_id > 1", scrambled).Pluck("biz_tag", &issued).Error
	}
	maxIDs := map[string]int64{}
	for _, c := range counters {
		if r := byName[c.BizTag]; r != nil && r.Period == c.PeriodID {
			r.MaxID, maxIDs[r.Name] = max(r.MaxID, c.MaxID), c.MaxID
		}
	}
	for _, name := range issued {
		if r := byName[name]; r != nil {
			r.Issued = true
		}
	}
	return maxIDs, err
}
