package sqlstore

import (
	"context"

	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

// Add implements catalog.Store.
func (s *Store) Add(ctx context.Context, t tag.Tag) (added tag.Tag, err error) {
	err = s.transact(ctx, func(tx *gorm.DB, _ server) error {
		found, err := claimName(tx, t.Name)
		if err != nil {
			return err
		}
		if added = t; found.frond != nil {
			if added, err = t.Revive(found.tag()); err != nil {
				return err
			}
		}
		// Of two who add one name at once, whatever its kinds, one fails here.
		if err := found.saveTagRow(tx, newTagRow(added)); err != nil || !added.Plain() {
			return err
		}
		return tx.Create(&leafRow{BizTag: added.Name, MaxID: added.MaxID, Step: added.Step, Description: added.Description}).Error
	})
	if is(err, erDuplicate) {
		err = errTagExists(t.Name)
	}
	return added, err
}

// claimName returns what a removed tag of that name has left. It fails if the
// name is in use, or differs from an old one only in spelling.
func claimName(tx *gorm.DB, name string) (r rows, err error) {
	confusable := func(other string) error {
		return problem.New(problem.TagExists, "the table would confuse %q with the tag %q, present or removed; choose a name that differs by more than case or accents", name, other)
	}
	var alike []tagRow
	if err := tx.Where("folded = ?", newTagRow(tag.Tag{Name: name}).Folded).Find(&alike).Error; err != nil {
		return r, err
	}
	leaves, err := findLeaves(tx, name)
	switch {
	case err != nil:
		return r, err
	case len(leaves) > 0 && leaves[0].BizTag == name:
		return r, errTagExists(name)
	case len(leaves) > 0:
		return r, confusable(leaves[0].BizTag)
	case len(alike) == 0:
		return r, nil
	}
	// Locking only a row that exists spares the gap locks on which adds of
	// different names would deadlock.
	if r.frond, err = findTagRow(locking(tx), name); err != nil {
		return r, err
	}
	if r.frond == nil {
		return r, confusable(alike[0].BizTag)
	}
	if r.exists() {
		return r, errTagExists(name)
	}
	return r, nil
}

func errTagExists(name string) error {
	return problem.New(problem.TagExists, "the tag %q exists; change it with PATCH or `frond tag update`", name)
}

// Change implements catalog.Store.
func (s *Store) Change(ctx context.Context, name string, fields tag.Fields) (changed tag.Tag, err error) {
	err = s.transact(ctx, func(tx *gorm.DB, _ server) error {
		found, err := lockTag(tx, name)
		if err != nil {
			return err
		}
		old := found.tag()
		if changed, err = old.Change(fields); err != nil {
			return err
		}
		if row := newTagRow(changed); row != newTagRow(old) {
			if err := found.saveTagRow(tx, row); err != nil {
				return err
			}
		}
		if !changed.Plain() {
			return nil
		}
		return tx.Select("max_id", "step", "description").Where("biz_tag = ?", name).
			Updates(&leafRow{MaxID: changed.MaxID, Step: changed.Step, Description: changed.Description}).Error
	})
	return changed, err
}

// Remove implements catalog.Store. The tombstone keeps the tag's kind and, as
// its floor, its max_id.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.transact(ctx, func(tx *gorm.DB, _ server) error {
		found, err := lockTag(tx, name)
		if err != nil {
			return err
		}
		t := found.tag()
		t.Floor, t.MaxStep, t.MaxValue = max(t.Floor, t.MaxID), 0, 0
		tombstone := newTagRow(t)
		tombstone.Removed = true
		if err := found.saveTagRow(tx, tombstone); err != nil || !t.Plain() {
			return err
		}
		return tx.Where("biz_tag = ?", name).Delete(&leafRow{}).Error
	})
}
