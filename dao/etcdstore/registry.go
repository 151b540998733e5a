package etcdstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/service/snowflake"
)

// settleSeconds is how long only holders may claim after the layout key is made.
const settleSeconds = 3

type layoutRecord struct {
	versioned
	snowflake.Layout
}

type slotRecord struct {
	versioned
	snowflake.Slot
}

// Registry is the cluster's worker slots. It implements snowflake.Registry.
// Only List, Layout and Watch may run beside another method.
type Registry struct {
	*Store
	layoutKey, settlingKey, workers string
	// pinnedAt is the layout key's revision. A claim checks it, so that it cannot
	// land in an etcd that was wiped after the slots were listed.
	pinnedAt int64
	presence presence
}

// Registry returns the slots.
func (s *Store) Registry() *Registry {
	prefix := s.settings.Prefix
	return &Registry{Store: s, layoutKey: prefix + "/layout", settlingKey: prefix + "/settling", workers: prefix + "/workers/"}
}

func (r *Registry) key(number int64, leaf string) string {
	return r.workers + strconv.FormatInt(number, 10) + "/" + leaf
}

func (r *Registry) splitKey(key []byte) (number int64, leaf string) {
	text, leaf, _ := strings.Cut(string(key[len(r.workers):]), "/")
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, ""
	}
	return number, leaf
}

// Layout returns the cluster's layout, and the revision that made it, which is 0
// if there is none.
func (r *Registry) Layout(ctx context.Context) (snowflake.Layout, int64, error) {
	response, err := r.do(ctx, clientv3.OpGet(r.layoutKey))
	if err != nil || len(response.Get().Kvs) == 0 {
		return snowflake.Layout{}, 0, err
	}
	var stored layoutRecord
	kv := response.Get().Kvs[0]
	err = decode(kv.Key, kv.Value, &stored)
	return stored.Layout, kv.CreateRevision, err
}

// Pin implements snowflake.Registry.
func (r *Registry) Pin(ctx context.Context, layout snowflake.Layout) (stored snowflake.Layout, err error) {
	for {
		if stored, r.pinnedAt, err = r.Layout(ctx); err != nil || r.pinnedAt != 0 {
			return stored, err
		}
		// A lease times the settling, so that no node's clock has to be trusted.
		lease, err := r.grant(ctx, settleSeconds)
		if err != nil {
			return stored, err
		}
		_, err = r.do(ctx, clientv3.OpTxn(when(absent(r.layoutKey)), ops(
			clientv3.OpPut(r.layoutKey, encode(layoutRecord{versioned{formatVersion}, layout})),
			clientv3.OpPut(r.settlingKey, "", clientv3.WithLease(lease))), nil))
		if err != nil {
			return stored, err
		}
	}
}

func (r *Registry) grant(ctx context.Context, seconds int64) (id clientv3.LeaseID, err error) {
	err = r.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
		lease, err := client.Grant(ctx, seconds)
		if err == nil {
			id = lease.ID
		}
		return err
	})
	return id, err
}

// Read implements snowflake.Registry.
func (r *Registry) Read(ctx context.Context, number int64) (snowflake.Seen, error) {
	slots, err := r.read(ctx, r.key(number, ""))
	if len(slots) == 0 {
		return snowflake.Seen{Number: number}, err
	}
	return slots[0], nil
}

// List implements snowflake.Registry.
func (r *Registry) List(ctx context.Context) ([]snowflake.Seen, error) { return r.read(ctx, r.workers) }

func (r *Registry) read(ctx context.Context, prefix string) ([]snowflake.Seen, error) {
	response, err := r.do(ctx, clientv3.OpGet(prefix, clientv3.WithPrefix()))
	if err != nil {
		return nil, err
	}
	slots := map[int64]snowflake.Seen{}
	for _, kv := range response.Get().Kvs {
		number, leaf := r.splitKey(kv.Key)
		seen := slots[number]
		switch seen.Number = number; leaf {
		case "slot":
			var stored slotRecord
			if err := decode(kv.Key, kv.Value, &stored); err != nil {
				return nil, err
			}
			seen.Slot, seen.Stamp = stored.Slot, string(kv.Value)
		case "live":
			seen.Live, seen.SkewMs = true, r.presence.skewOf(number)
		default:
			continue
		}
		slots[number] = seen
	}
	return slices.SortedFunc(maps.Values(slots), func(a, b snowflake.Seen) int { return cmp.Compare(a.Number, b.Number) }), nil
}

// Swap implements snowflake.Registry.
func (r *Registry) Swap(ctx context.Context, seen snowflake.Seen, next snowflake.Slot) (bool, error) {
	response, err := r.swap(ctx, seen, next)
	return err == nil && response.Succeeded, err
}

// Claim implements snowflake.Registry.
func (r *Registry) Claim(ctx context.Context, seen snowflake.Seen, next snowflake.Slot) (bool, error) {
	response, err := r.swap(ctx, seen, next, absent(r.key(seen.Number, "live")), absent(r.settlingKey),
		clientv3.Compare(clientv3.CreateRevision(r.layoutKey), "=", r.pinnedAt))
	if err != nil || response.Succeeded {
		return err == nil, err
	}
	settling, layout := response.Responses[0].GetResponseRange().Kvs, response.Responses[1].GetResponseRange().Kvs
	if len(settling) > 0 || len(layout) == 0 || layout[0].CreateRevision != r.pinnedAt {
		return false, snowflake.ErrSettling
	}
	return false, nil
}

// swap compares values and not revisions, which start again after a wipe.
func (r *Registry) swap(ctx context.Context, seen snowflake.Seen, next snowflake.Slot, also ...clientv3.Cmp) (*clientv3.TxnResponse, error) {
	key := r.key(seen.Number, "slot")
	unchanged := clientv3.Compare(clientv3.Value(key), "=", seen.Stamp)
	if seen.Stamp == "" {
		unchanged = absent(key)
	}
	response, err := r.do(ctx, clientv3.OpTxn(append(also, unchanged),
		ops(clientv3.OpPut(key, encode(slotRecord{versioned{formatVersion}, next}))),
		ops(clientv3.OpGet(r.settlingKey), clientv3.OpGet(r.layoutKey))))
	return response.Txn(), err
}
