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
	// headroom is what the default setting comes to.
	headroom = 100 * rangeSize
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
		c := &cluster{Cluster: inner, t: t}
		c.use("order", tag.Fields{})
		test(t, c)
	})
}

func withoutEtcd(t *testing.T, test func(*testing.T, *cluster)) {
	t.Helper()
	inCluster(t, func(t *testing.T, c *cluster) {
		c.Etcd = nil
		test(t, c)
	})
}

// use adds a tag, and takes from that from now on.
func (c *cluster) use(name string, fields tag.Fields) {
	fields.Step = new(int64(rangeSize))
	c.tag, c.counter, c.granted = c.AddTag(name, fields), segment.Counter{Tag: name}, nil
	if c.tag.Dated() {
		c.counter.Period = 20270301
	}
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

// takeSoon is take for a node that may be refused for some seconds.
func (c *cluster) takeSoon(n *sim.Node) buffer.Range {
	c.t.Helper()
	granted, err := c.try(n)
	for began := time.Now(); err != nil && time.Since(began) < verdictTime; granted, err = c.try(n) {
		time.Sleep(10 * time.Millisecond)
	}
	require.NoError(c.t, err)
	return granted
}

// drain takes ranges until n is refused, and returns how many IDs that gave.
func (c *cluster) drain(n *sim.Node) (taken int64, refusal error) {
	for range 1000 {
		granted, err := c.try(n)
		if taken += granted.Len(); err != nil {
			return taken, err
		}
	}
	return taken, nil
}

func cutFromEtcd(n *sim.Node) {
	n.ToEtcd.Cut()
	time.Sleep(verdictTime)
}
