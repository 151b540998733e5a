package sqlstore

import (
	"cmp"
	"context"
	"database/sql"

	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

// Tag implements catalog.Store.
func (s *Store) Tag(ctx context.Context, name string) (t tag.Tag, err error) {
	err = s.transact(ctx, func(tx *gorm.DB, _ server) error {
		found, err := readRows(tx, []string{name})
		if t = found[name].tag(); err != nil || found[name].exists() {
			return err
		}
		// Only a tag that has given a range leaves a fence.
		var fingerprints []string
		if err := tx.Model(&fenceRow{}).Where("biz_tag = ?", name).Limit(1).Pluck("fingerprint", &fingerprints).Error; err != nil || len(fingerprints) == 0 {
			return cmp.Or(err, error(problem.UnknownTagNamed(name)))
		}
		return s.whyGone(tx, name, fingerprints[0] == tag.Kind{}.Fingerprint(), found[name])
	})
	return t, err
}

// whyGone says why a tag that was in use has no row. A table with no rows at all
// is being restored, which must not end its tags.
func (s *Store) whyGone(tx *gorm.DB, name string, plain bool, found rows) error {
	if found.frond != nil && found.frond.Removed {
		return problem.UnknownTagNamed(name)
	}
	table := tx.Model(&tagRow{})
	if plain {
		table = s.leaves(tx)
	}
	var some []int
	if err := table.Select("1").Limit(1).Scan(&some).Error; err != nil {
		return err
	}
	if len(some) == 0 {
		return problem.New(problem.Unavailable, "the table that held tag %q is empty, as during a restore; try again", name)
	}
	return problem.UnknownTagNamed(name)
}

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
