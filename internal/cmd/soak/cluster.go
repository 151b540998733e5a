package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/frond-id/frond/internal/testbed"
)

// cluster is three nodes, a replica set and three etcd members. A fault holds the
// lock of each part that it breaks.
type cluster struct {
	nodes    []*node
	database testbed.Database

	mysqlLock sync.Mutex
	mysql     *testbed.ReplicaSet

	// etcdLock is held by faults that keep a node from etcd, and also by a restore
	// of the database in place, which only etcd can tell.
	etcdLock sync.Mutex
	etcd     *testbed.Etcd
}

// node reaches each server of each store through a link of its own.
type node struct {
	*testbed.Node
	name        string
	processLock sync.Mutex

	toMySQLLock sync.Mutex
	toMySQL     links
	toEtcd      links
}

type links []*testbed.Link

func (ls links) addrs() string {
	var addrs []string
	for _, link := range ls {
		addrs = append(addrs, link.Addr)
	}
	return strings.Join(addrs, ",")
}

func (ls links) each(do func(*testbed.Link)) {
	for _, link := range ls {
		do(link)
	}
}

func startCluster(bed *testbed.Bed) *cluster {
	binary := bed.BuildFrond()
	c := &cluster{mysql: bed.StartReplicaSet(), etcd: bed.StartEtcd(testbed.EtcdSpec{Members: 3})}
	c.database = bed.NewDatabase(c.mysql.Primary)
	c.mysql.CatchUp()
	prefix := c.etcd.NewPrefix()
	for i, name := range []string{"a", "b", "c"} {
		n := &node{name: name}
		for server := range 3 {
			n.toMySQL = append(n.toMySQL, bed.NewLink(c.mysql.Servers[server].Addr))
			n.toEtcd = append(n.toEtcd, bed.NewLink(c.etcd.Members[(i+server)%3].Addr))
		}
		n.Node = bed.StartNode(binary, c.database.Via(n.toMySQL[0].Addr).Env(), prefix.Env(), testbed.Env{
			"FROND_NODE_NAME":      name,
			"FROND_MYSQL_HOSTS":    n.toMySQL.addrs(),
			"FROND_ETCD_ENDPOINTS": n.toEtcd.addrs(),
		})
		c.nodes = append(c.nodes, n)
	}
	for _, n := range c.nodes {
		n.WaitReady()
	}
	return c
}

// awaitFenced waits until etcd knows of every range that any node has taken.
func (c *cluster) awaitFenced() error {
	for _, n := range c.nodes {
		if err := await(n.fenced); err != nil {
			return fmt.Errorf("node %s: %w", n.name, err)
		}
	}
	return nil
}

func (n *node) fenced() error {
	var status struct {
		Stores struct {
			Etcd struct {
				Up bool `json:"up"`
			} `json:"etcd"`
		} `json:"stores"`
		Segment struct {
			UnpublishedMarks bool `json:"unpublished_marks"`
		} `json:"segment"`
	}
	reply := n.Call(http.MethodGet, "/api/admin/status", "")
	if err := errors.Join(reply.Err(), json.Unmarshal([]byte(reply.Body), &status)); err != nil {
		return err
	}
	if !status.Stores.Etcd.Up || status.Segment.UnpublishedMarks {
		return errors.New("its marks have not reached etcd")
	}
	return nil
}
