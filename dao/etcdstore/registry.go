package etcdstore

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

type layoutRecord struct {
	versioned
	snowflake.Layout
}

type slotRecord struct {
	versioned
	snowflake.Slot
}

// Registry is the cluster's worker slots. It implements snowflake.Registry.
type Registry struct {
	*Store
	layoutKey, workers string
	presence           presence
}

// Registry returns the slots, for one run of a node.
func (s *Store) Registry() *Registry {
	return &Registry{Store: s, layoutKey: s.settings.Prefix + "/layout", workers: s.settings.Prefix + "/workers/"}
}

// Source implements snowflake.Registry.
func (r *Registry) Source() snowflake.Source { return snowflake.FromEtcd }

func (r *Registry) key(number int64, leaf string) string {
	return r.workers + strconv.FormatInt(number, 10) + "/" + leaf
}

// splitKey returns a key's slot, and its last part.
func (r *Registry) splitKey(key []byte) (number int64, leaf string) {
	text, leaf, _ := strings.Cut(string(key[len(r.workers):]), "/")
	if text == waiting {
		return snowflake.NoSlot, waiting
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, ""
	}
	return number, leaf
}

// Layout implements snowflake.Registry. Like List, it needs no cluster joined.
func (r *Registry) Layout(ctx context.Context) (snowflake.Layout, bool, error) {
	return layoutIn(r.send(ctx, clientv3.OpGet(r.layoutKey)))
}

func layoutIn(response clientv3.OpResponse, err error) (snowflake.Layout, bool, error) {
	if err != nil || len(response.Get().Kvs) == 0 {
		return snowflake.Layout{}, false, err
	}
	var stored layoutRecord
	kv := response.Get().Kvs[0]
	err = decode(kv.Key, kv.Value, &stored)
	return stored.Layout, true, err
}

// Pin implements snowflake.Registry.
func (r *Registry) Pin(ctx context.Context, layout snowflake.Layout) (snowflake.Layout, error) {
	for {
		stored, found, err := layoutIn(r.do(ctx, clientv3.OpGet(r.layoutKey)))
		if errors.Is(err, cluster.ErrNotJoined) {
			return stored, cmp.Or(r.Err(), err) // what has kept the node from joining says more
		} else if err != nil || found {
			return stored, err
		}
		// The settling key is what makes nodes of earlier releases wait for the holders.
		lease, err := r.grant(ctx, snowflake.SettlingTime)
		if err != nil {
			return layout, err
		}
		_, err = r.do(ctx, clientv3.OpTxn(when(absent(r.layoutKey)), ops(
			clientv3.OpPut(r.layoutKey, encode(layoutRecord{versioned{formatVersion}, layout})),
			clientv3.OpPut(r.settings.Prefix+"/settling", "", clientv3.WithLease(lease))), nil))
		if err != nil {
			return layout, err
		}
	}
}

func (r *Registry) grant(ctx context.Context, life time.Duration) (id clientv3.LeaseID, err error) {
	err = r.ask(ctx, func(ctx context.Context, client *clientv3.Client) error {
		lease, err := client.Grant(ctx, int64(life.Seconds()))
		if err == nil {
			id = lease.ID
		}
		return err
	})
	return id, err
}

// Read implements snowflake.Registry.
func (r *Registry) Read(ctx context.Context, number int64) (snowflake.Entry, error) {
	response, err := r.do(ctx, clientv3.OpGet(r.key(number, ""), clientv3.WithPrefix()))
	if err != nil {
		return snowflake.Entry{}, err
	}
	entries, err := r.entries(response.Get().Kvs)
	if len(entries) == 0 {
		return snowflake.Entry{Number: number}, err
	}
	return entries[0], nil
}

// List implements snowflake.Registry.
func (r *Registry) List(ctx context.Context) ([]snowflake.Entry, error) {
	response, err := r.send(ctx, clientv3.OpGet(r.workers, clientv3.WithPrefix()))
	if err != nil {
		return nil, err
	}
	return r.entries(response.Get().Kvs)
}

func (r *Registry) entries(kvs []*mvccpb.KeyValue) ([]snowflake.Entry, error) {
	byNumber := map[int64]snowflake.Entry{}
	for _, kv := range kvs {
		number, leaf := r.splitKey(kv.Key)
		entry := byNumber[number]
		switch entry.Number = number; leaf {
		case "slot":
			var stored slotRecord
			if err := decode(kv.Key, kv.Value, &stored); err != nil {
				return nil, err
			}
			entry.Slot, entry.Stored = stored.Slot, string(kv.Value)
		case live:
			entry.Live = true
		default:
			continue
		}
		byNumber[number] = entry
	}
	return snowflake.InOrder(byNumber), nil
}

// Swap implements snowflake.Registry.
func (r *Registry) Swap(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	response, err := r.swap(ctx, read, next, nil)
	return err == nil && response.Succeeded, err
}

// Claim implements snowflake.Registry.
func (r *Registry) Claim(ctx context.Context, read snowflake.Entry, next snowflake.Slot) (bool, error) {
	own := r.presence.published
	if own.key == "" {
		return false, snowflake.ErrSettling
	}
	response, err := r.swap(ctx, read, next, ops(clientv3.OpGet(own.key)),
		absent(r.key(read.Number, live)), clientv3.Compare(clientv3.Value(own.key), "=", own.value))
	if err != nil || response.Succeeded {
		return err == nil, err
	}
	if !own.in(response.Responses[0].GetResponseRange().Kvs) {
		return false, snowflake.ErrSettling
	}
	return false, nil
}

// swap compares values and not revisions, which go back after a restore.
func (r *Registry) swap(ctx context.Context, read snowflake.Entry, next snowflake.Slot, otherwise []clientv3.Op, also ...clientv3.Cmp) (*clientv3.TxnResponse, error) {
	key := r.key(read.Number, "slot")
	unchanged := clientv3.Compare(clientv3.Value(key), "=", read.Stored)
	if read.Stored == "" {
		unchanged = absent(key)
	}
	response, err := r.do(ctx, clientv3.OpTxn(append(also, unchanged), ops(clientv3.OpPut(key, encode(slotRecord{versioned{formatVersion}, next}))), otherwise))
	return response.Txn(), err
}
