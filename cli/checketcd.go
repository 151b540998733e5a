package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/service/snowflake"
)

func (c *checker) checkEtcd(ctx context.Context, registry *etcdstore.Registry, dir *datadir.Dir) (answers bool) {
	stored, madeAt, err := registry.Layout(ctx)
	var slots []snowflake.Seen
	if err == nil {
		slots, err = registry.List(ctx)
	}
	if c.report("etcd", strings.Join(c.settings.Etcd.Endpoints, ", "), err); err != nil {
		return false
	}
	layout, pool := c.settings.Snowflake.Layout, c.serving.Pool
	if madeAt != 0 && stored != layout {
		c.report("layout", "", &snowflake.LayoutMismatchError{Where: "the cluster", Stored: stored, Configured: layout})
	}
	free := pool.CountFree(slots, time.Now().UnixMilli())
	if record, _, _ := dir.WorkerFile().Load(); free == 0 && record.Token == "" {
		err = pool.Full(layout, slots)
	}
	c.report("worker slots", fmt.Sprintf("%d free", free), err)
	return true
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
