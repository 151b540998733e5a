package etcdstore_test

import (
	"testing"

	"go.uber.org/zap"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/cluster"
)

var server *testbed.Etcd

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		server = bed.StartEtcd(testbed.EtcdSpec{})
		return m.Run()
	})
}

// open returns a store that has joined a cluster on a prefix of its own.
func open(t *testing.T) (store *etcdstore.Store, prefix string) {
	prefix = server.NewPrefix().Path
	store = etcdstore.Open(etcdstore.Settings{Endpoints: server.Endpoints(), Prefix: prefix, Log: zap.NewNop()})
	t.Cleanup(func() { _ = store.Close() })
	record := cluster.EtcdRecord{Identity: cluster.Identity{ID: "C", Key: "K"}}
	require.NoError(t, store.SwapCluster(t.Context(), cluster.EtcdRecord{}, record))
	store.Join(record)
	return store, prefix
}
