// Command stack runs a database, etcd and two Frond nodes on loopback, for trying
// things by hand. Their data goes when it ends.
package main

import (
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/frond-id/frond/internal/testbed"
)

func main() {
	ha := pflag.Bool("ha", false, "run a primary, two semi-synchronous replicas and three etcd members")
	postgres := pflag.Bool("postgres", false, "run PostgreSQL in place of MySQL; with --ha, a primary and a streaming standby")
	noEtcd := pflag.Bool("no-etcd", false, "run no etcd, and keep worker slots in the database")
	port := pflag.Int("port", 8080, "port of the first node; the second takes the next")
	pflag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: scripts/stack [--ha] [--postgres] [--no-etcd] [--port N]\n\n")
		pflag.PrintDefaults()
	}
	pflag.Parse()
	testbed.Main(func(bed *testbed.Bed) int {
		fmt.Println("Starting servers and building Frond…")
		start := startMySQL
		if *postgres {
			start = startPostgres
		}
		s := start(bed, *ha)
		if *noEtcd {
			s.env = s.env.With(testbed.Env{"FROND_SNOWFLAKE_REGISTRY": "database"})
		} else {
			s.startEtcd(bed, *ha)
		}
		if err := s.startNodes(bed, *port); err != nil {
			fmt.Fprintln(os.Stderr, "stack:", err)
			return 1
		}
		s.describe()
		select {}
	})
}

type stack struct {
	// product names the database, and servers[0] is its primary.
	product  string
	servers  []*testbed.Process
	members  []*testbed.Process // of etcd
	database testbed.Database
	env      testbed.Env
	// failover is the commands that cause one, if there is a replica.
	failover string
	nodes    []*testbed.Node
}

func startMySQL(bed *testbed.Bed, ha bool) *stack {
	if !ha {
		server := bed.StartMySQL()
		return &stack{product: "mysql", servers: []*testbed.Process{server.Process}, database: bed.NewDatabase(server)}
	}
	set := bed.StartReplicaSet()
	s := &stack{product: "mysql", database: bed.NewDatabase(set.Primary), env: set.Env()}
	for _, server := range set.Servers {
		s.servers = append(s.servers, server.Process)
	}
	s.failover = fmt.Sprintf("kill -9 %d\n  scripts/promote %s", set.Primary.PID(), strings.Join(set.Addrs(), " "))
	return s
}

func startPostgres(bed *testbed.Bed, ha bool) *stack {
	primary := bed.StartPostgres()
	s := &stack{product: "postgres", servers: []*testbed.Process{primary.Process}, database: bed.NewDatabase(primary)}
	if ha {
		standby := primary.StartStandby()
		s.servers, s.database = append(s.servers, standby.Process), s.database.Via(primary.Addr+","+standby.Addr)
		s.failover = fmt.Sprintf("kill -QUIT %d\n  %s postgres://postgres@%s -c 'SELECT pg_promote()'", primary.PID(), standby.Psql(), standby.Addr)
	}
	return s
}

func (s *stack) startEtcd(bed *testbed.Bed, ha bool) {
	spec := testbed.EtcdSpec{Members: 1}
	if ha {
		spec.Members = 3
	}
	etcd := bed.StartEtcd(spec)
	s.members, s.env = etcd.Members, s.env.With(etcd.NewPrefix().Env())
}

func (s *stack) startNodes(bed *testbed.Bed, port int) error {
	binary, env := bed.BuildFrond(), s.env.With(s.database.Env())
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
	row(s.product+" primary", s.servers[0])
	for _, replica := range s.servers[1:] {
		row(s.product+" replica", replica)
	}
	for _, member := range s.members {
		row("etcd", member)
	}
	table.Flush()

	fmt.Printf("\n  curl %s/api/segment/get/demo\n  curl %s/api/snowflake/get/demo\n\n", s.nodes[0].URL, s.nodes[1].URL)
	fmt.Printf("Console: %s/console/ with the token %s\n\nThe nodes' settings, for commands such as frond cluster status:\n\n", s.nodes[0].URL, testbed.AdminToken)
	env := s.env.With(s.database.Env())
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Printf("  export %s='%s'\n", name, env[name])
	}
	if s.failover != "" {
		fmt.Printf("\nTo fail over:\n\n  %s\n", s.failover)
	}
	fmt.Println("\nCtrl-C stops everything and deletes the data.")
}
