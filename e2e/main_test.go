// Package e2e tests the built binary from outside, against real servers.
//
// A test that holds the product to a tight time, or needs the whole machine,
// does not call t.Parallel, and so runs alone.
package e2e

import (
	"sync"
	"testing"

	"github.com/frond-id/frond/internal/testbed"
)

// shared is what all tests may use and none may break. A test that breaks a
// server starts its own.
var shared struct {
	binary string
	mysql  *testbed.MySQL
	etcd   *testbed.Etcd
	// postgres starts at its first use.
	postgres func() testbed.Server
}

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		shared.binary = bed.BuildFrond()
		shared.mysql = bed.StartMySQL()
		shared.etcd = bed.StartEtcd(testbed.EtcdSpec{})
		shared.postgres = sync.OnceValue(func() testbed.Server { return bed.StartPostgres() })
		return m.Run()
	})
}
