package cli

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/metrics"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/node"
)

// openedNode is a node and the stores that were opened for it.
type openedNode struct {
	*node.Node
	// admin is nil where segment IDs are off.
	admin    *admin.Admin
	settings *config.Config
	serving  config.Serving
	log      *zap.Logger

	metrics    *metrics.Metrics
	dir        *datadir.Dir
	adminToken string

	closers []func() error
}

// stores is the stores in use. One that is not is nil.
type stores struct {
	database *sqlstore.Store
	etcd     *etcdstore.Store
}

// ofCluster returns those of the stores that nodes share, with the data directory.
func (s stores) ofCluster(settings *config.Config, dir *datadir.Dir) cluster.Stores {
	shared := cluster.Stores{Directory: dir}
	if settings.UsesDatabase() {
		shared.Database = s.database
	}
	if s.etcd != nil {
		shared.Etcd, shared.EtcdPrefix = s.etcd, settings.Etcd.Prefix
	}
	return shared
}

func openNode(settings *config.Config, serving config.Serving, version string, log *zap.Logger) (*openedNode, error) {
	n := &openedNode{settings: settings, serving: serving, log: log, metrics: metrics.New(), adminToken: settings.AdminToken}
	if err := n.open(version); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *openedNode) open(version string) (err error) {
	if n.dir, err = datadir.At(n.settings.DataDir); err != nil {
		return err
	}
	if err := n.dir.Lock(); err != nil {
		return err
	}
	n.closers = append(n.closers, n.dir.Unlock)
	if n.adminToken == "" {
		if n.adminToken, err = n.dir.EnsureToken(); err != nil {
			return err
		}
	}

	options := node.Options{Name: n.settings.NodeName, Version: version, Layout: n.settings.Snowflake.Layout, Wall: time.Now, Log: n.log}
	var s stores
	if n.settings.UsesEtcd() {
		s.etcd = openEtcd(n.settings, n.serving, n.log)
		options.Etcd, n.closers = s.etcd, append(n.closers, s.etcd.Close)
	}
	if n.settings.ServesSegments() {
		if s.database, err = openDatabase(context.Background(), n.settings, n.serving, n.dir, n.log); err != nil {
			return err
		}
		n.closers = append(n.closers, s.database.Close)
		n.keep(s.database.Keep)
		if options.Segments, err = n.segmentOptions(s); err != nil {
			return err
		}
	}
	if n.settings.ServesSnowflakes() {
		if options.Snowflakes, err = n.snowflakeOptions(s); err != nil {
			return err
		}
	}
	options.Stores = s.ofCluster(n.settings, n.dir)
	if n.Node, err = node.Start(options); err != nil {
		return err
	}
	if s.etcd != nil && errors.Is(s.etcd.Err(), etcdstore.ErrCredentials) {
		return s.etcd.Err()
	}
	if s.database != nil {
		n.admin = admin.New(s.database, n.Tags)
	}
	return nil
}

func (n *openedNode) segmentOptions(s stores) (*node.SegmentOptions, error) {
	inheritance, err := n.dir.Inheritance(n.settings.UsesDatabase(), s.etcd != nil)
	if err != nil {
		return nil, err
	}
	options := &node.SegmentOptions{
		Database: s.database, Connections: int(n.settings.Connections), Inheritance: inheritance,
		Cover: n.settings.Cover, Headroom: n.settings.Headroom, MaxSkew: n.settings.Snowflake.MaxSkew, ObserveFetch: n.metrics.ObserveFetch,
	}
	if s.etcd != nil {
		options.Fence = s.etcd.Fence()
		return options, nil
	}
	local, err := n.dir.OpenMarks(false)
	if err == nil {
		options.Local, n.closers = local, append(n.closers, local.Close)
	}
	return options, err
}

// keep runs a store's background work until that store is about to be closed.
func (n *openedNode) keep(job func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { job(ctx) })
	n.closers = append(n.closers, func() error {
		cancel()
		running.Wait()
		return nil
	})
}

// close stops the node, then closes the stores.
func (n *openedNode) close() {
	if n.Node != nil {
		n.Stop()
	}
	for _, closeOne := range slices.Backward(n.closers) {
		if err := closeOne(); err != nil && !errors.Is(err, context.Canceled) {
			n.log.Warn("a store did not close cleanly", zap.Error(err))
		}
	}
}
