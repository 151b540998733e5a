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
	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/status"
)

// node wires the stores and services together, and runs their background work.
type node struct {
	*status.Node
	settings *config.Config
	serving  config.Serving
	log      *zap.Logger

	metrics    *metrics.Metrics
	dir        *datadir.Dir
	etcd       *etcdstore.Store
	adminToken string

	// fatal receives what must stop a node that has started.
	fatal   chan error
	ctx     context.Context
	cancel  context.CancelFunc
	jobs    []func(context.Context)
	running sync.WaitGroup
	closers []func() error
}

func openNode(settings *config.Config, serving config.Serving, version string, log *zap.Logger) (*node, error) {
	n := &node{
		Node:     &status.Node{Name: settings.NodeName, Version: version, StartedAt: time.Now(), Layout: settings.Snowflake.Layout},
		settings: settings, serving: serving, log: log,
		metrics: metrics.New(), adminToken: settings.AdminToken, fatal: make(chan error, 1),
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.open(); err != nil {
		n.close()
		return nil, err
	}
	for _, job := range n.jobs {
		n.running.Go(func() { job(n.ctx) })
	}
	return n, nil
}

func (n *node) open() (err error) {
	if n.dir, err = datadir.At(n.settings.DataDir); err != nil {
		return err
	}
	if err := n.dir.Lock(); err != nil {
		return err
	}
	n.closers = append(n.closers, n.dir.Unlock)
	if _, err := n.dir.CheckStores(storesOf(n.settings)); err != nil {
		return err
	}
	if n.settings.UsesEtcd() {
		n.etcd = openEtcd(n.settings, n.serving, n.log)
		n.Etcd, n.closers = n.etcd.Err, append(n.closers, n.etcd.Close)
	}
	if n.settings.ServesSegments() {
		if err := n.openSegments(); err != nil {
			return err
		}
	}
	if n.adminToken == "" {
		if n.adminToken, err = n.dir.EnsureToken(); err != nil {
			return err
		}
	}
	if n.settings.ServesSnowflakes() {
		if err := n.openSnowflakes(); err != nil {
			return err
		}
	}
	return n.dir.RecordStores(storesOf(n.settings))
}

func (n *node) openSegments() error {
	local, err := n.dir.OpenMarks(false)
	if err != nil {
		return err
	}
	n.closers = append(n.closers, local.Close)
	var shared segment.SharedMarks
	if n.etcd != nil {
		shared = n.etcd.Marks()
	}
	fence, err := segment.NewFence(local, shared, n.log)
	if err != nil {
		return err
	}

	var store *sqlstore.Store
	if n.settings.UsesMySQL() {
		store, err = sqlstore.OpenMySQL(n.ctx, mysqlSettings(n.settings, n.serving, fence.InForce, n.log))
	} else {
		store, err = sqlstore.OpenSQLite(n.dir.DatabasePath(), time.Now)
	}
	if err != nil {
		return err
	}
	n.closers = append(n.closers, store.Close)

	allocator := segment.NewAllocator(store, fence, n.log, n.metrics.ObserveFetch)
	tags := catalog.New(n.ctx, catalog.Options{Store: store, Allocator: allocator, Cover: n.settings.Cover, Now: time.Now, Log: n.log})
	n.Segments = &status.Segments{Catalog: tags, Allocator: allocator, Fence: fence, Database: store.Health}
	n.jobs = append(n.jobs, store.Keep, tags.Keep, tags.Preload, func(ctx context.Context) {
		fence.Keep(ctx, func() string { return store.Health().Server })
	})
	return nil
}

func (n *node) openSnowflakes() error {
	home, err := n.dir.Home(n.Name)
	if err != nil {
		return err
	}
	options := snowflake.Options{
		Generator: snowflake.NewGenerator(n.Layout, n.settings.Snowflake.Business, time.Now),
		File:      n.dir.WorkerFile(), Pool: n.serving.Pool, Node: n.Name, Home: home,
		Reserve: n.settings.Snowflake.Reserve, Repaired: func() {}, Log: n.log,
	}
	if n.Segments != nil {
		options.Repaired = n.Segments.Fence.Republish
	}
	if n.etcd != nil {
		registry := n.etcd.Registry()
		options.Registry = registry
		// It starts before the first claim, which makes the others show their clocks.
		n.running.Go(func() { registry.Watch(n.ctx, time.Now) })
	}
	if n.Holder, err = snowflake.NewHolder(options); err != nil {
		return err
	}
	if err := n.Holder.Start(n.ctx); err != nil {
		return err
	}
	if n.etcd != nil && errors.Is(n.etcd.Err(), etcdstore.ErrCredentials) {
		return n.etcd.Err()
	}
	n.jobs = append(n.jobs, func(ctx context.Context) {
		if err := n.Holder.Keep(ctx); err != nil {
			n.fatal <- err
		} else if err := n.Holder.Release(context.WithoutCancel(ctx)); err != nil {
			n.log.Warn("the worker slot stays taken until its ceiling", zap.Error(err))
		}
	})
	return nil
}

// close ends the background work, then closes the stores.
func (n *node) close() {
	n.cancel()
	n.running.Wait()
	for _, closeOne := range slices.Backward(n.closers) {
		if err := closeOne(); err != nil && !errors.Is(err, context.Canceled) {
			n.log.Warn("a store did not close cleanly", zap.Error(err))
		}
	}
}

func storesOf(settings *config.Config) datadir.Stores {
	return datadir.Stores{MySQL: settings.UsesMySQL(), Etcd: settings.UsesEtcd()}
}

func openEtcd(settings *config.Config, serving config.Serving, log *zap.Logger) *etcdstore.Store {
	e := settings.Etcd
	return etcdstore.Open(etcdstore.Settings{Endpoints: e.Endpoints, Prefix: e.Prefix, User: e.User, Password: e.Password, TLS: serving.EtcdTLS, Log: log})
}

func mysqlSettings(settings *config.Config, serving config.Serving, fenced func() bool, log *zap.Logger) sqlstore.MySQL {
	return sqlstore.MySQL{DSN: settings.MySQL.DSN, Hosts: settings.MySQL.Hosts, TLS: serving.MySQLTLS, Fenced: fenced, Log: log}
}
