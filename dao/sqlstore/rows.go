package sqlstore

import (
	"encoding/hex"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

type tagRow struct {
	BizTag, Folded               string
	Plain, Removed               bool
	FloorID, MaxStep, MaxValue   int64
	MaxID, Step                  int64
	Description                  string
	IsStrict                     bool
	Prefix, DateFormat, TimeZone string
	Digits                       int
	ScrambleKey                  string
}

func (tagRow) TableName() string { return "frond_tag" }

type counterRow struct {
	BizTag   string
	PeriodID format.Period
	MaxID    int64
}

func (counterRow) TableName() string { return "frond_counter" }

func newTagRow(t tag.Tag) tagRow {
	row := tagRow{
		BizTag: t.Name, Folded: strings.ToLower(t.Name), Plain: t.Plain(),
		FloorID: t.Floor, MaxStep: t.MaxStep, MaxValue: t.MaxValue,
		IsStrict: t.Strict, Prefix: t.Format.Prefix, DateFormat: t.Format.Date, TimeZone: t.Format.TimeZone,
		Digits: t.Format.Digits, ScrambleKey: hex.EncodeToString([]byte(t.Key)),
	}
	if !t.Plain() {
		row.MaxID, row.Step, row.Description = t.MaxID, t.Step, t.Description
	}
	return row
}

// rows is what the two tables hold under one exact name.
type rows struct {
	leaf  *leafRow
	frond *tagRow
}

// ownRow reports whether the name belongs to a strict or formatted tag, which
// wins over a row in leaf_alloc even after its removal.
func (r rows) ownRow() bool { return r.frond != nil && !r.frond.Plain }

func (r rows) exists() bool {
	if r.ownRow() {
		return !r.frond.Removed
	}
	return r.leaf != nil
}

// tag returns the tag that the rows describe, or last described.
func (r rows) tag() tag.Tag {
	var t tag.Tag
	if f := r.frond; f != nil {
		key, _ := hex.DecodeString(f.ScrambleKey) // a damaged key has the wrong length, and is refused for that
		t = tag.Tag{
			Name: f.BizTag, Description: f.Description, MaxID: max(f.MaxID, f.FloorID), Step: f.Step,
			MaxStep: f.MaxStep, MaxValue: f.MaxValue, Floor: f.FloorID,
			Kind: tag.Kind{Strict: f.IsStrict, Key: string(key), Format: format.Spec{
				Prefix: f.Prefix, Date: f.DateFormat, TimeZone: f.TimeZone, Digits: f.Digits, Scramble: f.ScrambleKey != "",
			}},
		}
	}
	if l := r.leaf; l != nil && !r.ownRow() {
		t.Name, t.Description, t.MaxID, t.Step = l.BizTag, l.Description, l.MaxID, l.Step
	}
	return t
}

func locking(tx *gorm.DB) *gorm.DB { return tx.Clauses(clause.Locking{Strength: "UPDATE"}) }

func findTagRows(tx *gorm.DB, names ...string) (found []tagRow, err error) {
	err = tx.Where("biz_tag IN ?", askable(names)).Find(&found).Error
	return found, err
}

func findTagRow(tx *gorm.DB, name string) (*tagRow, error) {
	found, err := findTagRows(tx, name)
	if len(found) == 0 || found[0].BizTag != name {
		return nil, err
	}
	return &found[0], err
}

// lockTag locks a tag that exists, for an administrator's change. Like a fetch,
// it locks leaf_alloc first.
func lockTag(tx *gorm.DB, name string) (r rows, err error) {
	if r.leaf, err = findLeaf(locking(tx), name); err != nil {
		return r, err
	}
	if r.frond, err = findTagRow(tx, name); err == nil && r.ownRow() {
		r.frond, err = findTagRow(locking(tx), name)
	}
	if err == nil && !r.exists() {
		err = problem.UnknownTagNamed(name)
	}
	return r, err
}

// saveTagRow replaces the row r.frond, or adds one.
func (r rows) saveTagRow(tx *gorm.DB, row tagRow) error {
	if r.frond == nil {
		return tx.Create(&row).Error
	}
	return tx.Select("*").Where("biz_tag = ?", row.BizTag).Updates(&row).Error
}

func readTags(tx *gorm.DB, names []string) (map[string]tag.Tag, error) {
	tagRows, err := findTagRows(tx, names...)
	if err != nil {
		return nil, err
	}
	found := make(map[string]rows, len(names))
	for i, row := range tagRows {
		found[row.BizTag] = rows{frond: &tagRows[i]}
	}
	// The name of a tag with its own row need not fit leaf_alloc's character set.
	if plain := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return found[name].ownRow() }); len(plain) > 0 {
		leaves, err := findLeaves(tx, plain...)
		if err != nil {
			return nil, err
		}
		for i, row := range leaves {
			found[row.BizTag] = rows{leaf: &leaves[i], frond: found[row.BizTag].frond}
		}
	}
	tags := make(map[string]tag.Tag, len(names))
	for _, name := range names {
		if r := found[name]; r.exists() {
			tags[name] = r.tag()
		}
	}
	return tags, nil
}
