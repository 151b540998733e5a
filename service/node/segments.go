package node

import (
	"cmp"
	"time"

	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/status"
)

// Database is what a node needs of its database for segment IDs.
type Database interface {
	segment.Store
	catalog.Store
	Health() status.Database
}

// SegmentOptions are the settings and stores of segment IDs.
type SegmentOptions struct {
	Database Database
	// Connections is how many the database may be asked on at once.
	Connections int
	// Fence is set with etcd, and Local without.
	Fence       segment.Fence
	Local       segment.LocalMarks
	Inheritance segment.Inheritance
	Cover       time.Duration
	Headroom    int64
	MaxSkew     time.Duration
	// ObserveFetch hears how long each fetch took.
	ObserveFetch func(time.Duration, error)
}

func (n *Node) startSegments(o SegmentOptions) {
	log, databaseTime := n.options.Log, n.Clock.DatabaseTime
	if n.options.Stores.Database == nil {
		// An embedded database has no replica to fail over to, and no clock of its own.
		o.Headroom, databaseTime = 0, func(time.Time) time.Time { return n.Clock.Now() }
	}
	allocator := segment.NewAllocator(segment.Options{
		Store: o.Database, Member: n.member, Fence: o.Fence, Local: o.Local,
		Headroom: o.Headroom, Inheritance: o.Inheritance, Observe: o.ObserveFetch, Log: log,
	})
	n.Tags = catalog.New(n.ctx, catalog.Options{
		Store: o.Database, Allocator: allocator, Admit: n.admit, Skewed: n.datesSkewed, Cover: o.Cover,
		Refills: buffer.NewRefills(max(o.Connections/2, 1)),
		Now:     n.Clock.Now, DatabaseTime: databaseTime, Log: log,
	})
	n.run(allocator.Keep)
	n.run(n.Tags.Keep)
	n.run(n.Tags.Preload)
}

// datesSkewed says why the node may not begin to date tags, or returns nil.
// Without worker slots, the database's is the only other clock that it knows.
// Either may be the wrong one, and a date from the future cannot be taken back.
func (n *Node) datesSkewed() error {
	if n.Holder != nil || n.clockAgreed.Load() {
		return n.skewed()
	}
	if err := n.member.Status().Waiting; err != nil {
		return err
	}
	if skew := n.Clock.Skew(); skew.Abs() > n.options.Segments.MaxSkew {
		return snowflake.SkewRefusal(skew)
	}
	n.clockAgreed.Store(true)
	return nil
}

func (n *Node) segmentsReady() error {
	err := cmp.Or(n.options.Segments.Database.Health().Err, n.member.Status().Waiting)
	if err != nil && n.Tags.Stocked() {
		return nil
	}
	return err
}
