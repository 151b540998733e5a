package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/service/segment"
)

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Try the settings and the stores, and change nothing", Args: cobra.NoArgs,
		Long: "Try the settings and the stores, and change nothing.\n\nIt fails on what would stop a start, on a store that does not answer, and on a max_id below its fence.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			serving, err := settings.ForServing()
			if err != nil {
				return err
			}
			c := &checker{settings: settings, serving: serving}
			c.run(cmd.Context())
			if err := printTable(cmd.OutOrStdout(), c.rows); err != nil || c.failures == 0 {
				return err
			}
			return fmt.Errorf("%d of the checks failed", c.failures)
		},
	}
	config.AddFlags(cmd.Flags(), "")
	return cmd
}

type checker struct {
	settings *config.Config
	serving  config.Serving
	rows     [][]string
	failures int
}

func (c *checker) report(subject, found string, err error) {
	if err != nil {
		c.failures++
		c.rows = append(c.rows, []string{"FAIL", subject, err.Error()})
	} else {
		c.rows = append(c.rows, []string{"ok", subject, found})
	}
}

func (c *checker) note(subject, text string) {
	c.rows = append(c.rows, []string{"note", subject, text})
}

func (c *checker) run(ctx context.Context) {
	c.report("settings", "valid", nil)
	for _, warning := range c.settings.Warnings {
		c.note("settings", warning)
	}
	dir, err := datadir.At(c.settings.DataDir)
	if err != nil {
		c.report("data_dir", "", err)
		return
	}
	running := c.checkDir(dir)
	defer func() { _ = dir.Unlock() }() // the process is about to end
	if !running {
		listener, err := listen(ctx, c.settings)
		if err == nil {
			err = listener.Close()
		}
		c.report("listen", c.settings.Listen+" is free", err)
	}

	fences := map[string]segment.Marks{}
	if c.settings.UsesEtcd() {
		etcd := openEtcd(c.settings, c.serving, zap.NewNop())
		defer func() { _ = etcd.Close() }() // it was only read
		if c.checkEtcd(ctx, etcd.Registry(), dir) {
			fences["fence in etcd"] = etcd.Marks()
		}
	}
	if c.settings.ServesSnowflakes() {
		c.checkLayout(dir)
	}
	if !c.settings.ServesSegments() {
		return
	}
	if !running {
		if local, err := dir.OpenMarks(true); err == nil {
			defer func() { _ = local.Close() }() // it was only read
			fences["local fence"] = local
		} else if !errors.Is(err, fs.ErrNotExist) {
			c.report("local fence", "", err)
		}
	}
	c.checkDatabase(ctx, dir, fences)
}

// checkDir reports whether a node is running on the directory.
func (c *checker) checkDir(dir *datadir.Dir) (running bool) {
	_, err := dir.CheckStores(storesOf(c.settings))
	if err == nil && dir.Used() {
		if err = dir.Lock(); errors.Is(err, datadir.ErrInUse) {
			c.note("data_dir", dir.Path()+" is in use by a running node, so its port and its local fence are not checked")
			return true
		}
	}
	c.report("data_dir", dir.Path(), err)
	return false
}

func (c *checker) checkDatabase(ctx context.Context, dir *datadir.Dir, fences map[string]segment.Marks) {
	if _, err := os.Stat(dir.DatabasePath()); !c.settings.UsesDatabase() && errors.Is(err, fs.ErrNotExist) {
		c.report("database", "embedded; the first start makes it", nil)
		return
	}
	store, err := lookAtDatabase(ctx, c.settings, c.serving, dir)
	if err != nil {
		c.report("database", "", err)
		return
	}
	defer func() { _ = store.Close() }() // it was only read

	health := store.Health()
	if err = health.Err; len(health.Writable) > 1 {
		err = fmt.Errorf("more than one MySQL host is writable: %s", strings.Join(health.Writable, ", "))
	}
	if c.report("database", strings.TrimSpace(health.Kind+" "+health.Host), err); health.Err != nil {
		return
	}
	for _, name := range []string{"fence in etcd", "local fence"} {
		if marks, kept := fences[name]; kept {
			counters, err := segment.Audit(ctx, marks, store, func(fault error) { c.report(name, "", fault) })
			c.report(name, fmt.Sprintf("%d counters compared with the database", counters), err)
		}
	}
}
