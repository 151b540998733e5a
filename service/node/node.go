// Package node wires the services of one node together and runs their
// background work. The serve command and the simulation both start nodes here.
package node

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/status"
)

// Options are a node's settings and stores.
type Options struct {
	Name, Version string
	Layout        snowflake.Layout
	// Segments and Snowflakes are nil where their kind of ID is off.
	Segments   *SegmentOptions
	Snowflakes *SnowflakeOptions
	// Stores is the stores that make up the cluster.
	Stores cluster.Stores
	// Etcd is nil without etcd.
	Etcd Etcd
	// Wall reads the machine's wall clock.
	Wall func() time.Time
	Log  *zap.Logger
}

// Etcd is the connection to etcd.
type Etcd interface {
	// Err returns why the latest call failed, if it did.
	Err() error
	// Capacity returns how full it is, or nil if that is not known.
	Capacity() *status.Capacity
}

// Node is a running node.
type Node struct {
	Name, Version string
	StartedAt     time.Time
	Layout        snowflake.Layout
	Clock         *clock.Clock
	// Tags issues segment IDs, and Holder's generator snowflake IDs. Each is nil
	// where its kind of ID is off.
	Tags   *catalog.Catalog
	Holder *snowflake.Holder
	// Fatal receives what must stop a node that has started.
	Fatal chan error

	options Options
	member  *cluster.Member

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	wasReady, draining, clockAgreed atomic.Bool
}

// Start returns a node that takes requests. It fails for what only an operator
// can mend, and not because a store does not answer.
func Start(options Options) (*Node, error) {
	n := &Node{
		Name: options.Name, Version: options.Version, StartedAt: time.Now(), Layout: options.Layout,
		Clock: clock.New(options.Wall), Fatal: make(chan error, 1), options: options,
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	var err error
	n.member, err = cluster.Join(n.ctx, options.Stores, n.Name, n.Version, n.Clock.ObserveDatabase, options.Log)
	if err == nil {
		n.run(n.member.Keep)
	}
	if options.Snowflakes != nil && err == nil {
		err = n.startSnowflakes(*options.Snowflakes)
	}
	if err != nil {
		n.Stop()
		return nil, err
	}
	if options.Segments != nil {
		n.startSegments(*options.Segments)
	}
	return n, nil
}

// run runs a job until the node stops.
func (n *Node) run(job func(context.Context)) { n.running.Go(func() { job(n.ctx) }) }

// admit says why the node may issue nothing from its stores, or returns nil.
func (n *Node) admit() error { return n.member.Admit() }

// Stop ends the background work, and waits for it.
func (n *Node) Stop() {
	n.cancel()
	n.running.Wait()
}
