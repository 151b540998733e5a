package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/dao/sqlstore"
)

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Try the settings and the stores, and change nothing", Args: cobra.NoArgs,
		Long: "Try the settings and the stores, and change nothing.\n\nIt exits with 0 only if a node with these settings would serve, and no max_id is below its fence.",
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
	if err := c.settings.CheckCertificates(); err != nil {
		c.report("certificates", "", err)
	}
	dir, err := datadir.At(c.settings.DataDir)
	if err != nil {
		c.report("data_dir", "", err)
		return
	}
	running := c.checkDir(dir)
	defer func() { _ = dir.Unlock() }() // the process is about to end
	if !running {
		c.checkPorts(ctx)
	}
	if c.settings.ServesSnowflakes() {
		c.checkLayout(dir)
	}
	c.checkStores(ctx, dir, running)
}

// checkDir reports whether a node is running on the directory.
func (c *checker) checkDir(dir *datadir.Dir) (running bool) {
	_, err := dir.ReadHome()
	if err == nil && dir.Used() {
		if err = dir.Lock(); errors.Is(err, datadir.ErrInUse) {
			c.note("data_dir", dir.Path()+" is in use by a running node, so its port and its local fence are not checked")
			return true
		}
	}
	if err == nil {
		err = checkWritable(dir.Path())
	}
	c.report("data_dir", dir.Path(), err)
	return false
}

// checkWritable writes to a directory, or to the one that it would be made in,
// and leaves nothing behind. Modes alone do not show a full or read-only disk.
func checkWritable(path string) error {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		return checkWritable(filepath.Dir(path))
	}
	for _, entry := range entries {
		if name := entry.Name(); err == nil && (name == "frond.db" || name == "marks.db") { // the others are replaced whole
			var file *os.File
			if file, err = os.OpenFile(filepath.Join(path, name), os.O_RDWR, 0); err == nil {
				err = file.Close()
			}
		}
	}
	var probe *os.File
	if err == nil {
		probe, err = os.CreateTemp(path, ".frond-check-")
	}
	if err == nil {
		_, err = probe.WriteString("frond")
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written to: %w; mend that, or set another data_dir", path, err)
	}
	return nil
}

func (c *checker) checkPorts(ctx context.Context) {
	ports, err := openPorts(ctx, c.settings)
	if err == nil {
		ports.close()
	}
	c.report("listen", strings.TrimSuffix(c.settings.Listen+", "+c.settings.RedisListen, ", ")+" is free", err)
}

// checkStores checks each store, and then, if all of them answer, how they fit together.
func (c *checker) checkStores(ctx context.Context, dir *datadir.Dir, running bool) {
	var s stores
	var found sqlstore.Findings
	answer := true
	if c.settings.ServesSegments() {
		if s.database, found, answer = c.checkDatabase(ctx, dir); s.database != nil {
			defer func() { _ = s.database.Close() }() // it was only read
		}
	}
	if c.settings.UsesEtcd() {
		s.etcd = openEtcd(c.settings, c.serving, zap.NewNop())
		defer func() { _ = s.etcd.Close() }() // it was only read
		answer = c.checkEtcd(ctx, s.etcd.Registry(), dir) && answer
	}
	if !answer {
		return
	}
	c.checkCluster(ctx, dir, s)
	c.checkJoining(ctx, dir, s, len(found.Missing) == 0)
	if s.database != nil && len(found.Missing) == 0 {
		c.checkFences(ctx, dir, s, running)
	}
}

// checkDatabase returns the database, or nil where there is none to read.
func (c *checker) checkDatabase(ctx context.Context, dir *datadir.Dir) (store *sqlstore.Store, found sqlstore.Findings, serves bool) {
	if _, err := os.Stat(dir.DatabasePath()); !c.settings.UsesDatabase() && errors.Is(err, fs.ErrNotExist) {
		c.report("database", "embedded; the first start makes it", nil)
		return nil, found, true
	}
	store, err := lookAtDatabase(ctx, c.settings, c.serving, dir, zap.NewNop())
	if err != nil {
		c.report("database", "", err)
		return nil, found, false
	}
	health := store.Health()
	if len(health.Writable) > 1 {
		err = fmt.Errorf("more than one host is writable: %s; make all but one read-only", strings.Join(health.Writable, ", "))
	} else {
		found, err = store.Examine(ctx)
	}
	if c.report("database", strings.TrimSpace(health.Product+" "+health.Host), err); err != nil {
		return store, found, false
	}
	if len(found.Missing) > 0 {
		c.note("database", "the first start creates "+strings.Join(found.Missing, ", "))
	}
	for _, note := range found.Notes {
		c.note("database", note)
	}
	return store, found, true
}
