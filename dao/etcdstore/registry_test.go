package etcdstore_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

func layout() snowflake.Layout {
	return snowflake.Layout{EpochMs: 1000, TimeBits: 41, DatacenterBits: 2, WorkerBits: 5, BusinessBits: 3, SequenceBits: 12}
}

func slot(token string) snowflake.Slot {
	return snowflake.Slot{Token: token, Node: "a", FloorMs: 5, CeilingMs: 9}
}

func onEachRegistry(t *testing.T, test func(*testing.T, snowflake.Registry)) {
	store, _ := open(t)
	for name, registry := range map[string]snowflake.Registry{"etcd": store.Registry(), "fake": sim.NewEtcd().Registry()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := registry.Pin(t.Context(), layout())
			require.NoError(t, err)
			test(t, registry)
		})
	}
}

func read(t *testing.T, r snowflake.Registry) snowflake.Seen {
	seen, err := r.Read(t.Context(), 1)
	require.NoError(t, err)
	return seen
}

func TestFirstLayoutStaysPinned(t *testing.T) {
	onEachRegistry(t, func(t *testing.T, r snowflake.Registry) {
		stored, err := r.Pin(t.Context(), snowflake.Layout{TimeBits: 40})
		require.NoError(t, err)
		assert.Equal(t, layout(), stored)
	})
}

func TestSwapReplacesOnlyTheRecordThatWasSeen(t *testing.T) {
	onEachRegistry(t, func(t *testing.T, r snowflake.Registry) {
		swap := func(seen snowflake.Seen, token string) bool {
			swapped, err := r.Swap(t.Context(), seen, slot(token))
			require.NoError(t, err)
			return swapped
		}
		require.True(t, swap(snowflake.Seen{Number: 10}, "neighbour"))
		for _, token := range []string{"first", "second"} {
			seen := read(t, r)
			assert.True(t, swap(seen, token))
			assert.False(t, swap(seen, "stale"))
			assert.Equal(t, slot(token), read(t, r).Slot)
		}
		listed, err := r.List(t.Context())
		require.NoError(t, err)
		require.Len(t, listed, 2)
		assert.Equal(t, read(t, r), listed[0])
	})
}

func TestClaimWaitsOutTheSettlingTimeAndALease(t *testing.T) {
	onEachRegistry(t, func(t *testing.T, r snowflake.Registry) {
		began := time.Now()
		claimed, err := r.Claim(t.Context(), read(t, r), slot("first"))
		for errors.Is(err, snowflake.ErrSettling) && time.Since(began) < 20*time.Second {
			time.Sleep(50 * time.Millisecond)
			claimed, err = r.Claim(t.Context(), read(t, r), slot("first"))
		}
		require.True(t, claimed, err)
		assert.Greater(t, time.Since(began), 2*time.Second)

		seen := read(t, r)
		require.NoError(t, r.Announce(t.Context(), seen, "a", 0))
		assert.True(t, read(t, r).Live)
		claimed, err = r.Claim(t.Context(), seen, slot("second"))
		require.NoError(t, err)
		assert.False(t, claimed)

		require.NoError(t, r.Withdraw(t.Context()))
		claimed, err = r.Claim(t.Context(), seen, slot("second"))
		assert.True(t, claimed, err)
	})
}

func TestClaimDoesNotLandInAnEtcdWipedSinceThePin(t *testing.T) {
	store, prefix := open(t)
	registry := store.Registry()
	_, err := registry.Pin(t.Context(), layout())
	require.NoError(t, err)
	seen := read(t, registry)
	_, err = server.Client.Delete(t.Context(), prefix+"/", clientv3.WithPrefix())
	require.NoError(t, err)

	_, err = registry.Claim(t.Context(), seen, slot("late"))
	assert.ErrorIs(t, err, snowflake.ErrSettling)
	assert.Empty(t, read(t, registry).Token)
}

func TestRecordsOfVersion1OpenForEverAndLaterOnesAreRefused(t *testing.T) {
	store, prefix := open(t)
	registry := store.Registry()
	put := func(version string) {
		for key, value := range map[string]string{
			"/layout":         `{"version":V,"epoch_ms":1000,"time_bits":41,"datacenter_bits":2,"worker_bits":5,"business_bits":3,"sequence_bits":12}`,
			"/workers/1/slot": `{"version":V,"token":"T","node":"a","floor_ms":5,"ceiling_ms":9}`,
			"/workers/1/live": `{"version":V,"node":"a","clock_ms":7,"joined":true}`,
			"/fences/order/0": "V:k:0000000000000004001",
		} {
			_, err := server.Client.Put(t.Context(), prefix+key, strings.Replace(value, "V", version, 1))
			require.NoError(t, err)
		}
	}
	put("1")
	stored, err := registry.Pin(t.Context(), snowflake.Layout{})
	require.NoError(t, err)
	assert.Equal(t, layout(), stored)
	assert.Equal(t, slot("T"), read(t, registry).Slot)
	assert.True(t, read(t, registry).Live)
	assert.Equal(t, []segment.Mark{mark("order", "k", 4001)}, all(t, store.Marks()))

	put("2")
	_, err = registry.Pin(t.Context(), layout())
	assert.ErrorContains(t, err, "version 1")
	_, err = registry.List(t.Context())
	assert.ErrorContains(t, err, "version 1")
	_, _, err = store.Marks().Move(t.Context(), mark("order", "k", 9000), 8000)
	assert.ErrorContains(t, err, "version 1")
}
