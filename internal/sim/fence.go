package sim

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
)

// fenceKeys is what etcd holds beside the worker slots.
type fenceKeys struct {
	cluster  cluster.EtcdRecord
	records  map[segment.Counter]segment.Record
	revision int64
}

func newFenceKeys() fenceKeys { return fenceKeys{records: map[segment.Counter]segment.Record{}} }

func (k fenceKeys) clone() fenceKeys {
	k.records = maps.Clone(k.records)
	return k
}

// Record returns a counter's record.
func (e *Etcd) Record(counter segment.Counter) segment.Record {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.fence.records[counter]
}

// EtcdClient is one process's connection. It implements cluster.Etcd and segment.Fence.
type EtcdClient struct {
	route route
	etcd  *Etcd
}

// Client returns a connection that nothing can break.
func (e *Etcd) Client() EtcdClient { return EtcdClient{direct(), e} }

// joined runs effect, as call does, if etcd holds the record that the process has joined.
func joined[T any](ctx context.Context, c EtcdClient, op Op, effect func() T) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	member := c.route.process.member.Load()
	got, err := call(ctx, c.route, op, &c.etcd.mu, func() (o outcome) {
		if member == nil || *member != c.etcd.fence.cluster {
			return outcome{err: cluster.NotJoined("etcd")}
		}
		return outcome{result: effect()}
	})
	return got.result, cmp.Or(err, got.err)
}

// Join implements cluster.Etcd.
func (c EtcdClient) Join(r cluster.EtcdRecord) { c.route.process.member.Store(&r) }

// ReadCluster implements cluster.Etcd.
func (c EtcdClient) ReadCluster(ctx context.Context) (cluster.EtcdState, error) {
	return call(ctx, c.route, opOther, &c.etcd.mu, func() cluster.EtcdState {
		return cluster.EtcdState{EtcdRecord: c.etcd.fence.cluster, Unused: c.etcd.fence.cluster.ID == "" && c.etcd.unused()}
	})
}

// SwapCluster implements cluster.Etcd.
func (c EtcdClient) SwapCluster(ctx context.Context, old, next cluster.EtcdRecord) error {
	return send(ctx, c.route, OpFound, &c.etcd.mu, func() {
		if keys := &c.etcd.fence; keys.cluster == old {
			keys.cluster = next
			keys.revision++
		}
	})
}

func (k *fenceKeys) read(counters []segment.Counter) (records []segment.Record) {
	for _, counter := range counters {
		records = append(records, k.records[counter])
	}
	return records
}

// Swap implements segment.Fence.
func (c EtcdClient) Swap(ctx context.Context, counters []segment.Counter, old, next []segment.Record) ([]segment.Record, error) {
	return joined(ctx, c, OpMove, func() []segment.Record {
		keys := &c.etcd.fence
		if found := keys.read(counters); !slices.Equal(found, old) {
			return found
		}
		for i, counter := range counters {
			keys.records[counter] = next[i]
		}
		keys.revision++
		return nil
	})
}

// Read implements segment.Fence.
func (c EtcdClient) Read(ctx context.Context, counters []segment.Counter) ([]segment.Record, error) {
	return joined(ctx, c, opOther, func() []segment.Record { return c.etcd.fence.read(counters) })
}

// Probe implements segment.Fence.
func (c EtcdClient) Probe(ctx context.Context) (int64, error) {
	return joined(ctx, c, OpProbe, func() int64 { return c.etcd.fence.revision })
}

// Page implements segment.Marks.
func (c EtcdClient) Page(ctx context.Context, after segment.Counter) ([]segment.Mark, error) {
	return joined(ctx, c, opOther, func() (page []segment.Mark) {
		for counter, record := range c.etcd.fence.records {
			if counter.Key() >= after.KeyAfter() {
				page = append(page, segment.Mark{Counter: counter, Fingerprint: record.Fingerprint, End: record.Mark})
			}
		}
		slices.SortFunc(page, func(a, b segment.Mark) int { return cmp.Compare(a.Key(), b.Key()) })
		return page
	})
}
