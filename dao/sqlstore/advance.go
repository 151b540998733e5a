package sqlstore

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// Advance implements segment.Store.
func (s *Store) Advance(ctx context.Context, t tag.Tag, period func(time.Time) format.Period, work func(segment.Row, segment.Write) error) error {
	return s.transactOn(ctx, t.Name, func(tx *gorm.DB, on server) error {
		c := counter{store: s, tx: tx}
		if err := c.lock(t, on, period); err != nil {
			return err
		}
		return work(c.Row, c.write)
	})
}

// counter is a locked counter, as the transaction last read or wrote it.
//
// Every write names the old value. Under snapshot isolation a plain read after
// the lock can be stale, and a table can lose its transactions after it was
// checked; neither must give two nodes one range.
type counter struct {
	segment.Row
	store *Store
	tx    *gorm.DB
	// stored is max_id in its table, and nil for a period that has no row yet.
	stored *int64
}

// lock locks the tag's row before it reads anything else.
func (c *counter) lock(t tag.Tag, on server, period func(time.Time) format.Period) (err error) {
	var found rows
	if !t.Plain() {
		found.frond, err = findTagRow(locking(c.tx), t.Name)
	} else if found.leaf, err = findLeaf(locking(c.tx), t.Name); err == nil {
		found.frond, err = findTagRow(c.tx, t.Name)
	}
	if err != nil {
		return err
	}
	if !found.exists() {
		return c.store.whyGone(c.tx, t.Name, t.Plain(), found)
	}
	c.Tag = found.tag()
	switch wanted := period(on.now); {
	case c.Dated():
		err = c.readPeriod(wanted)
	case found.ownRow():
		c.stored = &found.frond.MaxID
	default:
		c.stored = &found.leaf.MaxID
	}
	if err != nil {
		return err
	}

	var copies []fenceRow
	if err := c.fenceRow().Find(&copies).Error; err != nil {
		return err
	}
	if len(copies) > 0 {
		c.Copy = copies[0].record()
	}
	c.Cluster, err = readState(c.tx, on)
	return err
}

func (c *counter) readPeriod(period format.Period) error {
	query := c.tx.Where("biz_tag = ? AND period_id = ?", c.Name, period)
	if c.Strict {
		query = c.tx.Where("biz_tag = ? AND period_id >= ?", c.Name, period).Order("period_id DESC")
	}
	var counters []counterRow
	err := query.Limit(1).Find(&counters).Error
	if c.Period, c.MaxID = period, c.First(); len(counters) > 0 {
		c.Period, c.MaxID, c.stored = counters[0].PeriodID, counters[0].MaxID, &counters[0].MaxID
	}
	return err
}

func (c *counter) fenceRow() *gorm.DB {
	return c.tx.Model(&fenceRow{}).Where("biz_tag = ? AND period_id = ?", c.Name, c.Period)
}

// write implements segment.Write.
func (c *counter) write(next segment.Record, forCallers bool) error {
	if err := c.moveMaxID(next.Mark); err != nil {
		return err
	}
	row, columns := newFenceRow(c.Name, c.Period, next), []string{"fingerprint", "mark", "term", "ceiling_id", "taken_from"}
	if forCallers && !c.Strict {
		row.UsedMs, columns = c.Cluster.Now.UnixMilli(), append(columns, "used_ms")
	}
	old := c.Copy
	if c.Copy, c.stored = next, &next.Mark; old == (segment.Record{}) {
		return c.tx.Create(&row).Error
	}
	return swapped(c.fenceRow().Where("mark = ? AND term = ? AND ceiling_id = ?", old.Mark, old.Term, old.Ceiling).Select(columns).Updates(&row))
}

func (c *counter) moveMaxID(to int64) error {
	if c.stored == nil {
		return c.tx.Create(&counterRow{BizTag: c.Name, PeriodID: c.Period, MaxID: to}).Error
	}
	table := c.tx.Model(&tagRow{})
	switch {
	case c.Dated():
		table = c.tx.Model(&counterRow{}).Where("period_id = ?", c.Period)
	case c.Plain():
		table = c.store.leaves(c.tx)
	}
	return swapped(table.Where("biz_tag = ? AND max_id = ?", c.Name, *c.stored).Update("max_id", to))
}

func swapped(result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected != 1 {
		return errRaced
	}
	return result.Error
}
