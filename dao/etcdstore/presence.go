package etcdstore

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/snowflake"
)

const (
	// live and waiting are in the keys of nodes with and without a slot.
	live, waiting = "live", "waiting"
	// clockInterval is how often a steady clock is published. Each write is a
	// revision, which an etcd without compaction keeps for ever.
	clockInterval = time.Minute
	clockDrift    = 250 * time.Millisecond
)

type liveRecord struct {
	versioned
	Node    string `json:"node"`
	ClockMs int64  `json:"clock_ms"`
	// Joined asks every other node to publish again. A record tells the time
	// only to those who watch it being written.
	Joined bool `json:"joined"`
	Steady bool `json:"steady,omitempty"`
}

// presence is this node's leased key.
type presence struct {
	lease     clientv3.LeaseID
	published publication
	// revision is the highest that etcd has shown.
	revision int64
	peers    *peers
}

type publication struct {
	key, value string
	clock      clock.Reading
}

func (p publication) in(kvs []*mvccpb.KeyValue) bool {
	return len(kvs) == 1 && string(kvs[0].Value) == p.value
}

// Announce implements snowflake.Registry. While nothing changes it only reads.
func (r *Registry) Announce(ctx context.Context, p snowflake.Presence) (snowflake.Attendance, error) {
	own := &r.presence
	intact, err := r.stillPresent(ctx)
	if err == nil && !intact {
		own.lease, err = r.grant(ctx, snowflake.PresenceLife)
	}
	if err != nil {
		return snowflake.Attendance{}, err
	}
	key := r.key(p.Slot, live)
	if p.Slot == snowflake.NoSlot {
		key = r.workers + waiting + "/" + p.Token
	}
	kept, last := intact && !p.Arriving, own.published
	follow := !kept || !own.peers.following(r.endpoints[r.inUse.Load()].client.Load())
	age := p.Clock.At.Sub(last.clock.At)
	ask := follow || key != last.key || (p.Clock.Wall.Round(0).Sub(last.clock.Wall.Round(0))-age).Abs() > clockDrift
	if ask || own.peers.asked.Swap(false) || age >= clockInterval {
		clockMs := p.Clock.Wall.Add(time.Since(p.Clock.At)).UnixMilli()
		err = r.publish(ctx, publication{key, encode(liveRecord{versioned{formatVersion}, p.Node, clockMs, ask, p.Steady && kept}), p.Clock})
	}
	if err == nil && follow {
		err = r.follow(ctx)
	}
	if err != nil {
		return snowflake.Attendance{}, err
	}
	return snowflake.Attendance{Kept: kept, Peers: own.peers.list()}, nil
}

// stillPresent reports whether etcd has what this node last published. A lower
// revision proves a restore, though a higher one disproves none.
func (r *Registry) stillPresent(ctx context.Context) (bool, error) {
	own := &r.presence
	if own.published.key == "" {
		return false, nil
	}
	response, err := r.send(ctx, clientv3.OpGet(own.published.key))
	if err != nil {
		return false, err
	}
	got, before := response.Get(), own.revision
	own.revision = got.Header.Revision
	return own.published.in(got.Kvs) && got.Kvs[0].Lease == int64(own.lease) && own.revision >= before, nil
}

// publish writes the key, and deletes the one before unless another node has taken it.
func (r *Registry) publish(ctx context.Context, next publication) error {
	own := &r.presence
	steps := ops(clientv3.OpPut(next.key, next.value, clientv3.WithLease(own.lease)))
	if old := own.published; old.key != "" && old.key != next.key {
		steps = append(steps, clientv3.OpTxn(when(clientv3.Compare(clientv3.Value(old.key), "=", old.value)), ops(clientv3.OpDelete(old.key)), nil))
	}
	response, err := r.do(ctx, clientv3.OpTxn(nil, steps, nil))
	if err == nil {
		own.published, own.revision = next, response.Txn().Header.Revision
	}
	return err
}

// follow starts afresh to renew the lease and to watch the others, from the
// revision of this node's own record.
func (r *Registry) follow(ctx context.Context) error {
	own := &r.presence
	return r.ask(ctx, func(ctx context.Context, client *clientv3.Client) error {
		present, err := client.Get(ctx, r.workers, clientv3.WithPrefix(), clientv3.WithRev(own.revision))
		if err == nil {
			own.peers.stop()
			own.peers = r.watchPeers(client, own.lease, own.revision, present.Kvs)
		}
		return err
	})
}

// Withdraw implements snowflake.Registry.
func (r *Registry) Withdraw(ctx context.Context) error {
	if r.presence.lease == 0 {
		return nil
	}
	r.presence.peers.stop()
	return r.ask(ctx, func(ctx context.Context, client *clientv3.Client) error {
		if _, err := client.Revoke(ctx, r.presence.lease); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
		return nil
	})
}

// Clocks returns the running nodes' clocks for a process that may publish
// nothing, and so cannot ask. A record's age is known only within bounds, and
// each reading is the one nearest to own that they allow.
func (r *Registry) Clocks(ctx context.Context, own time.Time) (readings []clock.Reading, err error) {
	response, err := r.send(ctx, clientv3.OpGet(r.workers, clientv3.WithPrefix()))
	if err != nil {
		return nil, err
	}
	for _, kv := range response.Get().Kvs {
		var record liveRecord
		if _, leaf := r.splitKey(kv.Key); (leaf == live || leaf == waiting) && decode(kv.Key, kv.Value, &record) == nil {
			published := time.UnixMilli(record.ClockMs)
			age := min(max(own.Sub(published), 0), clockInterval+snowflake.PresenceLife)
			readings = append(readings, clock.Reading{Wall: published.Add(age), At: own})
		}
	}
	return readings, nil
}
