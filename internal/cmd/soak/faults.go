package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	// longestFault is a little more than an etcd lease lasts.
	longestFault = 12 * time.Second
	// rest comes after each fault, so that with one breaker faults stay apart.
	rest = 3 * time.Second
	// healTime is how long nodes get to bring a restored store into step.
	healTime = 8 * time.Second
)

// fault breaks something for a span, and returns once it is mended.
type fault struct {
	name string
	// locks are taken in this order: etcd's, MySQL's, then each node's.
	locks []*sync.Mutex
	// restores wait until etcd knows of every range: the guarantees end where one
	// store goes back while the other is behind.
	restores bool
	inflict  func(span time.Duration)
}

// breaker inflicts one fault after another.
type breaker struct {
	*cluster
	random *rand.Rand
}

func (b *breaker) run(ctx context.Context) error {
	for ctx.Err() == nil {
		faults := b.faults(b.nodes[b.random.IntN(len(b.nodes))])
		chosen := faults[b.random.IntN(len(faults))]
		span := time.Second + time.Duration(b.random.Int64N(int64(longestFault-time.Second)))
		if err := b.inflict(ctx, chosen, span); err != nil {
			return err
		}
		time.Sleep(rest)
	}
	return nil
}

func (b *breaker) inflict(ctx context.Context, f fault, span time.Duration) error {
	for _, lock := range f.locks {
		lock.Lock()
		defer lock.Unlock()
	}
	select {
	case <-ctx.Done():
		return nil
	default:
	}
	if f.restores {
		if err := b.awaitFenced(); err != nil {
			return err
		}
	}
	fmt.Printf("%s  %s, for %.1f s\n", time.Now().Format(time.TimeOnly), f.name, span.Seconds())
	f.inflict(span)
	return nil
}

// faults lists what can go wrong, with n as the target of those that need one.
func (c *cluster) faults(n *node) []fault {
	process, toMySQL := []*sync.Mutex{&n.processLock}, []*sync.Mutex{&n.toMySQLLock}
	etcd, mysql, both := []*sync.Mutex{&c.etcdLock}, []*sync.Mutex{&c.mysqlLock}, []*sync.Mutex{&c.etcdLock, &c.mysqlLock}
	everything := slices.Clone(both)
	for _, other := range c.nodes {
		everything = append(everything, &other.toMySQLLock, &other.processLock)
	}
	return []fault{
		{"kill node " + n.name, process, false, between(n.Kill, n.Start)},
		{"stop node " + n.name, process, false, between(func() { n.Stop() }, n.Start)},
		{"freeze node " + n.name, process, false, between(n.Freeze, n.Thaw)},
		{"cut node " + n.name + " from MySQL", toMySQL, false, n.toMySQL.cut},
		{"lose the commits of node " + n.name + " in flight", toMySQL, false, n.toMySQL.loseCommits},
		{"cut node " + n.name + " from etcd", etcd, false, n.toEtcd.cut},
		{"kill etcd's leader", etcd, false, between(func() { c.etcd.Leader().Kill() }, c.etcd.Start)},
		{"kill all of etcd", etcd, false, between(c.etcd.Kill, c.etcd.Start)},
		{"freeze all of etcd", etcd, false, between(c.etcd.Freeze, c.etcd.Thaw)},
		{"freeze the primary", mysql, false, c.freezePrimary},
		{"fail over", mysql, false, c.failOver},
		{"fail over, losing commits", mysql, false, c.failOverLosingCommits},
		{"fail over, losing commits and then etcd", both, false, c.failOverLosingCommitsAndEtcd},
		{"leave node " + n.name + " with the old primary, and no etcd", everything, false, func(span time.Duration) { c.partition(n, span) }},
		{"restore the database in place", both, true, c.restoreDatabase},
		{"restore etcd from a snapshot", everything, true, c.restoreEtcd},
	}
}

func between(begin, end func()) func(time.Duration) {
	return func(span time.Duration) {
		begin()
		time.Sleep(span)
		end()
	}
}

func (ls links) cut(span time.Duration) {
	ls.each((*testbed.Link).Cut)
	time.Sleep(span)
	ls.each((*testbed.Link).Heal)
}

// loseCommits drops COMMIT and its reply in turn.
func (ls links) loseCommits(span time.Duration) {
	const interval = 100 * time.Millisecond
	fates := []testbed.CommitFate{testbed.CommitLost, testbed.ReplyLost}
	for i := range int(span / interval) {
		ls.each(func(link *testbed.Link) { link.TrapCommit(fates[i%len(fates)]) })
		time.Sleep(interval)
	}
}

func (c *cluster) freezePrimary(span time.Duration) {
	between(c.mysql.Primary.Freeze, c.mysql.Primary.Thaw)(span)
}

// failOver loses nothing, since replicas that have caught up are semi-synchronous.
func (c *cluster) failOver(span time.Duration) {
	c.mysql.CatchUp()
	c.replacePrimary(func() { time.Sleep(span / 2) })
}

func (c *cluster) failOverLosingCommits(span time.Duration) {
	c.mysql.StopReplication()
	time.Sleep(span)
	c.replacePrimary(func() {})
}

func (c *cluster) failOverLosingCommitsAndEtcd(span time.Duration) {
	c.mysql.StopReplication()
	time.Sleep(span / 2)
	c.replacePrimary(c.etcd.Kill)
	time.Sleep(span / 2)
	c.etcd.Start()
}

func (c *cluster) replacePrimary(whileDown func()) {
	old := c.mysql.Primary
	old.Kill()
	whileDown()
	c.mysql.Promote()
	c.mysql.Rebuild(old)
}

// partition cuts n and the primary off from the rest, which promote a replica.
// Both sides serve until the old primary is killed and rebuilt.
func (c *cluster) partition(n *node, span time.Duration) {
	old := slices.Index(c.mysql.Servers, c.mysql.Primary)
	severed := slices.Clone(n.toEtcd)
	for _, other := range c.nodes {
		for server, link := range other.toMySQL {
			if (other == n) != (server == old) {
				severed = append(severed, link)
			}
		}
	}
	c.mysql.StopReplication()
	severed.each((*testbed.Link).Cut)
	former := c.mysql.Split()
	time.Sleep(span)
	former.Kill()
	severed.each((*testbed.Link).Heal)
	c.mysql.Rebuild(former)
}

// restoreDatabase sets the counters and their copies back to where they were a span before.
func (c *cluster) restoreDatabase(span time.Duration) {
	db := c.database.On(c.mysql.Primary)
	db.Exec("DROP TABLE IF EXISTS old_leaf, old_tag, old_fence; CREATE TABLE old_leaf LIKE leaf_alloc; CREATE TABLE old_tag LIKE frond_tag; CREATE TABLE old_fence LIKE frond_fence")
	db.Exec("INSERT INTO old_fence SELECT * FROM frond_fence; INSERT INTO old_leaf SELECT * FROM leaf_alloc; INSERT INTO old_tag SELECT * FROM frond_tag")
	time.Sleep(span)
	db.Exec("START TRANSACTION; REPLACE INTO leaf_alloc SELECT * FROM old_leaf; REPLACE INTO frond_tag SELECT * FROM old_tag; REPLACE INTO frond_fence SELECT * FROM old_fence; COMMIT")
	time.Sleep(healTime)
}

func (c *cluster) restoreEtcd(span time.Duration) {
	snapshot := c.etcd.Snapshot()
	time.Sleep(span)
	c.etcd.Restore(snapshot)
	c.etcd.Start()
	time.Sleep(healTime)
}
