package etcdstore_test

import (
	"testing"

	"go.uber.org/zap"

	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/internal/testbed"
)

var server *testbed.Etcd

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		server = bed.StartEtcd(testbed.EtcdSpec{})
		return m.Run()
	})
}

// open returns a store on a prefix of its own.
func open(t *testing.T) (store *etcdstore.Store, prefix string) {
	prefix = server.NewPrefix().Path
	store = etcdstore.Open(etcdstore.Settings{Endpoints: server.Endpoints(), Prefix: prefix, Log: zap.NewNop()})
	t.Cleanup(func() { _ = store.Close() })
	return store, prefix
}
