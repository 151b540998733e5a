package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	// longestFault is a little more than an etcd lease lasts.
	longestFault = 12 * time.Second
	// rest comes after each fault, so that with one breaker faults stay apart.
	rest = 3 * time.Second
)

// fault breaks something for a span, and returns once it is mended.
type fault struct {
	name string
	// locks are taken in this order: etcd's before MySQL's.
	locks []*sync.Mutex
	// losesCommits faults wait until every range is fenced.
	losesCommits bool
	inflict      func(span time.Duration)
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
	if f.losesCommits {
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
		{"fail over, losing commits", both, true, c.failOverLosingCommits},
		{"fail over, losing commits and then etcd", both, true, c.failOverLosingCommitsAndEtcd},
		{"rewind max_id", both, true, c.rewind},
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

// failOverLosingCommitsAndEtcd is survivable because the lost ranges were fenced
// before etcd went.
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

// rewind sets every row of leaf_alloc back. A row that no node has fetched from
// by the end is put right, or the next etcd outage would overlap its rewind.
func (c *cluster) rewind(span time.Duration) {
	db := c.database.On(c.mysql.Primary)
	db.Exec("UPDATE leaf_alloc SET description = max_id, max_id = max_id DIV 2 + 1")
	time.Sleep(span)
	db.Exec("UPDATE leaf_alloc SET max_id = GREATEST(max_id, CAST(description AS SIGNED))")
}
