// Command stack runs MySQL, etcd and two Frond nodes on loopback, for trying
// things by hand. Their data goes when it ends.
package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/frond-id/frond/internal/testbed"
)

func main() {
	ha := pflag.Bool("ha", false, "run a primary, two semi-synchronous replicas and three etcd members")
	port := pflag.Int("port", 8080, "port of the first node; the second takes the next")
	pflag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: scripts/stack [--ha] [--port N]\n\n")
		pflag.PrintDefaults()
	}
	pflag.Parse()
	testbed.Main(func(bed *testbed.Bed) int {
		fmt.Println("Starting servers and building Frond…")
		s := startStores(bed, *ha)
		if err := s.startNodes(bed, *port); err != nil {
			fmt.Fprintln(os.Stderr, "stack:", err)
			return 1
		}
		s.describe()
		select {}
	})
}

type stack struct {
	servers []*testbed.MySQL
	// replicaSet is nil with a single server.
	replicaSet *testbed.ReplicaSet
	etcd       *testbed.Etcd
	database   testbed.Database
	nodes      []*testbed.Node
}

func startStores(bed *testbed.Bed, ha bool) *stack {
	s := &stack{}
	if ha {
		s.replicaSet = bed.StartReplicaSet()
		s.servers = s.replicaSet.Servers
	} else {
		s.servers = []*testbed.MySQL{bed.StartMySQL()}
	}
	s.etcd = bed.StartEtcd(testbed.EtcdSpec{Members: len(s.servers)})
	s.database = bed.NewDatabase(s.servers[0])
	return s
}

func (s *stack) startNodes(bed *testbed.Bed, port int) error {
	binary := bed.BuildFrond()
	env := s.database.Env().With(s.etcd.NewPrefix().Env())
	if s.replicaSet != nil {
		env = env.With(s.replicaSet.Env())
	}
	for i, name := range []string{"a", "b"} {
		// Whatever holds the port would otherwise be taken for this node.
		probe, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+i))
		if err != nil {
			return fmt.Errorf("%w; choose another with --port", err)
		}
		probe.Close()
		own := testbed.Env{"FROND_NODE_NAME": name, "FROND_LISTEN": probe.Addr().String()}
		s.nodes = append(s.nodes, bed.StartNode(binary, env, own))
	}
	for _, node := range s.nodes {
		node.WaitReady()
	}
	return s.nodes[0].AddTag(`{"biz_tag": "demo", "description": "Try me"}`).Err()
}

func (s *stack) describe() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSERVER\tADDRESS\tPID\tLOG")
	row := func(role string, p *testbed.Process) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", role, p.Addr, p.PID(), p.LogPath())
	}
	for _, node := range s.nodes {
		row("frond", node.Process)
	}
	row("mysql primary", s.servers[0].Process)
	for _, replica := range s.servers[1:] {
		row("mysql replica", replica.Process)
	}
	for _, member := range s.etcd.Members {
		row("etcd", member)
	}
	table.Flush()

	fmt.Printf("\n  curl %s/api/segment/get/demo\n  curl %s/api/snowflake/get/demo\n\n", s.nodes[0].URL, s.nodes[1].URL)
	fmt.Printf("Console: %s/console/ with the token %s\nDSN: %s\n", s.nodes[0].URL, testbed.AdminToken, s.database.DSN())
	if s.replicaSet != nil {
		fmt.Printf("\nTo fail over:\n\n  kill -9 %d\n  scripts/promote %s\n", s.servers[0].PID(), strings.Join(s.replicaSet.Addrs(), " "))
	}
	fmt.Println("\nCtrl-C stops everything and deletes the data.")
}
