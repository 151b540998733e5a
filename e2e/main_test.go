// Package e2e tests the built binary from outside, against real servers.
//
// A test that holds the product to a tight time, or needs the whole machine,
// does not call t.Parallel, and so runs alone.
package e2e

import (
	"testing"

	"github.com/frond-id/frond/internal/testbed"
)

// shared is what all tests may use and none may break. A test that breaks a
// server starts its own.
var shared struct {
	binary string
	mysql  *testbed.MySQL
	etcd   *testbed.Etcd
}

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		shared.binary = bed.BuildFrond()
		shared.mysql = bed.StartMySQL()
		shared.etcd = bed.StartEtcd(testbed.EtcdSpec{})
		return m.Run()
	})
}
