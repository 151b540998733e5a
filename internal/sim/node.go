package sim

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/cluster"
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
	keptOn  atomic.Pointer[Server]
	log     *zap.Logger
}

// Run is one process, started as the serve command starts it.
type Run struct {
	process
	// Started is nil until Listening is closed, and after that if Err is set.
	Started   *node.Node
	Err       error
	Catalog   *catalog.Catalog
	Allocator *segment.Allocator
	Generator *snowflake.Generator
	Holder    *snowflake.Holder

	// Context ends when the run is told to stop.
	Context context.Context
	// Listening is closed when the run would take requests, and Exited when it is over.
	Listening, Exited chan struct{}
	cancel            context.CancelFunc
}

// KeepOn makes the node reach a former primary, or the primary again for nil.
func (n *Node) KeepOn(server *Server) { n.keptOn.Store(server) }

// Start starts a run and waits until it would take requests, which it must
// unless it was killed meanwhile.
func (n *Node) Start() {
	n.cluster.t.Helper()
	if err := n.TryStart(); !n.Killed() {
		require.NoError(n.cluster.t, err)
	}
}

// TryStart is Start for a run that may refuse to.
func (n *Node) TryStart() error {
	n.Launch()
	<-n.Listening
	return n.Err
}

// Launch starts a run on the cluster's present settings.
func (n *Node) Launch() {
	r := &Run{Listening: make(chan struct{}), Exited: make(chan struct{})}
	r.Context, r.cancel = context.WithCancel(context.Background())
	options := n.options(&r.process)
	n.Run = r
	n.cluster.t.Cleanup(r.Kill)
	go func() {
		defer close(r.Exited)
		if r.Started, r.Err = node.Start(options); r.Err != nil {
			r.cancel()
			close(r.Listening)
			return
		}
		defer r.Started.Stop()
		if r.Holder = r.Started.Holder; r.Holder != nil {
			r.Generator = r.Holder.Generator
		}
		if r.Catalog = r.Started.Tags; r.Catalog != nil {
			r.Allocator = r.Catalog.Allocator
		}
		close(r.Listening)
		<-r.Context.Done()
	}()
}

// Bind runs `frond cluster bind` on this machine, with the cluster's present settings.
func (n *Node) Bind() error {
	ctx := n.cluster.t.Context()
	survey, err := cluster.Look(ctx, n.options(&process{}).Stores)
	if err != nil {
		return err
	}
	binding, err := survey.Binding(nil)
	if err != nil {
		return err
	}
	return binding.Apply(ctx)
}

func (n *Node) options(p *process) node.Options {
	c, disk := n.cluster, diskClient{route{n.ToDisk, p}, n.Disk}
	segments := &node.SegmentOptions{Connections: 8, Cover: c.Cover, Headroom: c.Headroom, MaxSkew: MaxSkew, Local: disk, ObserveFetch: func(time.Duration, error) {}}
	snowflakes := &node.SnowflakeOptions{Business: c.Business, Pool: c.Pool, Reserve: c.Reserve, MaxSkew: MaxSkew, File: disk, Home: n.Name}
	options := node.Options{Name: n.Name, Layout: c.Layout, Stores: cluster.Stores{Directory: disk}, Snowflakes: snowflakes, Wall: n.Clock.Now, Log: n.log}
	if c.Database != nil {
		database := Connection{route{n.ToDatabase, p}, c.Database, n.keptOn.Load}
		if options.Segments, segments.Database = segments, database; !c.Standalone {
			options.Stores.Database, snowflakes.Registry = database, &databaseRegistry{connection: database}
		}
	}
	if c.Etcd != nil {
		client := EtcdClient{route{n.ToEtcd, p}, c.Etcd}
		options.Stores.Etcd, options.Stores.EtcdPrefix = client, c.Prefix
		segments.Fence, segments.Local, snowflakes.Registry = client, nil, c.Etcd.Slots.via(client.route)
	}
	if c.TagsOnly {
		options.Snowflakes = nil
	}
	return options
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
