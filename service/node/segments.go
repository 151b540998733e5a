package node

import (
	"context"
	"time"

	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/status"
)

// Database is what a node needs of its database.
type Database interface {
	segment.Store
	catalog.Store
	Health() status.Database
}

// SegmentOptions are the settings and stores of segment IDs.
type SegmentOptions struct {
	Database Database
	Local    segment.LocalMarks
	Shared   segment.SharedMarks
	Cover    time.Duration
	// ObserveFetch hears how long each fetch took.
	ObserveFetch func(time.Duration, error)
}

type segments struct {
	database  Database
	Allocator *segment.Allocator
	Fence     *segment.Fence
}

// Segments returns the parts behind Tags.
func (n *Node) Segments() (*segment.Allocator, *segment.Fence) {
	return n.segments.Allocator, n.segments.Fence
}

func (n *Node) startSegments(o SegmentOptions) error {
	log := n.options.Log
	fence, err := segment.NewFence(o.Local, o.Shared, log)
	if err != nil {
		return err
	}
	n.segments = &segments{o.Database, segment.NewAllocator(o.Database, fence, log, o.ObserveFetch), fence}
	n.Tags = catalog.New(n.ctx, catalog.Options{Store: o.Database, Allocator: n.segments.Allocator, Cover: o.Cover, Now: n.Clock.Now, Log: log})
	n.run(n.Tags.Keep)
	n.run(n.Tags.Preload)
	n.run(func(ctx context.Context) { fence.Keep(ctx, func() string { return o.Database.Health().Server }) })
	return nil
}

func (n *Node) segmentsReady() error {
	database := n.segments.database.Health()
	err := database.Err
	if err == nil {
		err = n.segments.Fence.Admit(database.Server)
	}
	if err != nil && n.Tags.Stocked() {
		return nil
	}
	return err
}
