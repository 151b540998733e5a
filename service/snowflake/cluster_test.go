package snowflake_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/snowflake"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// cluster checks every ID that its nodes issue: it is new, it is above the
// node's earlier ones, and it is under the node's synced mark.
type cluster struct {
	*sim.Cluster
	t      *testing.T
	issues []sim.Issue
	seen   map[int64]bool
	last   map[string]int64
}

func inCluster(t *testing.T, test func(*testing.T, *cluster)) {
	t.Helper()
	sim.Test(t, func(t *testing.T, inner *sim.Cluster) {
		inner.Database = nil
		c := &cluster{Cluster: inner, t: t, seen: map[int64]bool{}, last: map[string]int64{}}
		test(t, c)
		if c.Etcd != nil {
			require.NoError(t, c.CheckSpans(c.issues))
		}
	})
}

// withOneSlot makes each new owner follow the one before.
func (c *cluster) withOneSlot() { c.Pool = snowflake.Pool{First: 7, Last: 7} }

func (c *cluster) try(n *sim.Node, count int) ([]int64, error) {
	c.t.Helper()
	ids, err := n.Snowflakes("", count)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if c.seen[id] || id <= c.last[n.Name] {
			c.t.Fatalf("%s issued %+v (a repeat: %t) after %+v", n.Name, c.Layout.Decode(id), c.seen[id], c.Layout.Decode(c.last[n.Name]))
		}
		c.seen[id], c.last[n.Name] = true, id
		c.issues = append(c.issues, sim.Issue{Node: n.Name, ID: id})
	}
	require.LessOrEqual(c.t, c.Layout.Decode(slices.Max(ids)).TimeMs, n.Disk.Record().MarkMs, "an ID above the synced mark")
	return ids, nil
}

// issue returns the last of count IDs, taken apart.
func (c *cluster) issue(n *sim.Node, count int) snowflake.Parts {
	c.t.Helper()
	ids, err := c.try(n, count)
	require.NoError(c.t, err)
	return c.Layout.Decode(ids[count-1])
}

// refusal returns what a caller of n is told, which must be a refusal with code.
func (c *cluster) refusal(n *sim.Node, code problem.Code) string {
	c.t.Helper()
	_, err := c.try(n, 1)
	require.ErrorIs(c.t, err, code)
	return problem.Detail(err)
}

// slotOf returns etcd's record of the slot in n's worker file.
func (c *cluster) slotOf(n *sim.Node) snowflake.Entry {
	c.t.Helper()
	entry, err := c.Etcd.Registry().Read(c.t.Context(), n.Disk.Record().Slot)
	require.NoError(c.t, err)
	return entry
}

// startAt starts a new node whose clock is ahead of the true time by skew.
func (c *cluster) startAt(skew time.Duration) *sim.Node {
	n := c.NewNode()
	n.Clock.Jump(skew)
	n.Start()
	return n
}

// restartAt starts n again with its clock moved, which it cannot take for a leap.
func restartAt(n *sim.Node, step time.Duration) {
	n.Kill()
	n.Clock.Jump(step)
	n.Start()
}

// leap moves the clock of a node that is alone, and waits until it is believed.
func leap(n *sim.Node, step time.Duration) {
	n.Clock.Jump(step)
	time.Sleep(clock.Patience + 2*time.Second)
}
