package sqlstore

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// Tags implements catalog.Store.
func (s *Store) Tags(ctx context.Context, names []string) (tags map[string]tag.Tag, err error) {
	err = s.transact(ctx, func(tx *gorm.DB, _ server) error {
		tags, err = readTags(tx, names)
		return err
	})
	return tags, err
}

// ownTags selects the strict and formatted tags.
func ownTags(tx *gorm.DB) *gorm.DB {
	return tx.Table("frond_tag").Where("plain = FALSE AND removed = FALSE")
}

// pluckBoth returns one column of two queries, on Leaf's table and on frond_tag.
func (s *Store) pluckBoth(ctx context.Context, column string, queries func(leaves, own *gorm.DB) (*gorm.DB, *gorm.DB)) ([]string, error) {
	var fromLeaves, fromOwn []string
	err := s.transact(ctx, func(tx *gorm.DB, _ server) error {
		leaves, own := queries(s.leaves(tx).Where("biz_tag IS NOT NULL"), ownTags(tx))
		if err := leaves.Select(column).Scan(&fromLeaves).Error; err != nil {
			return err
		}
		return own.Select(column).Scan(&fromOwn).Error
	})
	return append(fromOwn, fromLeaves...), err
}

// Digest implements catalog.Store.
func (s *Store) Digest(ctx context.Context) (string, error) {
	digests, err := s.pluckBoth(ctx, s.dialect.digest, func(leaves, own *gorm.DB) (*gorm.DB, *gorm.DB) { return leaves, own })
	return strings.Join(digests, " "), err
}

// EachName implements catalog.Store.
func (s *Store) EachName(ctx context.Context, visit func(string)) error {
	each := func(query *gorm.DB) error {
		return eachRow(query.Select("biz_tag"), func(result *sql.Rows) error {
			var name string
			err := result.Scan(&name)
			if err == nil {
				visit(name)
			}
			return err
		})
	}
	return s.transact(ctx, func(tx *gorm.DB, _ server) error {
		if err := each(s.leaves(tx).Where("biz_tag IS NOT NULL")); err != nil {
			return err
		}
		return each(ownTags(tx))
	})
}

// Active implements catalog.Store.
func (s *Store) Active(ctx context.Context, limit int) ([]string, error) {
	recent := func(query *gorm.DB) *gorm.DB {
		return query.Where("update_time > " + s.dialect.anHourAgo).Order("update_time DESC").Limit(limit)
	}
	names, err := s.pluckBoth(ctx, "biz_tag", func(leaves, own *gorm.DB) (*gorm.DB, *gorm.DB) {
		return recent(leaves.Where("max_id > 1")), recent(own.Where("is_strict = FALSE").
			Where("date_format = '' OR EXISTS (SELECT 1 FROM frond_counter WHERE frond_counter.biz_tag = frond_tag.biz_tag)"))
	})
	return names[:min(len(names), limit)], err
}

// Counters returns the tags of marks, and the max_id of each counter that has one.
func (s *Store) Counters(ctx context.Context, marks []segment.Mark) (tags map[string]tag.Tag, maxIDs map[segment.Counter]int64, err error) {
	var names []string
	for _, mark := range marks {
		names = append(names, mark.Tag)
	}
	names, maxIDs = slices.Compact(names), map[segment.Counter]int64{}
	err = s.transact(ctx, func(tx *gorm.DB, _ server) error {
		if tags, err = readTags(tx, names); err != nil {
			return err
		}
		for name, t := range tags {
			if !t.Dated() {
				maxIDs[segment.Counter{Tag: name}] = max(t.MaxID, t.Floor)
			}
		}
		var counters []counterRow
		err := tx.Where("biz_tag IN ?", names).Find(&counters).Error
		for _, c := range counters {
			maxIDs[segment.Counter{Tag: c.BizTag, Period: c.PeriodID}] = c.MaxID
		}
		return err
	})
	return tags, maxIDs, err
}
