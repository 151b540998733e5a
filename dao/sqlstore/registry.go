package sqlstore

import (
	"context"
	"math"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

// layoutRow is the one row of frond_layout.
type layoutRow struct {
	ID     int              `gorm:"primaryKey;autoIncrement:false"`
	Layout snowflake.Layout `gorm:"embedded"`
}

func (layoutRow) TableName() string { return "frond_layout" }

type slotRow struct {
	Number int64          `gorm:"column:slot"`
	Record snowflake.Slot `gorm:"embedded"`
}

func (slotRow) TableName() string { return "frond_slot" }

// registry is the worker slots of a cluster without etcd. It implements
// snowflake.Registry.
type registry struct {
	store    *Store
	check    func(cluster.State) error
	presence presence
}

// Registry returns the slots, for one run of a node. check says why a
// transaction that finds a cluster's record may not use them.
func (s *Store) Registry(check func(cluster.State) error) snowflake.Registry {
	return &registry{store: s, check: check}
}

// Source implements snowflake.Registry.
func (r *registry) Source() snowflake.Source { return snowflake.FromDatabase }

// inCluster runs work in a transaction, if the database is this node's.
func (r *registry) inCluster(ctx context.Context, work func(*gorm.DB, cluster.State) error) error {
	return r.store.transact(ctx, func(tx *gorm.DB, on server) error {
		state, err := readState(tx, on)
		if err == nil {
			err = r.check(state)
		}
		if err != nil {
			return err
		}
		return work(tx, state)
	})
}

func findLayout(tx *gorm.DB) (snowflake.Layout, bool, error) {
	var found []layoutRow
	if err := tx.Find(&found).Error; err != nil || len(found) == 0 {
		return snowflake.Layout{}, false, err
	}
	return found[0].Layout, true, nil
}

// Layout implements snowflake.Registry. Like List, it needs no cluster.
func (r *registry) Layout(ctx context.Context) (layout snowflake.Layout, found bool, err error) {
	err = r.store.transact(ctx, func(tx *gorm.DB, _ server) error {
		layout, found, err = findLayout(tx)
		return err
	})
	return layout, found, err
}

// Pin implements snowflake.Registry.
func (r *registry) Pin(ctx context.Context, layout snowflake.Layout) (stored snowflake.Layout, err error) {
	for found := false; !found && err == nil; {
		err = r.inCluster(ctx, func(tx *gorm.DB, _ cluster.State) error {
			if stored, found, err = findLayout(tx); err != nil || found {
				return err
			}
			return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&layoutRow{1, layout}).Error
		})
	}
	return stored, err
}

// findEntries returns the slots from first to last that have a record or are live.
func findEntries(tx *gorm.DB, now time.Time, first, last int64) ([]snowflake.Entry, error) {
	var slots []slotRow
	if err := tx.Where("slot BETWEEN ? AND ?", first, last).Find(&slots).Error; err != nil {
		return nil, err
	}
	byNumber := map[int64]snowflake.Entry{}
	for _, row := range slots {
		byNumber[row.Number] = snowflake.Entry{Number: row.Number, Slot: row.Record, Stored: row.TableName()}
	}
	workers, err := findWorkers(tx.Where("slot BETWEEN ? AND ?", first, last))
	for _, w := range workers {
		if entry := byNumber[w.Slot]; w.running(now) {
			entry.Number, entry.Live = w.Slot, true
			byNumber[w.Slot] = entry
		}
	}
	return snowflake.InOrder(byNumber), err
}

// Read implements snowflake.Registry.
func (r *registry) Read(ctx context.Context, number int64) (snowflake.Entry, error) {
	var entries []snowflake.Entry
	err := r.inCluster(ctx, func(tx *gorm.DB, state cluster.State) (err error) {
		entries, err = findEntries(tx, state.Now, number, number)
		return err
	})
	if err != nil || len(entries) == 0 {
		return snowflake.Entry{Number: number}, err
	}
	return entries[0], nil
}

// List implements snowflake.Registry.
func (r *registry) List(ctx context.Context) (entries []snowflake.Entry, err error) {
	err = r.store.transact(ctx, func(tx *gorm.DB, on server) error {
		entries, err = findEntries(tx, on.now, 0, math.MaxInt32)
		return err
	})
	return entries, err
}

// Swap implements snowflake.Registry.
func (r *registry) Swap(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	return r.swap(ctx, read, next, func(*gorm.DB, cluster.State) (bool, error) { return true, nil })
}

// Claim implements snowflake.Registry. A failover may have lost claims, so a
// term gives no slot until the running nodes have had time to put theirs back.
func (r *registry) Claim(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	settled := false
	swapped, err := r.swap(ctx, read, next, func(tx *gorm.DB, state cluster.State) (bool, error) {
		workers, err := findWorkers(tx)
		settled = state.InTerm() && !state.Settling() && r.presence.keptBy(state, workers)
		return settled && !slices.ContainsFunc(workers, func(w workerRow) bool { return w.Slot == read.Number && w.running(state.Now) }), err
	})
	if err == nil && !settled {
		err = snowflake.ErrSettling
	}
	return swapped, err
}

// swap compares and sets, so that it needs no lock and trusts no earlier read.
func (r *registry) swap(ctx context.Context, read snowflake.Entry, next snowflake.Slot, may func(*gorm.DB, cluster.State) (bool, error)) (swapped bool, err error) {
	err = r.inCluster(ctx, func(tx *gorm.DB, state cluster.State) (err error) {
		if swapped, err = may(tx, state); err != nil || !swapped {
			return err
		}
		if read.Stored == "" {
			return tx.Create(&slotRow{read.Number, next}).Error
		}
		result := replaceSlot(tx, read.Number, read.Slot, next)
		swapped = result.RowsAffected == 1
		return result.Error
	})
	if r.store.duplicate(err) {
		return false, nil
	}
	return swapped && err == nil, err
}

func replaceSlot(tx *gorm.DB, number int64, old, next snowflake.Slot) *gorm.DB {
	return tx.Select("*").Where("slot = ? AND token = ? AND generation = ? AND floor_ms = ? AND ceiling_ms = ?",
		number, old.Token, old.Generation, old.FloorMs, old.CeilingMs).Updates(&slotRow{number, next})
}

// keepHeldSlots runs as a term begins, for the slots of all nodes that have not
// said that they stop. A record that changes meanwhile has its holder here.
func keepHeldSlots(tx *gorm.DB, now time.Time) error {
	var held []slotRow
	err := tx.Where("slot IN (SELECT slot FROM frond_worker) OR token IN (SELECT token FROM frond_worker)").Order("slot").Find(&held).Error
	for i := 0; i < len(held) && err == nil; i++ {
		err = replaceSlot(tx, held[i].Number, held[i].Record, held[i].Record.PastLostRenewals(now.UnixMilli())).Error
	}
	return err
}
