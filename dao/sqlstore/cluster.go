package sqlstore

import (
	"context"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/cluster"
)

// clusterVersion is the version of frond_cluster and of the tables that came
// with it. It is kept apart from frond_schema, where the released nodes refuse
// anything new.
const clusterVersion = 1

// clusterRow is the one row of frond_cluster.
type clusterRow struct {
	ID, Version                        int
	ClusterID, DatabaseKey, EtcdPrefix string
	Term, Server                       string
	TermBeganMs                        int64
}

func (clusterRow) TableName() string { return "frond_cluster" }

type nodeRow struct {
	Run, Name, Build string
	SeenMs           int64
}

func (nodeRow) TableName() string { return "frond_node" }

// readState reads the cluster's record inside a transaction.
func readState(tx *gorm.DB, on server) (cluster.State, error) {
	state := cluster.State{On: on.id, Now: on.now}
	var found []clusterRow
	if err := tx.Find(&found).Error; err != nil || len(found) == 0 {
		return state, err
	}
	r := found[0]
	if r.Version != clusterVersion {
		return state, problem.New(problem.Unavailable, "frond_cluster has version %d, and this release knows version %d; upgrade Frond", r.Version, clusterVersion).ForOperator()
	}
	state.Record = cluster.Record{
		Identity: cluster.Identity{ID: r.ClusterID, Key: r.DatabaseKey}, EtcdPrefix: r.EtcdPrefix,
		Term: r.Term, Server: r.Server, TermBeganMs: r.TermBeganMs,
	}
	return state, nil
}

// ReadCluster implements cluster.Database.
func (s *Store) ReadCluster(ctx context.Context) (state cluster.State, err error) {
	err = s.transact(ctx, func(tx *gorm.DB, on server) error {
		if state = (cluster.State{On: on.id, Now: on.now}); !slices.Contains(s.missing, "frond_cluster") {
			state, err = readState(tx, on)
		}
		return err
	})
	return state, err
}

// SwapCluster implements cluster.Database.
func (s *Store) SwapCluster(ctx context.Context, old, next cluster.Record) error {
	row := clusterRow{1, clusterVersion, next.ID, next.Key, next.EtcdPrefix, next.Term, next.Server, next.TermBeganMs}
	return s.transact(ctx, func(tx *gorm.DB, on server) error {
		switch {
		case on.id != next.Server:
			return nil
		case old.ID == "":
			return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error
		}
		result := tx.Select("*").Where("term = ?", old.Term).Updates(&row)
		if result.Error != nil || result.RowsAffected == 0 || next.Term == old.Term {
			return result.Error
		}
		return keepHeldSlots(tx, on.now)
	})
}

// Announce implements cluster.Database.
func (s *Store) Announce(ctx context.Context, node cluster.Node) error {
	return s.transact(ctx, func(tx *gorm.DB, on server) error {
		return tx.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "run"}}, DoUpdates: clause.AssignmentColumns([]string{"seen_ms"})}).
			Create(&nodeRow{node.Run, node.Name, node.Version, on.now.UnixMilli()}).Error
	})
}

// Withdraw implements cluster.Database. It also clears the rows that killed nodes have left.
func (s *Store) Withdraw(ctx context.Context, node cluster.Node) error {
	return s.transact(ctx, func(tx *gorm.DB, on server) error {
		var gone []string
		if err := tx.Model(&nodeRow{}).Where("seen_ms < ?", on.now.Add(-cluster.NodeLife).UnixMilli()).Pluck("run", &gone).Error; err != nil {
			return err
		}
		return tx.Where("run IN ?", append(gone, node.Run)).Delete(&nodeRow{}).Error
	})
}

// Nodes implements cluster.Database.
func (s *Store) Nodes(ctx context.Context) (nodes []cluster.Node, err error) {
	if slices.Contains(s.missing, "frond_node") {
		return nil, nil
	}
	var found []nodeRow
	err = s.transact(ctx, func(tx *gorm.DB, on server) error {
		return tx.Where("seen_ms BETWEEN ? AND ?", on.now.Add(-cluster.NodeLife).UnixMilli(), on.now.Add(cluster.NodeLife).UnixMilli()).Order("name").Find(&found).Error
	})
	for _, row := range found {
		nodes = append(nodes, cluster.Node{Run: row.Run, Name: row.Name, Version: row.Build})
	}
	return nodes, err
}
