package sqlstore

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/admin"
)

// editAttempts allows for losing a race to add a row, and seeing it next time.
const editAttempts = 3

// Edit implements admin.Store.
func (s *Store) Edit(ctx context.Context, names []string, decide func([]admin.Record) []admin.Record) error {
	work := func(tx *gorm.DB, on server) error { return edit(tx, on, names, decide) }
	for range editAttempts {
		var err error
		if len(names) == 1 {
			err = s.transactOn(ctx, names[0], work)
		} else {
			err = s.transact(ctx, work)
		}
		if !s.duplicate(err) && !errors.Is(err, errRaced) {
			return err
		}
	}
	return problem.New(problem.Conflict, "nothing was stored: others keep changing these tags, or the table takes two of the new names for one, as it may when they differ only in accents")
}

func edit(tx *gorm.DB, on server, names []string, decide func([]admin.Record) []admin.Record) error {
	found, err := lockRows(tx, names)
	if err != nil {
		return err
	}
	before := recordsOf(names, found, on.now)
	counters, err := readCounters(tx, locking(tx), before)
	if err != nil {
		return err
	}
	if err := findAlike(tx, before); err != nil {
		return err
	}
	w := writer{tx: tx}
	for i, after := range decide(slices.Clone(before)) {
		if after == before[i] {
			continue
		}
		w.leaf(before[i], after)
		w.tag(found[after.Name].frond, before[i], after)
		w.counter(counters, after)
	}
	return w.finish()
}

// lockRows locks only the rows that exist, which spares the gap locks on which
// adds of different names would deadlock. Of two who add one name, one fails on
// frond_tag's key. Like a fetch, it locks Leaf's table first.
func lockRows(tx *gorm.DB, names []string) (map[string]rows, error) {
	seen, err := readRows(tx, names)
	if err != nil {
		return nil, err
	}
	inLeaves := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return seen[name].leaf == nil })
	inTags := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return seen[name].frond == nil })
	var leaves []leafRow
	var tagRows []tagRow
	if len(inLeaves) > 0 {
		leaves, err = findLeaves(locking(tx), inLeaves...)
	}
	if err == nil && len(inTags) > 0 {
		err = locking(tx).Where("biz_tag IN ?", inTags).Order("biz_tag").Find(&tagRows).Error
	}
	if err == nil {
		// A plain read would now show the details as they were before the locks.
		err = readDetails(locking(tx), tagRows)
	}
	locked := make(map[string]rows, len(names))
	for i, row := range tagRows {
		locked[row.BizTag] = rows{frond: &tagRows[i]}
	}
	for i, row := range leaves {
		locked[row.BizTag] = rows{leaf: &leaves[i], frond: locked[row.BizTag].frond}
	}
	return locked, err
}

// findAlike sets Alike in the records that are not present.
func findAlike(tx *gorm.DB, records []admin.Record) error {
	var names, folded []string
	for _, r := range records {
		if r.State != admin.Present {
			names, folded = append(names, r.Name), append(folded, strings.ToLower(r.Name))
		}
	}
	if len(names) == 0 {
		return nil
	}
	var others []tagRow
	if err := tx.Select("biz_tag", "folded").Where("folded IN ?", folded).Find(&others).Error; err != nil {
		return err
	}
	leaves, err := findLeaves(tx, names...)
	for i := 0; i < len(records) && err == nil; i++ {
		r := &records[i]
		lower := strings.ToLower(r.Name)
		if at := slices.IndexFunc(others, func(row tagRow) bool { return row.Folded == lower }); at >= 0 && r.State == admin.Absent {
			r.Alike = others[at].BizTag
		}
		// Only the table knows for which of the names its collation found a row.
		if len(leaves) > 0 && r.State != admin.Present {
			var own []leafRow
			if own, err = findLeaves(tx, r.Name); len(own) > 0 {
				r.Alike = own[0].BizTag
			}
		}
		if r.Alike == r.Name && r.Plain() {
			return errRaced
		}
	}
	return err
}

// writer stores edited records. It gathers the new rows, to add them together,
// and does nothing after its first error.
type writer struct {
	tx  *gorm.DB
	err error

	leaves   []leafRow
	tags     []tagRow
	details  []detailRow
	counters []counterRow
}

// run runs a statement that must find the one row that was read.
func (w *writer) run(statement func() *gorm.DB) {
	if w.err == nil {
		w.err = swapped(statement())
	}
}

func (w *writer) leaf(before, after admin.Record) {
	row := leafRow{BizTag: after.Name, MaxID: after.MaxID, Step: after.Step, Description: after.Description}
	stored := w.tx.Where("biz_tag = ? AND max_id = ?", after.Name, before.MaxID)
	var changed []string
	for column, differs := range map[string]bool{
		"max_id": after.MaxID != before.MaxID, "step": after.Step != before.Step, "description": after.Description != before.Description,
	} {
		if differs {
			changed = append(changed, column)
		}
	}
	switch {
	case !after.Plain():
	case before.State != admin.Present:
		w.leaves = append(w.leaves, row)
	case after.State == admin.Removed:
		w.run(func() *gorm.DB { return stored.Delete(&leafRow{}) })
	case len(changed) > 0:
		w.run(func() *gorm.DB { return stored.Select(changed).Updates(&row) })
	}
}

// tag writes frond_tag and its detail. A row of Leaf's gets neither until it has
// something to keep there.
func (w *writer) tag(stored *tagRow, before, after admin.Record) {
	row := newTagRow(after.Tag)
	row.Removed = after.State == admin.Removed
	if stored == nil {
		if before.State != admin.Present || row != newTagRow(before.Tag) {
			w.tags, w.details = append(w.tags, row), append(w.details, row.detail)
		}
		return
	}
	detail := row.detail
	if row.detail = stored.detail; row != *stored {
		w.run(func() *gorm.DB {
			return w.tx.Select("*").Where("biz_tag = ? AND max_id = ?", row.BizTag, stored.MaxID).Updates(&row)
		})
	}
	if stored.detail.BizTag == "" {
		w.details = append(w.details, detail)
	} else if detail != stored.detail {
		w.run(func() *gorm.DB { return w.tx.Select("*").Where("biz_tag = ?", row.BizTag).Updates(&detail) })
	}
}

// counter raises the present period's counter to a dated tag's lowest ID, where
// nodes of the first release also see it.
func (w *writer) counter(maxIDs map[string]int64, r admin.Record) {
	switch maxID, stored := maxIDs[r.Name]; {
	case !r.Dated() || r.LowestPeriod != r.Period || r.Lowest <= max(maxID, r.First()):
	case !stored:
		w.counters = append(w.counters, counterRow{BizTag: r.Name, PeriodID: r.Period, MaxID: r.Lowest})
	default:
		w.run(func() *gorm.DB {
			return w.tx.Model(&counterRow{}).Where("biz_tag = ? AND period_id = ? AND max_id = ?", r.Name, r.Period, maxID).Update("max_id", r.Lowest)
		})
	}
}

func (w *writer) finish() error {
	insert(w, w.tags)
	insert(w, w.leaves)
	// A restore of frond_tag alone can leave a name's other rows behind.
	insert(w, w.details, clause.OnConflict{Columns: []clause.Column{{Name: "biz_tag"}}, UpdateAll: true})
	insert(w, w.counters, clause.OnConflict{DoNothing: true})
	return w.err
}

func insert[Row tagRow | detailRow | leafRow | counterRow](w *writer, rows []Row, onConflict ...clause.Expression) {
	if len(rows) > 0 && w.err == nil {
		w.err = w.tx.Clauses(onConflict...).Create(&rows).Error
	}
}
