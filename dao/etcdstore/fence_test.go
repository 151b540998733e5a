package etcdstore_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
)

// onEachFence runs a test on etcd and on the simulation's fake of it.
func onEachFence(t *testing.T, test func(*testing.T, cluster.Etcd, segment.Fence)) {
	t.Run("etcd", func(t *testing.T) {
		store, _ := open(t)
		test(t, store, store.Fence())
	})
	t.Run("fake", func(t *testing.T) {
		client, record := sim.NewEtcd().Client(), cluster.EtcdRecord{Identity: cluster.Identity{ID: "C", Key: "K"}}
		require.NoError(t, client.SwapCluster(t.Context(), cluster.EtcdRecord{}, record))
		client.Join(record)
		test(t, client, client)
	})
}

func held(mark int64) segment.Record {
	return segment.Record{Fingerprint: "f", Mark: mark, Term: "T", Ceiling: mark + 100, TakenFrom: 7}
}

func TestSwapStoresAllRecordsOrNoneAndTellsWhatIsThere(t *testing.T) {
	onEachFence(t, func(t *testing.T, _ cluster.Etcd, fence segment.Fence) {
		counters, root := []segment.Counter{{Tag: "a", Period: 2701}, {Tag: "a"}}, segment.Record{Fingerprint: "f"}
		stored := []segment.Record{held(10), root}
		found, err := fence.Swap(t.Context(), counters, make([]segment.Record, 2), stored)
		require.Nil(t, found, err)

		for _, change := range []func(old []segment.Record){
			func(old []segment.Record) { old[0].Mark++ },
			func(old []segment.Record) { old[0].Term = "U" },
			func(old []segment.Record) { old[0].Ceiling++ },
			func(old []segment.Record) { old[0].Fingerprint = "g" },
			func(old []segment.Record) { old[1] = segment.Record{} },
		} {
			old := []segment.Record{held(10), root}
			change(old)
			found, err = fence.Swap(t.Context(), counters, old, []segment.Record{held(20), root})
			assert.Equal(t, stored, found, err)
		}
		found, err = fence.Read(t.Context(), counters)
		assert.Equal(t, stored, found, err)
	})
}

func TestNothingIsStoredUnderAnotherClustersRecord(t *testing.T) {
	onEachFence(t, func(t *testing.T, etcd cluster.Etcd, fence segment.Fence) {
		own, err := etcd.ReadCluster(t.Context())
		require.NoError(t, err)
		other := cluster.EtcdRecord{Identity: cluster.Identity{ID: own.ID, Key: "other"}}
		require.NoError(t, etcd.SwapCluster(t.Context(), own.EtcdRecord, other))
		require.NoError(t, etcd.SwapCluster(t.Context(), cluster.EtcdRecord{}, own.EtcdRecord), "which is too late")

		counters := []segment.Counter{{Tag: "a"}}
		_, err = fence.Swap(t.Context(), counters, make([]segment.Record, 1), []segment.Record{held(10)})
		assert.ErrorIs(t, err, cluster.ErrNotJoined)
		_, err = fence.Probe(t.Context())
		assert.ErrorIs(t, err, cluster.ErrNotJoined)
		etcd.Join(other)
		found, err := fence.Read(t.Context(), counters)
		assert.Equal(t, make([]segment.Record, 1), found, err)
	})
}

func put(t *testing.T, key, value string) {
	_, err := server.Client.Put(t.Context(), key, value)
	require.NoError(t, err)
}

func TestFenceOfVersion1OpensForEverAndALaterOneIsRefused(t *testing.T) {
	store, prefix := open(t)
	counters := []segment.Counter{{Tag: "order"}}
	swap := func() ([]segment.Record, error) {
		return store.Fence().Swap(t.Context(), counters, make([]segment.Record, 1), []segment.Record{held(1)})
	}
	put(t, prefix+"/fences/order/0", "1:f:0000000000000004001")
	found, err := swap()
	assert.Equal(t, []segment.Record{{Fingerprint: "f", Mark: 4001}}, found, err)
	put(t, prefix+"/ceilings/order/0", "1 4101 7 T")
	found, err = swap()
	assert.Equal(t, []segment.Record{held(4001)}, found, err)

	for _, value := range []string{"2 4101 7 T", "1 4101 7", "1 -4 7 T", "1 04101 7 T", "1 4101 7 T U"} {
		put(t, prefix+"/ceilings/order/0", value)
		_, err = swap()
		assert.ErrorContains(t, err, "version 1", value)
		assert.False(t, problem.Retryable(err))
	}
	put(t, prefix+"/cluster", `{"version":2,"id":"C"}`)
	_, err = store.ReadCluster(t.Context())
	assert.ErrorContains(t, err, "version 1")
}

func allMarks(t *testing.T, fence *etcdstore.Fence) (found []segment.Mark) {
	require.NoError(t, segment.EachPage(t.Context(), fence, func(page []segment.Mark) error {
		found = append(found, page...)
		return nil
	}))
	return found
}

func TestPagesAndReadsHoldEveryMarkOnceInOrder(t *testing.T) {
	store, prefix := open(t)
	var want []segment.Mark
	var counters []segment.Counter
	for batch := range 21 {
		var puts []clientv3.Op
		for i := range 100 {
			mark := segment.Mark{Counter: segment.Counter{Tag: fmt.Sprintf("odd/%02d%02d", batch, i)}, Fingerprint: "f", End: int64(i)}
			want, counters, puts = append(want, mark), append(counters, mark.Counter), append(puts, clientv3.OpPut(prefix+"/fences/"+mark.Key(), mark.Value()))
		}
		_, err := server.Client.Txn(t.Context()).Then(puts...).Commit()
		require.NoError(t, err)
	}
	assert.Equal(t, want, allMarks(t, store.Fence()))
	records, err := store.Fence().Read(t.Context(), counters)
	require.Len(t, records, len(want), err)
	for i, record := range records {
		require.Equal(t, want[i].End, record.Mark)
	}
}
