package etcdstore

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/service/snowflake"
)

const (
	leaseSeconds = 10
	// clockInterval is how often a steady clock is published. Each write is a
	// revision, which an etcd without compaction keeps for ever.
	clockInterval = time.Minute
	clockDriftMs  = 250
)

type liveRecord struct {
	versioned
	Node    string `json:"node"`
	ClockMs int64  `json:"clock_ms"`
	// Joined is set in a lease's first record.
	Joined bool `json:"joined"`
}

// presence is this node's live key, and what it has seen of the others' clocks.
// None of it is a safety check.
type presence struct {
	lease clientv3.LeaseID
	slot  int64

	mu          sync.Mutex
	publishedAt time.Time // zero when the clock is due
	publishedMs int64
	skewMs      map[int64]int64
}

func (p *presence) skewOf(number int64) *int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if skewMs, measured := p.skewMs[number]; measured {
		return &skewMs
	}
	return nil
}

// due reports whether the clock needs publishing, and if so takes it as done.
func (p *presence) due(forced bool, clockMs int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	age := time.Since(p.publishedAt)
	driftMs := clockMs - p.publishedMs - age.Milliseconds()
	if !forced && age < clockInterval && max(driftMs, -driftMs) < clockDriftMs {
		return false
	}
	p.publishedAt, p.publishedMs = time.Now(), clockMs
	return true
}

// Announce implements snowflake.Registry.
func (r *Registry) Announce(ctx context.Context, seen snowflake.Seen, node string, clockMs int64) error {
	p, began := &r.presence, time.Now()
	if p.lease != 0 && p.slot == seen.Number {
		err := r.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
			_, err := client.KeepAliveOnce(ctx, p.lease)
			if errors.Is(err, rpctypes.ErrLeaseNotFound) {
				p.lease, err = 0, nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	fresh := p.lease == 0 || p.slot != seen.Number
	if fresh {
		var err error
		if p.lease, err = r.grant(ctx, leaseSeconds); err != nil {
			return err
		}
		p.slot = seen.Number
	}
	if clockMs += time.Since(began).Milliseconds(); !p.due(fresh || !seen.Live, clockMs) {
		return nil
	}
	_, err := r.do(ctx, clientv3.OpPut(r.key(seen.Number, "live"), encode(liveRecord{versioned{formatVersion}, node, clockMs, fresh}), clientv3.WithLease(p.lease)))
	return err
}

// Withdraw implements snowflake.Registry.
func (r *Registry) Withdraw(ctx context.Context) error {
	if r.presence.lease == 0 {
		return nil
	}
	return r.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
		if _, err := client.Revoke(ctx, r.presence.lease); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
		return nil
	})
}

// Watch measures the other nodes' clocks against now as they publish them, until
// ctx ends. When a node joins, each publishes again for the newcomer to see.
func (r *Registry) Watch(ctx context.Context, now func() time.Time) {
	for ctx.Err() == nil {
		if client, err := r.connect(ctx); err == nil {
			// A watch can go deaf after a restore, so it is renewed now and then.
			watching, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), 10*clockInterval)
			for response := range client.Watch(watching, r.workers, clientv3.WithPrefix(), clientv3.WithFilterDelete()) {
				for _, event := range response.Events {
					r.observe(event, now().UnixMilli())
				}
			}
			cancel()
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (r *Registry) observe(event *clientv3.Event, nowMs int64) {
	number, leaf := r.splitKey(event.Kv.Key)
	var live liveRecord
	if leaf != "live" || decode(event.Kv.Key, event.Kv.Value, &live) != nil {
		return
	}
	p := &r.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.skewMs == nil {
		p.skewMs = map[int64]int64{}
	}
	p.skewMs[number] = live.ClockMs - nowMs
	if live.Joined {
		p.publishedAt = time.Time{}
	}
}
