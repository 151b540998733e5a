package sim

import (
	"context"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/node"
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
	Admin     *admin.Admin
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
	r := &Run{Listening: make(chan struct{}), Exited: make(chan struct{})}
	r.Context, r.cancel = context.WithCancel(context.Background())
	disk, toEtcd := n.Disk.via(route{n.ToDisk, &r.process}), route{n.ToEtcd, &r.process}

	options := node.Options{Name: n.Name, Layout: c.Layout, Wall: n.Clock.Now, Log: n.log, Snowflakes: n.snowflakeOptions(disk, toEtcd)}
	store := connection{route{n.ToDatabase, &r.process}, c.Database}
	if c.Database != nil {
		options.Segments = &node.SegmentOptions{Database: store, Local: disk, Cover: c.Cover, ObserveFetch: func(time.Duration, error) {}}
		if c.Etcd != nil {
			options.Segments.Shared = c.Etcd.marksVia(toEtcd)
		}
	}
	n.Run = r
	c.t.Cleanup(r.Kill)
	go func() {
		defer close(r.Exited)
		started, err := node.Start(options)
		if assert.NoError(c.t, err) {
			defer started.Stop()
			r.Catalog, r.Holder, r.Generator = started.Tags, started.Holder, started.Holder.Generator
			if started.Tags != nil {
				r.Allocator, r.Fence = started.Segments()
				r.Admin = admin.New(store, started.Tags)
			}
		}
		close(r.Listening)
		<-r.Context.Done()
	}()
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
