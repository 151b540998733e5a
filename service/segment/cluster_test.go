package segment_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

const (
	rangeSize = 100
	// verdictTime is long enough for a node to find that etcd is gone, or back.
	verdictTime = 5 * time.Second
)

// cluster takes ranges of one tag straight from the nodes' allocators, and
// fails at the first that overlaps another.
type cluster struct {
	*sim.Cluster
	t       *testing.T
	tag     tag.Tag
	counter segment.Counter
	granted []buffer.Range
}

func inCluster(t *testing.T, test func(*testing.T, *cluster)) {
	t.Helper()
	sim.Test(t, func(t *testing.T, inner *sim.Cluster) {
		test(t, &cluster{Cluster: inner, t: t, tag: inner.AddTag("order", tag.Fields{}), counter: segment.Counter{Tag: "order"}})
	})
}

func (c *cluster) order() segment.Order {
	return segment.Order{Tag: c.tag, Period: c.counter.Period, Size: func(_ tag.Tag, room int64) int64 { return min(room, rangeSize) }}
}

func (c *cluster) try(n *sim.Node) (buffer.Range, error) {
	c.t.Helper()
	grant, err := n.Allocator.Take(c.t.Context(), c.order())
	if err != nil {
		return buffer.Range{}, err
	}
	for _, earlier := range c.granted {
		if max(earlier.Start, grant.Start) < min(earlier.End, grant.End) {
			c.t.Errorf("%s was granted %v, which overlaps %v", n.Name, grant.Range, earlier)
		}
	}
	c.granted = append(c.granted, grant.Range)
	return grant.Range, nil
}

func (c *cluster) take(n *sim.Node) buffer.Range {
	c.t.Helper()
	granted, err := c.try(n)
	require.NoError(c.t, err)
	return granted
}

func cutFromEtcd(n *sim.Node) {
	n.ToEtcd.Cut()
	time.Sleep(verdictTime)
}
