// Package sim runs Frond's real services on fake stores and clocks, and breaks
// those on request. The fakes pass the contract suites of the real stores.
//
// A cluster lives in a testing/synctest bubble, where waiting costs no time.
package sim

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/tag"
)

// Cluster is the stores, and the settings of the nodes that start from now on.
type Cluster struct {
	// Clock tells the true time, which a new node's clock starts from.
	Clock    *Clock
	Database *Database // nil for nodes without segment IDs
	Etcd     *Etcd     // nil for nodes without it
	Prefix   string
	// Standalone makes the database each node's own.
	Standalone bool
	// TagsOnly turns snowflake IDs off.
	TagsOnly bool

	Layout   snowflake.Layout
	Business map[string]int64
	Pool     snowflake.Pool
	Reserve  time.Duration
	Cover    time.Duration
	Headroom int64

	t     *testing.T
	dice  *Dice
	nodes int
}

// Test runs test in a bubble, on a cluster without nodes or tags whose clocks
// read noon on 1 March 2027, UTC.
func Test(t *testing.T, test func(*testing.T, *Cluster)) {
	t.Helper()
	TestSeed(t, 1, test)
}

// TestSeed is Test with the seed of the links' delays and losses.
func TestSeed(t *testing.T, seed uint64, test func(*testing.T, *Cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		// Time stops when the test returns, so sleepers must be gone before.
		t.Cleanup(func() { time.Sleep(time.Minute) })
		start := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
		layout, _ := snowflake.Named("leaf")
		test(t, &Cluster{
			Clock: NewClock(start), Database: NewDatabase(NewClock(start)), Etcd: NewEtcd(), Prefix: "/frond",
			Layout: layout, Pool: snowflake.Pool{Last: 1<<layout.WorkerBits - 1}, Cover: 15 * time.Minute, Headroom: 100,
			t: t, dice: NewDice(seed, 0),
		})
	})
}

// SetTime sets the true time and the database's clock.
func (c *Cluster) SetTime(now time.Time) {
	c.Clock.Set(now)
	c.Database.Clock.Set(now)
}

// AddTag adds a tag to the database.
func (c *Cluster) AddTag(name string, fields tag.Fields) tag.Tag {
	c.t.Helper()
	t, err := tag.New(name, fields)
	require.NoError(c.t, err)
	t, err = c.Database.Store().Add(c.t.Context(), t)
	require.NoError(c.t, err)
	return t
}

// NewNode returns a node with an empty directory, and does not start it.
func (c *Cluster) NewNode() *Node {
	c.nodes++
	core, logs := observer.New(zap.WarnLevel)
	return &Node{
		Name: fmt.Sprint("node-", c.nodes), Clock: NewClock(c.Clock.Now()), Disk: NewDisk(), Logs: logs,
		ToDatabase: newLink(c.dice, 3*time.Second), ToEtcd: newLink(c.dice, 700*time.Millisecond), ToDisk: newLink(c.dice, 0),
		cluster: c, log: zap.New(core),
	}
}

// StartNode starts a new node and waits until it has a worker slot.
func (c *Cluster) StartNode() *Node {
	c.t.Helper()
	n := c.NewNode()
	n.Start()
	n.AwaitSlot()
	return n
}
