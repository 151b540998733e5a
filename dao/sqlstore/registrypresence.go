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

func (p presence) keptBy(state cluster.State, running []workerRow) bool {
	return state.Term == p.term && state.On == p.server && slices.Contains(running, p.row)
}

// findWorkers returns the nodes that are running, and the tokens of those that are not.
func findWorkers(tx *gorm.DB, now time.Time) (running []workerRow, gone []string, err error) {
	var found []workerRow
	err = tx.Find(&found).Error
	for _, row := range found {
		if now.Sub(time.UnixMilli(row.HeartbeatMs)).Abs() < snowflake.PresenceLife {
			running = append(running, row)
		} else {
			gone = append(gone, row.Token)
		}
	}
	return running, gone, err
}

// Announce implements snowflake.Registry.
func (r *registry) Announce(ctx context.Context, p snowflake.Presence) (a snowflake.Attendance, err error) {
	var next presence
	err = r.inCluster(ctx, func(tx *gorm.DB, state cluster.State) error {
		at := time.Now()
		running, gone, err := findWorkers(tx, state.Now)
		if err != nil {
			return err
		}
		a = snowflake.Attendance{Kept: !p.Arriving && r.presence.keptBy(state, running)}
		row := workerRow{p.Token, p.Node, p.Slot, p.Clock.Wall.Add(at.Sub(p.Clock.At)).UnixMilli(), state.Now.UnixMilli(), p.Steady && a.Kept}
		if next = (presence{row, state.Term, state.On, r.presence.arrival}); !a.Kept {
			next.arrival = running
		}
		for _, other := range running {
			if other.Token != p.Token {
				a.Peers = append(a.Peers, snowflake.Peer{
					Slot: other.Slot, Heard: !slices.Contains(next.arrival, other), Steady: other.Steady,
					Clock: clock.Reading{Wall: time.UnixMilli(other.ClockMs + row.HeartbeatMs - other.HeartbeatMs), At: at},
				})
			}
		}
		err = tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error
		if gone = slices.DeleteFunc(gone, func(token string) bool { return token == p.Token }); err == nil && p.Arriving && len(gone) > 0 {
			err = tx.Where("token IN ?", gone).Delete(&workerRow{}).Error
		}
		return err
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
