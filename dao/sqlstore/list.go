package sqlstore

import (
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// Names implements admin.Store.
func (s *Store) Names(ctx context.Context, search, after string, limit int) ([]string, error) {
	pattern := "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(search) + "%"
	page := func(query *gorm.DB, order string) *gorm.DB {
		if search != "" {
			query = query.Where(s.dialect.nameText+" LIKE ? ESCAPE '!' OR "+s.dialect.descriptionText+" LIKE ? ESCAPE '!'", pattern, pattern)
		}
		if after != "" {
			query = query.Where(order+" > ?", after)
		}
		return query.Order(order).Limit(limit)
	}
	names, err := s.pluckBoth(ctx, "biz_tag", func(leaves, own *gorm.DB) (*gorm.DB, *gorm.DB) {
		return page(leaves, s.dialect.nameBytes), page(own, "biz_tag")
	})
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), limit)], err
}
