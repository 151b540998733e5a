package main

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
)

// failover measures the time from a replica's promotion to a node's first range
// from it, with few counters in etcd and with many.
func (b *bench) failover() {
	set := b.StartReplicaSet()
	defer func() {
		for _, server := range set.Servers {
			server.Kill()
		}
	}()
	firstFetch := func(tags, periods int) *probe {
		db, prefix := b.NewDatabase(set.Primary), b.etcd.NewPrefix()
		set.CatchUp()
		b.fillFence(prefix, tags, periods)
		n := b.startNode(db, set.Env().With(prefix.Env()), `{"biz_tag": "small", "step": 10, "max_step": 10}`)
		fetch := timed(func() {
			for n.Take(segmentPath+"small", 100).Err() != nil {
				time.Sleep(10 * time.Millisecond)
			}
		})
		return &probe{unit: "ms", measure: func() float64 {
			fetch.measure()
			set.CatchUp()
			old := set.Primary
			old.Kill()
			set.Promote()
			defer set.Rebuild(old)
			return fetch.measure()
		}}
	}
	few, many := firstFetch(0, 0), firstFetch(100, 1000)
	b.measure(few, many)
	b.show("first fetch after a failover", few, atMost(1000))
	b.show("the same, 100,000 counters in etcd", many, atMost(1000))
}

// fillFence stores the marks of dated tags with many old periods.
func (b *bench) fillFence(prefix testbed.Prefix, tags, periods int) {
	for period := range periods {
		var puts []clientv3.Op
		for tag := range tags {
			mark := segment.Mark{Counter: segment.Counter{Tag: fmt.Sprint("dated-", tag), Period: format.Period(period + 1)}, Fingerprint: "0123456789abcdef", End: 1000}
			puts = append(puts, clientv3.OpPut(prefix.Path+"/fences/"+mark.Key(), mark.Value()))
		}
		_, err := b.etcd.Client.Txn(context.Background()).Then(puts...).Commit()
		must(err)
	}
}
