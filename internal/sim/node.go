package sim

import (
	"context"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

// Node is a machine: what outlasts the runs of its process.
type Node struct {
	// Run is the latest run.
	*Run
	// Name is also the node's home.
	Name                       string
	Clock                      *Clock
	Disk                       *Disk
	ToDatabase, ToEtcd, ToDisk *Link
	// Logs holds the warnings and errors of every run.
	Logs *observer.ObservedLogs

	cluster *Cluster
	log     *zap.Logger
}

// Run is one process, wired as the serve command wires it.
type Run struct {
	process
	Catalog   *catalog.Catalog
	Allocator *segment.Allocator
	Fence     *segment.Fence
	Generator *snowflake.Generator
	Holder    *snowflake.Holder

	// Context ends when the run is told to stop.
	Context context.Context
	// Listening is closed when the run would take requests, and Exited when it is over.
	Listening, Exited chan struct{}
	cancel            context.CancelFunc
}

// Start starts a run and waits until it would take requests.
func (n *Node) Start() {
	n.cluster.t.Helper()
	n.Launch()
	<-n.Listening
}

// Launch starts a run.
func (n *Node) Launch() {
	c := n.cluster
	c.t.Helper()
	r := &Run{Listening: make(chan struct{}), Exited: make(chan struct{})}
	r.Context, r.cancel = context.WithCancel(context.Background())
	disk, toEtcd := n.Disk.via(route{n.ToDisk, &r.process}), route{n.ToEtcd, &r.process}

	r.Generator = snowflake.NewGenerator(c.Layout, c.Business, n.Clock.Now)
	options := snowflake.Options{
		Generator: r.Generator, File: disk, Pool: c.Pool, Node: n.Name, Home: n.Name,
		Reserve: c.Reserve, Repaired: func() {}, Log: n.log,
	}
	var shared segment.SharedMarks
	if c.Etcd != nil {
		options.Registry, shared = &registry{route: toEtcd, etcd: c.Etcd}, c.Etcd.marksVia(toEtcd)
	}
	var jobs []func(context.Context)
	var err error
	if database := c.Database; database != nil {
		store := connection{route{n.ToDatabase, &r.process}, database}
		r.Fence, err = segment.NewFence(disk, shared, n.log)
		require.NoError(c.t, err)
		r.Allocator = segment.NewAllocator(store, r.Fence, n.log, func(time.Duration, error) {})
		r.Catalog = catalog.New(r.Context, catalog.Options{Store: store, Allocator: r.Allocator, Cover: c.Cover, Now: n.Clock.Now, Log: n.log})
		options.Repaired = r.Fence.Republish
		jobs = append(jobs, r.Catalog.Keep, r.Catalog.Preload, func(ctx context.Context) { r.Fence.Keep(ctx, database.Server) })
	}
	r.Holder, err = snowflake.NewHolder(options)
	require.NoError(c.t, err)

	n.Run = r
	c.t.Cleanup(r.Kill)
	go func() { assert.NoError(c.t, r.serve(jobs)) }()
}

func (r *Run) serve(jobs []func(context.Context)) error {
	defer close(r.Exited)
	// A stop that comes during the start waits for it.
	err := r.Holder.Start(context.WithoutCancel(r.Context))
	close(r.Listening)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, job := range jobs {
		running.Go(func() { job(r.Context) })
	}
	if err := r.Holder.Keep(r.Context); err != nil {
		return err
	}
	_ = r.Holder.Release(context.Background()) // after a failure the slot stays taken, which is safe
	return nil
}

// AwaitSlot waits until the run can issue snowflake IDs.
func (n *Node) AwaitSlot() {
	n.cluster.t.Helper()
	for began := time.Now(); !n.Holder.Status().Serving; time.Sleep(10 * time.Millisecond) {
		require.Less(n.cluster.t, time.Since(began), 5*time.Second, "%s has no slot: %v", n.Name, n.Holder.Status().Err)
	}
}

// Kill ends the run at once. Calls that it has sent may yet take effect.
func (r *Run) Kill() {
	r.kill()
	r.cancel()
}

// Interrupt begins a clean stop.
func (r *Run) Interrupt() { r.cancel() }

// Stop stops the run cleanly.
func (r *Run) Stop() {
	r.Interrupt()
	<-r.Exited
}
