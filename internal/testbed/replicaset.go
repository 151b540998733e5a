package testbed

import (
	"fmt"
	"slices"
	"strings"
)

// ReplicaSet is a primary and two semi-synchronous replicas. A commit waits up
// to a second for one replica, and then replication falls back to asynchronous.
// Every server starts read-only, an old primary too.
type ReplicaSet struct {
	Servers []*MySQL
	// Primary is the server promoted last, alive or not.
	Primary *MySQL

	bed *Bed
}

// StartReplicaSet starts the three servers and waits until both replicas are attached.
func (b *Bed) StartReplicaSet() *ReplicaSet {
	b.owner.Helper()
	f := b.preferredFlavor()
	flags := append([]string{"--log-bin=binlog", "--relay-log=relay"}, f.replication...)
	s := &ReplicaSet{bed: b}
	for range 3 {
		server := b.newMySQL(f, flags...)
		server.Launch()
		s.Servers = append(s.Servers, server)
	}
	for _, server := range s.Servers {
		server.WaitUp()
	}
	s.Primary = s.Servers[0]
	s.Primary.Lead()
	s.attachReplicas()
	return s
}

// Addrs are the addresses of all three servers.
func (s *ReplicaSet) Addrs() []string {
	var addrs []string
	for _, server := range s.Servers {
		addrs = append(addrs, server.Addr)
	}
	return addrs
}

// Env makes a node follow whichever server is writable.
func (s *ReplicaSet) Env() Env { return Env{"FROND_MYSQL_HOSTS": strings.Join(s.Addrs(), ",")} }

// Replicas are the running servers other than the primary.
func (s *ReplicaSet) Replicas() []*MySQL {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(server *MySQL) bool {
		return server == s.Primary || !server.Running()
	})
}

// CatchUp waits until the replicas have applied all that the primary has committed.
func (s *ReplicaSet) CatchUp() {
	s.bed.owner.Helper()
	for _, replica := range s.Replicas() {
		s.bed.must(replica.member().catchUpWith(s.Primary.member()), "wait for a replica")
	}
}

// StopReplication lets the replicas catch up and then detaches them, so that a
// failover loses all that the primary commits from now on.
func (s *ReplicaSet) StopReplication() {
	s.bed.owner.Helper()
	s.CatchUp()
	for _, replica := range s.Replicas() {
		s.bed.must(replica.member().stopReceiving(), "stop replication")
	}
}

// Promote runs the package's Promote on the set.
func (s *ReplicaSet) Promote() {
	s.bed.owner.Helper()
	addr, err := Promote(s.Addrs(), Account{User: "root"})
	s.bed.must(err, "promote a replica")
	s.Primary = s.Servers[slices.Index(s.Addrs(), addr)]
}

// Rebuild brings a dead server back as a replica. It may hold commits that the
// new primary never saw, so it gets a copy of the other replica's data.
func (s *ReplicaSet) Rebuild(server *MySQL) {
	s.bed.owner.Helper()
	donor := s.Replicas()[0]
	donor.Stop()
	server.copyData(donor.dataDir())
	donor.Launch()
	server.Start()
	donor.WaitUp()
	s.attachReplicas()
}

func (s *ReplicaSet) attachReplicas() {
	s.bed.owner.Helper()
	replicas := s.Replicas()
	for _, replica := range replicas {
		s.bed.must(replica.member().follow(s.Primary.Addr), "attach a replica")
	}
	s.Primary.await("have its replicas", func() error {
		count, err := s.Primary.member().semiSyncReplicas()
		if err == nil && count < len(replicas) {
			err = fmt.Errorf("%d of %d are attached", count, len(replicas))
		}
		return err
	})
}

// Lead makes a server of a replica set writable and ends its own replication,
// whatever the others are doing.
func (m *MySQL) Lead() {
	m.bed.owner.Helper()
	m.bed.must(m.member().lead(), "make a primary")
}

func (m *MySQL) member() *member {
	return &member{addr: m.Addr, admin: Account{User: "root"}, db: m.root, mariadb: m.flavor.name == "mariadb"}
}
