// Package registrytest is the contract of snowflake.Registry, which etcd, each
// database and the simulation's fake must keep.
package registrytest

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/snowflake"
)

// Store is an empty store of slots.
type Store struct {
	// Open returns the registry of one more node.
	Open func() snowflake.Registry
	// GoBack makes the store forget the nodes' presence, or otherwise show that
	// it may have lost writes.
	GoBack func()
}

// Run checks the contract, with a new store for each promise.
func Run(t *testing.T, empty func(*testing.T) Store) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, Store){
		"the first layout stays pinned":                firstLayoutStays,
		"a swap replaces only the record that it read": swapIsConditional,
		"one of many claims wins":                      oneClaimWins,
		"a live slot cannot be claimed":                liveSlotIsKept,
		"a claim needs a presence that was kept":       claimNeedsPresence,
		"peers are heard after an arrival":             peersAreHeard,
	} {
		t.Run(name, func(t *testing.T) { test(t, empty(t)) })
	}
}

// Layout is the layout that the contract pins.
func Layout() snowflake.Layout {
	return snowflake.Layout{EpochMs: 1000, TimeBits: 41, DatacenterBits: 2, WorkerBits: 5, BusinessBits: 3, SequenceBits: 12}
}

func slot(token string) snowflake.Slot {
	return snowflake.Slot{Token: token, Node: "nœud 'a'", FloorMs: 5, CeilingMs: 9, Generation: 1 << 41}
}

// node is one user of a store.
type node struct {
	snowflake.Registry
	t        *testing.T
	presence snowflake.Presence
	skew     time.Duration
}

func join(t *testing.T, s Store, token string) *node {
	n := &node{Registry: s.Open(), t: t, presence: snowflake.Presence{Token: token, Node: token, Slot: snowflake.NoSlot, Arriving: true}}
	_, err := n.Pin(t.Context(), Layout())
	require.NoError(t, err)
	require.False(t, n.announce().Kept)
	return n
}

func (n *node) announce() snowflake.Attendance {
	n.presence.Clock = clock.Reading{Wall: time.Now().Add(n.skew), At: time.Now()}
	attendance, err := n.Announce(n.t.Context(), n.presence)
	require.NoError(n.t, err)
	n.presence.Arriving = false
	return attendance
}

func (n *node) read(number int64) snowflake.Entry {
	entry, err := n.Read(n.t.Context(), number)
	require.NoError(n.t, err)
	return entry
}

func (n *node) claim(read snowflake.Entry) bool {
	claimed, err := n.Claim(n.t.Context(), read, slot(n.presence.Token))
	assert.NoError(n.t, err)
	return claimed
}

func firstLayoutStays(t *testing.T, s Store) {
	_, found, err := s.Open().Layout(t.Context())
	require.NoError(t, err)
	assert.False(t, found)

	n := join(t, s, "a")
	stored, err := n.Pin(t.Context(), snowflake.Layout{TimeBits: 40})
	assert.Equal(t, Layout(), stored, err)
	stored, found, err = n.Layout(t.Context())
	assert.True(t, found, err)
	assert.Equal(t, Layout(), stored)
}

func swapIsConditional(t *testing.T, s Store) {
	n := join(t, s, "a")
	swap := func(read snowflake.Entry, next snowflake.Slot) bool {
		swapped, err := n.Swap(t.Context(), read, next)
		require.NoError(t, err)
		return swapped
	}
	require.True(t, swap(n.read(10), slot("neighbour")))
	raised := slot("second")
	raised.CeilingMs++
	for _, next := range []snowflake.Slot{slot("first"), slot("second"), raised, {Token: "zeroes"}} {
		read := n.read(0)
		assert.True(t, swap(read, next))
		assert.False(t, swap(read, slot("stale")))
		assert.Equal(t, next, n.read(0).Slot)
	}
	listed, err := n.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []snowflake.Entry{n.read(0), n.read(10)}, listed)
	assert.Equal(t, slot("neighbour"), listed[1].Slot)
}

func oneClaimWins(t *testing.T, s Store) {
	var nodes []*node
	for i := range 6 {
		nodes = append(nodes, join(t, s, fmt.Sprint("node", i)))
	}
	for _, contenders := range [][]*node{nodes[:3], nodes[3:]} { // for no record, then for one
		var wins atomic.Int64
		var claims sync.WaitGroup
		read := nodes[0].read(1)
		for _, n := range contenders {
			claims.Go(func() {
				if n.claim(read) {
					wins.Add(1)
				}
			})
		}
		claims.Wait()
		assert.EqualValues(t, 1, wins.Load())
	}
}

func liveSlotIsKept(t *testing.T, s Store) {
	holder, other := join(t, s, "a"), join(t, s, "b")
	require.True(t, holder.claim(holder.read(1)))
	read := other.read(1)
	assert.False(t, read.Live)

	holder.presence.Slot = 1
	assert.True(t, holder.announce().Kept)
	assert.True(t, other.read(1).Live)
	assert.False(t, other.claim(read))

	require.NoError(t, holder.Withdraw(t.Context()))
	assert.True(t, other.claim(read))
}

func claimNeedsPresence(t *testing.T, s Store) {
	_, err := s.Open().Claim(t.Context(), snowflake.Entry{Number: 1}, slot("unannounced"))
	assert.ErrorIs(t, err, snowflake.ErrSettling)

	n := join(t, s, "a")
	read := n.read(1)
	s.GoBack()
	_, err = n.Claim(t.Context(), read, slot("late"))
	assert.ErrorIs(t, err, snowflake.ErrSettling)
	assert.Empty(t, n.read(1).Token)
	assert.False(t, n.announce().Kept)
	assert.True(t, n.announce().Kept)
}

func peersAreHeard(t *testing.T, s Store) {
	holder := join(t, s, "a")
	holder.presence.Slot, holder.presence.Steady, holder.skew = 1, true, time.Hour
	holder.announce()
	joiner := join(t, s, "b")
	hear := func(holds func(snowflake.Peer) bool) (peer snowflake.Peer) {
		for began := time.Now(); !holds(peer); time.Sleep(20 * time.Millisecond) {
			require.Less(t, time.Since(began), 20*time.Second, "%+v", peer)
			holder.announce()
			peers := joiner.announce().Peers
			require.Len(t, peers, 1)
			peer = peers[0]
		}
		return peer
	}
	peers := joiner.announce().Peers
	require.Len(t, peers, 1)
	assert.False(t, peers[0].Heard, "a record from before the arrival may be a restored one")

	peer := hear(func(p snowflake.Peer) bool { return p.Heard })
	assert.True(t, peer.Steady)
	assert.EqualValues(t, 1, peer.Slot)
	assert.WithinDuration(t, peer.Clock.At.Add(time.Hour).Round(0), peer.Clock.Wall, 5*time.Second)
	peers = holder.announce().Peers
	require.Len(t, peers, 1)
	assert.EqualValues(t, snowflake.NoSlot, peers[0].Slot, "waiting nodes are seen too")

	holder.skew = -time.Hour
	hear(func(p snowflake.Peer) bool { return p.Heard && time.Since(p.Clock.Wall) > time.Minute })
}
