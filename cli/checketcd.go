package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/snowflake"
)

func (c *checker) checkEtcd(ctx context.Context, registry *etcdstore.Registry, dir *datadir.Dir) (answers bool) {
	_, _, err := registry.Layout(ctx)
	if err == nil {
		err = cmp.Or(registry.OneCluster(ctx), registry.MayWrite(ctx))
	}
	full := errors.Is(err, etcdstore.ErrFull)
	if c.report("etcd", strings.Join(c.settings.Etcd.Endpoints, ", "), err); err != nil && !full {
		return false
	}
	if !full {
		c.checkCapacity(ctx, registry.Store)
	}
	c.checkSlots(ctx, registry, dir)
	return true
}

func (c *checker) checkCapacity(ctx context.Context, etcd *etcdstore.Store) {
	const subject = "etcd's space"
	capacity, err := etcd.Measure(ctx)
	used := fmt.Sprintf("%.0f%% of its quota used", 100*capacity.Used)
	switch warning := capacity.Warning(); {
	case err != nil:
		c.note(subject, "cannot be read: "+err.Error())
	case warning != "":
		c.report(subject, "", fmt.Errorf("%s: %s", used, warning))
	case !capacity.Compacted:
		c.note(subject, used+", and not yet compacted; make sure that it runs with --auto-compaction-retention")
	default:
		c.report(subject, used, nil)
	}
}

// checkSlots checks that a node would get a slot from the registry.
func (c *checker) checkSlots(ctx context.Context, registry snowflake.Registry, dir *datadir.Dir) {
	stored, pinned, err := registry.Layout(ctx)
	var slots []snowflake.Entry
	if err == nil {
		slots, err = registry.List(ctx)
	}
	layout, pool := c.settings.Snowflake.Layout, c.serving.Pool
	if err == nil && pinned && stored != layout {
		c.report("layout", "", &snowflake.LayoutMismatchError{Where: "the cluster", Stored: stored, Configured: layout})
	}
	free := pool.CountFree(slots, time.Now().UnixMilli())
	record, _, _ := dir.WorkerFile().Load() // checkLayout reports a bad file
	if err == nil && free == 0 && !slices.ContainsFunc(slots, record.Keeps) {
		err = pool.Full(layout, slots)
	}
	c.report("worker slots", fmt.Sprintf("%d free", free), err)
}

// checkJoining checks what else a node needs to join: a slot, if those are in the
// database, and a clock near the cluster's. hasTables is false before the first start.
func (c *checker) checkJoining(ctx context.Context, dir *datadir.Dir, s stores, hasTables bool) {
	if c.settings.Snowflake.Registry == "" {
		return
	}
	own := clock.New(time.Now)
	if s.etcd != nil {
		// A store that fails here has been reported already.
		if peers, err := s.etcd.Registry().Clocks(ctx, time.Now()); err == nil {
			own.ObservePeers(peers)
		}
	} else if hasTables {
		c.checkSlots(ctx, s.database.Registry(anyCluster), dir)
	}
	if s.database != nil {
		if state, err := s.database.ReadCluster(ctx); err == nil {
			own.ObserveDatabase(state.Now)
		}
	}
	var err error
	if skew := own.Skew(); skew.Abs() > c.settings.Snowflake.MaxSkew {
		err = snowflake.SkewRefusal(skew)
	}
	c.report("clock", "within snowflake.max_skew of the cluster's", err)
}

func (c *checker) checkLayout(dir *datadir.Dir) {
	layout := c.settings.Snowflake.Layout
	switch record, found, err := dir.WorkerFile().Load(); {
	case err != nil:
		c.report("worker file", "", err)
	case found && record.Layout != layout:
		c.report("worker file", "", &snowflake.LayoutMismatchError{Where: "the data directory", Stored: record.Layout, Configured: layout})
	}
	nowMs, end := time.Now().UnixMilli(), snowflake.FormatMs(layout.LastMs())
	if nowMs > layout.LastMs() {
		c.report("layout", "", fmt.Errorf("it ran out at %s; widen snowflake.time_bits, or choose a later snowflake.epoch", end))
		return
	}
	datacenter, worker := layout.SplitSlot(c.serving.Pool.Last)
	c.report("layout", fmt.Sprintf("%s, runs out %s", layout, end), nil)
	c.report("sample ID", number(layout.Encode(snowflake.Parts{TimeMs: nowMs, Datacenter: datacenter, Worker: worker})), nil)
}
