package sqlstore

import (
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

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

	// detail is zero for a tag that was last written by the first release.
	detail detailRow
}

func (tagRow) TableName() string { return "frond_tag" }

// detailRow is what frond_tag has no column for. Nodes of the first release
// neither read nor write it.
type detailRow struct {
	BizTag                      string `gorm:"primaryKey"`
	OriginID                    int64
	FloorPeriod                 format.Period
	PeriodFloor                 int64
	Template, ResetBy, Alphabet string
	StartID                     int64
	Prefix, DateFormat          string
	Digits                      int
}

func (detailRow) TableName() string { return "frond_tag_detail" }

// laterFormat stands in frond_tag.prefix, beside no digits, for a format that is
// in frond_tag_detail. The first release refuses to serve such a row, and writes
// both values back as they are when it changes or removes the tag.
const laterFormat = "(needs a later Frond)"

type counterRow struct {
	BizTag   string
	PeriodID format.Period
	MaxID    int64
}

func (counterRow) TableName() string { return "frond_counter" }

func newTagRow(t tag.Tag) tagRow {
	f := t.Format
	row := tagRow{
		BizTag: t.Name, Folded: strings.ToLower(t.Name), Plain: t.Plain(),
		FloorID: t.Lowest, MaxStep: t.MaxStep, MaxValue: t.MaxValue,
		IsStrict: t.Strict, Prefix: f.Prefix, DateFormat: f.Date, TimeZone: f.TimeZone,
		Digits: f.Digits, ScrambleKey: hex.EncodeToString([]byte(t.Key)),
		detail: detailRow{BizTag: t.Name, OriginID: t.Origin},
	}
	if !t.Plain() {
		row.MaxID, row.Step, row.Description = t.MaxID, t.Step, t.Description
	}
	d := &row.detail
	if !f.Short() {
		d.Template, d.ResetBy, d.Alphabet, d.StartID = f.Template, f.Reset, f.Alphabet, f.Start
		d.Prefix, d.DateFormat, d.Digits = f.Prefix, f.Date, f.Digits
		// An empty date_format still means that the tag has one counter.
		if row.Prefix, row.DateFormat, row.Digits = laterFormat, "", 0; t.Dated() {
			row.DateFormat = "template"
		}
	}
	if t.Dated() {
		// The first release would apply floor_id to every period.
		row.MaxID, row.FloorID, d.FloorPeriod, d.PeriodFloor = 0, 0, t.LowestPeriod, t.Lowest
	}
	return row
}

// tag is the inverse of newTagRow.
func (row *tagRow) tag() tag.Tag {
	key, _ := hex.DecodeString(row.ScrambleKey) // a damaged key has the wrong length, and is refused for that
	t := tag.Tag{
		Name: row.BizTag, Description: row.Description, MaxID: max(row.MaxID, row.FloorID), Step: row.Step,
		MaxStep: row.MaxStep, MaxValue: row.MaxValue, Lowest: row.FloorID, Origin: row.FloorID,
		Kind: tag.Kind{Strict: row.IsStrict, Key: string(key), Format: format.Spec{
			Prefix: row.Prefix, Date: row.DateFormat, TimeZone: row.TimeZone, Digits: row.Digits, Scramble: row.ScrambleKey != "",
		}},
	}
	d, f := row.detail, &t.Format
	switch {
	case row.Prefix != laterFormat:
	case d.Digits == 0:
		t.Flaw = "its format is missing from frond_tag_detail; restore that row"
	default:
		f.Template, f.Reset, f.Alphabet, f.Start = d.Template, d.ResetBy, d.Alphabet, d.StartID
		f.Prefix, f.Date, f.Digits = d.Prefix, d.DateFormat, d.Digits
	}
	if t.Dated() {
		t.MaxID, t.Origin, t.Lowest, t.LowestPeriod = 0, 0, d.PeriodFloor, d.FloorPeriod
	} else if d.BizTag != "" {
		t.Origin = d.OriginID
	}
	return t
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
	if r.frond != nil {
		t = r.frond.tag()
	}
	if l := r.leaf; l != nil && !r.ownRow() {
		t.Name, t.Description, t.MaxID, t.Step, t.Widest, t.Flaw = l.BizTag, l.Description, l.MaxID, l.Step, l.Widest, l.Flaw
	}
	return t
}

func locking(tx *gorm.DB) *gorm.DB { return tx.Clauses(clause.Locking{Strength: "UPDATE"}) }

// findTagRows returns rows with their details. A lock in tx falls on frond_tag
// alone, whose row guards its detail.
func findTagRows(tx *gorm.DB, names ...string) ([]tagRow, error) {
	found := make([]tagRow, 0, 1) // or GORM makes room for twenty
	if err := tx.Where("biz_tag IN ?", askable(names)).Find(&found).Error; err != nil {
		return nil, err
	}
	return found, readDetails(tx.Session(&gorm.Session{NewDB: true}), found)
}

func readDetails(tx *gorm.DB, of []tagRow) error {
	if len(of) == 0 {
		return nil
	}
	byName := make(map[string]*tagRow, len(of))
	for i := range of {
		byName[of[i].BizTag] = &of[i]
	}
	var details []detailRow
	err := tx.Where("biz_tag IN ?", slices.Collect(maps.Keys(byName))).Find(&details).Error
	for _, d := range details {
		if row := byName[d.BizTag]; row != nil {
			row.detail = d
		}
	}
	return err
}

func findTagRow(tx *gorm.DB, name string) (*tagRow, error) {
	found, err := findTagRows(tx, name)
	if len(found) == 0 || found[0].BizTag != name {
		return nil, err
	}
	return &found[0], err
}

// readRows returns what the tables hold under each of the names.
func readRows(tx *gorm.DB, names []string) (map[string]rows, error) {
	tagRows, err := findTagRows(tx, names...)
	if err != nil {
		return nil, err
	}
	found := make(map[string]rows, len(names))
	for i, row := range tagRows {
		found[row.BizTag] = rows{frond: &tagRows[i]}
	}
	// The name of a tag with its own row need not fit leaf_alloc's character set.
	plain := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return found[name].ownRow() })
	if len(plain) == 0 {
		return found, nil
	}
	leaves, err := findLeaves(tx, plain...)
	for i, row := range leaves {
		found[row.BizTag] = rows{leaf: &leaves[i], frond: found[row.BizTag].frond}
	}
	return found, err
}

func readTags(tx *gorm.DB, names []string) (map[string]tag.Tag, error) {
	found, err := readRows(tx, names)
	if err != nil {
		return nil, err
	}
	tags := make(map[string]tag.Tag, len(names))
	for _, name := range names {
		if r := found[name]; r.exists() {
			tags[name] = r.tag()
		}
	}
	return tags, nil
}
