package etcdstore

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/snowflake"
)

// peers is the other running nodes, as one watch has shown them.
type peers struct {
	client *clientv3.Client
	// ctx ends with the watch or the lease's renewal.
	ctx    context.Context
	cancel context.CancelFunc
	// asked is set when a node wants the others to publish.
	asked atomic.Bool

	mu    sync.Mutex
	byKey map[string]snowflake.Peer
}

// watchPeers opens two streams and keeps them: with authentication, each new
// stream costs etcd a password check.
func (r *Registry) watchPeers(client *clientv3.Client, lease clientv3.LeaseID, revision int64, present []*mvccpb.KeyValue) *peers {
	p := &peers{client: client, byKey: map[string]snowflake.Peer{}}
	p.ctx, p.cancel = context.WithCancel(client.Ctx())
	other := func(kv *mvccpb.KeyValue) (slot int64, is bool) {
		slot, leaf := r.splitKey(kv.Key)
		return slot, (leaf == live || leaf == waiting) && kv.Lease != int64(lease)
	}
	for _, kv := range present {
		if slot, is := other(kv); is {
			p.byKey[string(kv.Key)] = snowflake.Peer{Slot: slot}
		}
	}
	go func() {
		defer p.cancel()
		if renewals, err := client.KeepAlive(p.ctx, lease); err == nil {
			for open := true; open; {
				_, open = <-renewals
			}
		}
	}()
	go func() {
		defer p.cancel()
		for response := range client.Watch(p.ctx, r.workers, clientv3.WithPrefix(), clientv3.WithRev(revision+1)) {
			for _, event := range response.Events {
				slot, is := other(event.Kv)
				p.hear(event.Kv, slot, is && event.Type == mvccpb.PUT)
			}
		}
	}()
	return p
}

func (p *peers) hear(kv *mvccpb.KeyValue, slot int64, present bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var record liveRecord
	if !present || decode(kv.Key, kv.Value, &record) != nil {
		delete(p.byKey, string(kv.Key))
		return
	}
	p.byKey[string(kv.Key)] = snowflake.Peer{
		Slot: slot, Heard: true, Steady: record.Steady, Clock: clock.Reading{Wall: time.UnixMilli(record.ClockMs), At: time.Now()},
	}
	if record.Joined {
		p.asked.Store(true)
	}
}

// following reports whether the streams are open, and to the endpoint in use.
func (p *peers) following(inUse *clientv3.Client) bool {
	return p != nil && p.ctx.Err() == nil && p.client == inUse
}

func (p *peers) list() []snowflake.Peer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.byKey))
}

func (p *peers) stop() {
	if p != nil {
		p.cancel()
	}
}
