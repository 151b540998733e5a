package sqlstore

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

// workerRow is a running node. Its heartbeat stands in for etcd's lease.
type workerRow struct {
	Token string `gorm:"primaryKey"`
	Node  string
	Slot  int64
	// ClockMs is what the node's clock read when the database's read HeartbeatMs.
	ClockMs, HeartbeatMs int64
	Steady               bool
}

func (workerRow) TableName() string { return "frond_worker" }

// presence is this node's last heartbeat, and where it was written.
type presence struct {
	row          workerRow
	term, server string
	// arrival is the rows as they were when the presence was last not kept.
	arrival []workerRow
}

// keptBy does not ask the heartbeat to be fresh, or a slow database would never
// seem to have kept one.
func (p presence) keptBy(state cluster.State, workers []workerRow) bool {
	return state.Term == p.term && state.On == p.server && slices.Contains(workers, p.row)
}

func (w workerRow) age(now time.Time) time.Duration {
	return now.Sub(time.UnixMilli(w.HeartbeatMs)).Abs()
}

func (w workerRow) running(now time.Time) bool { return w.age(now) < snowflake.PresenceLife }

func findWorkers(tx *gorm.DB) (found []workerRow, err error) {
	err = tx.Find(&found).Error
	return found, err
}

// forget deletes the rows that killed nodes have left. A new term must see them first.
func forget(tx *gorm.DB, workers []workerRow, now time.Time) error {
	var gone []string
	for _, w := range workers {
		if w.age(now) > time.Hour {
			gone = append(gone, w.Token)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	return tx.Where("token IN ?", gone).Delete(&workerRow{}).Error
}

// Announce implements snowflake.Registry.
func (r *registry) Announce(ctx context.Context, p snowflake.Presence) (a snowflake.Attendance, err error) {
	var next presence
	err = r.inCluster(ctx, func(tx *gorm.DB, state cluster.State) error {
		at := time.Now()
		workers, err := findWorkers(tx)
		if err != nil {
			return err
		}
		a = snowflake.Attendance{Kept: !p.Arriving && r.presence.keptBy(state, workers)}
		row := workerRow{p.Token, p.Node, p.Slot, p.Clock.Wall.Add(at.Sub(p.Clock.At)).UnixMilli(), state.Now.UnixMilli(), p.Steady && a.Kept}
		if next = (presence{row, state.Term, state.On, r.presence.arrival}); !a.Kept {
			next.arrival = workers
		}
		for _, other := range workers {
			if other.Token != p.Token && other.running(state.Now) {
				a.Peers = append(a.Peers, snowflake.Peer{
					Slot: other.Slot, Heard: !slices.Contains(next.arrival, other), Steady: other.Steady,
					Clock: clock.Reading{Wall: time.UnixMilli(other.ClockMs + row.HeartbeatMs - other.HeartbeatMs), At: at},
				})
			}
		}
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error; err != nil || !p.Arriving || !state.InTerm() {
			return err
		}
		return forget(tx, slices.DeleteFunc(slices.Clone(workers), func(w workerRow) bool { return w.Token == p.Token }), state.Now)
	})
	if err != nil {
		return snowflake.Attendance{}, err
	}
	r.presence = next
	return a, nil
}

// Withdraw implements snowflake.Registry.
func (r *registry) Withdraw(ctx context.Context) error {
	if r.presence.row.Token == "" {
		return nil
	}
	return r.store.transact(ctx, func(tx *gorm.DB, _ server) error { return tx.Delete(&workerRow{Token: r.presence.row.Token}).Error })
}
