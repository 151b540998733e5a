// Package status is what a node knows of itself at one moment, for its status
// route and its metrics.
package status

import (
	"time"

	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

// Report is a node's state. A part that the node does not have is nil.
type Report struct {
	// NotReady says why the node should get no traffic.
	NotReady error
	// Standalone is set for a node with neither a shared database nor etcd.
	Standalone bool
	Cluster    cluster.Status
	Etcd       *Etcd
	Segments   *Segments
	Worker     *snowflake.Status
}

// Etcd is what a node knows of etcd.
type Etcd struct {
	// Err is why the latest call failed, if it did.
	Err      error
	Capacity *Capacity
}

// Database is what a node knows of its database.
type Database struct {
	// Product is "mysql", "postgres" or "sqlite".
	Product string
	// Host is the address in use, and Server the identity behind it. Both are
	// "" while Err is set.
	Host, Server string
	Writable     []string
	Err          error
}

// Segments is the state of segment IDs.
type Segments struct {
	Database Database
	Tags     []catalog.Usage
	Cover    time.Duration
	Rewinds  int64
	// EtcdBehind reports whether etcd may lack some of the node's marks.
	EtcdBehind bool
}
