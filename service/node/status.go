package node

import (
	"cmp"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/status"
)

// patience is how long a starting node waits for both kinds of ID before it
// calls itself ready with one.
const patience = 5 * time.Second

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
	if err := cmp.Or(n.admit(), n.skewed()); err != nil {
		count(err)
	} else {
		if n.Holder != nil {
			count(n.snowflakesReady())
		}
		if n.Tags != nil {
			count(n.segmentsReady())
		}
	}
	if able == 0 || unable > 0 && !n.wasReady.Load() && time.Since(n.StartedAt) < patience {
		return problem.New(problem.Unavailable, "not ready: %s", problem.Detail(reason))
	}
	n.wasReady.Store(true)
	return nil
}

// Status returns what the node knows of itself, without asking any store.
func (n *Node) Status() status.Report {
	stores := n.options.Stores
	report := status.Report{Standalone: stores.Database == nil && stores.Etcd == nil, NotReady: n.Ready(), Cluster: n.member.Status()}
	if etcd := n.options.Etcd; etcd != nil {
		report.Etcd = &status.Etcd{Err: etcd.Err(), Capacity: etcd.Capacity()}
	}
	if s := n.options.Segments; s != nil {
		report.Segments = &status.Segments{
			Database: s.Database.Health(), Tags: n.Tags.Usages(), Cover: n.Tags.Cover,
			Rewinds: n.Tags.Allocator.Rewinds(), EtcdBehind: n.Tags.Allocator.EtcdBehind(),
		}
	}
	if n.Holder != nil {
		report.Worker = new(n.Holder.Status())
	}
	return report
}
