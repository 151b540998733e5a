package sqlstore

import (
	"context"
	"database/sql"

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

// eachValue streams one column of Leaf's table, and then of the tags in frond_tag,
// from the rows that meet the scopes.
func (s *Store) eachValue(ctx context.Context, column string, visit func(string), scopes ...func(*gorm.DB) *gorm.DB) error {
	return s.transact(ctx, func(tx *gorm.DB, _ server) error {
		for _, table := range []*gorm.DB{s.leaves(tx).Where("biz_tag IS NOT NULL"), ownTags(tx)} {
			var value string
			err := eachRow(table.Scopes(scopes...).Select(column), func(result *sql.Rows) (err error) {
				if err = result.Scan(&value); err == nil {
					visit(value)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Digest implements catalog.Store.
func (s *Store) Digest(ctx context.Context) (digest string, err error) {
	err = s.eachValue(ctx, s.dialect.digest, func(part string) { digest += part + " " })
	return digest, err
}

// EachName implements catalog.Store.
func (s *Store) EachName(ctx context.Context, visit func(string)) error {
	return s.eachValue(ctx, "biz_tag", visit)
}
