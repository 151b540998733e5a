package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
)

// checkCluster checks that the stores, all of which answer, are one cluster.
func (c *checker) checkCluster(ctx context.Context, dir *datadir.Dir, s stores) {
	survey, err := cluster.Look(ctx, s.ofCluster(c.settings, dir))
	if err == nil {
		err = survey.Refusal()
	}
	if err != nil || c.settings.UsesDatabase() || c.settings.UsesEtcd() {
		c.report("cluster", cmp.Or(survey.ID(), "none yet; the first node to start founds it"), err)
	}
}

// checkFences compares the database with the marks in etcd, or else its own copies, and, unless a node is
// running there, in the data directory. It comes after checkCluster.
func (c *checker) checkFences(ctx context.Context, dir *datadir.Dir, s stores, running bool) {
	audit := func(name string, marks segment.Marks) {
		counters, err := segment.Audit(ctx, marks, s.database, func(fault error) { c.report(name, "", fault) })
		c.report(name, fmt.Sprintf("%d counters compared with the database", counters), err)
	}
	if s.etcd != nil {
		audit("fence in etcd", s.etcd.Fence())
	} else {
		audit("fence in the database", s.database.Copies())
	}
	if running {
		return
	}
	local, err := dir.OpenMarks(true)
	if err == nil {
		defer local.Close()
		// The marks of a standalone life are no fence of the cluster that it joins.
		if home, _ := dir.ReadHome(); home.Database == c.settings.UsesDatabase() {
			audit("local fence", local)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		c.report("local fence", "", err)
	}
}
