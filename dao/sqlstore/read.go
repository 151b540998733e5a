package sqlstore

import (
	"context"
	"database/sql"
	"strings"

	"gorm.io/gorm"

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
