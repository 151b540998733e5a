// Package status gathers what a node knows of itself, for its readiness probe,
// its status route and its metrics.
package status

import (
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

// patience is how long a starting node waits for both kinds of ID before it
// calls itself ready with one.
const patience = 5 * time.Second

// Database is what a node knows of its database.
type Database struct {
	// Kind is "mysql" or "sqlite".
	Kind string
	// Host is the address in use, and Server the identity behind it. Both are
	// "" while Err is set.
	Host, Server string
	Writable     []string
	Err          error
}

// Segments is the parts that issue segment IDs.
type Segments struct {
	Catalog   *catalog.Catalog
	Allocator *segment.Allocator
	Fence     *segment.Fence
	Database  func() Database
}

// Node is a running node's parts.
type Node struct {
	Name, Version string
	StartedAt     time.Time
	Layout        snowflake.Layout
	// Segments and Holder are nil where their kind of ID is off.
	Segments *Segments
	Holder   *snowflake.Holder
	// Etcd returns why the latest call to etcd failed. It is nil without etcd.
	Etcd func() error

	wasReady, draining atomic.Bool
}

// Drain makes the node not ready for good.
func (n *Node) Drain() { n.draining.Store(true) }

// Draining reports whether the node is stopping.
func (n *Node) Draining() bool { return n.draining.Load() }

// Ready says why the node should get no traffic, or returns nil. Once ready, it
// stays so while it can issue either kind of ID: a store's outage must not take
// every node out of its load balancer.
func (n *Node) Ready() error {
	if n.Draining() {
		return problem.New(problem.Unavailable, "this node is stopping")
	}
	var able, unable int
	var reason error
	count := func(err error) {
		if err == nil {
			able++
		} else {
			unable, reason = unable+1, err
		}
	}
	if n.Holder != nil {
		count(n.snowflakesReady())
	}
	if n.Segments != nil {
		count(n.Segments.ready())
	}
	if able == 0 || unable > 0 && !n.wasReady.Load() && time.Since(n.StartedAt) < patience {
		return problem.New(problem.Unavailable, "not ready: %s", problem.Detail(reason))
	}
	n.wasReady.Store(true)
	return nil
}

func (n *Node) snowflakesReady() error {
	switch worker := n.Holder.Status(); {
	case worker.Serving:
		return nil
	case worker.Err != nil:
		return worker.Err
	}
	return problem.New(problem.Unavailable, "this node has no worker slot for the present time")
}

func (s *Segments) ready() error {
	database := s.Database()
	err := database.Err
	if err == nil {
		err = s.Fence.Admit(database.Server)
	}
	if err != nil && s.Catalog.Stocked() {
		return nil
	}
	return err
}
