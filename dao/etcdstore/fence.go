package etcdstore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/segment"
)

const (
	pageSize = 2000
	// mostCounters keeps two reads for each inside etcd's default limit of 128
	// operations in one transaction.
	mostCounters = 60
	// ceilingForm is the version, the ceiling, where the term took over, and the term.
	ceilingForm = "1 %d %d %s"
)

// Fence is the cluster's fence. It implements segment.Fence. A counter's record
// is two keys, because the released nodes parse the mark's value exactly.
type Fence struct {
	*Store
	marks, ceilings string
}

// Fence returns the fence.
func (s *Store) Fence() *Fence {
	return &Fence{s, s.settings.Prefix + "/fences/", s.settings.Prefix + "/ceilings/"}
}

func (f *Fence) keys(c segment.Counter) [2]string {
	return [2]string{f.marks + c.Key(), f.ceilings + c.Key()}
}

func values(r segment.Record) (v [2]string) {
	if r.Fingerprint != "" {
		v[0] = segment.Mark{Fingerprint: r.Fingerprint, End: r.Mark}.Value()
	}
	if r.Term != "" {
		v[1] = fmt.Sprintf(ceilingForm, r.Ceiling, r.TakenFrom, r.Term)
	}
	return v
}

func parseRecord(c segment.Counter, stored [2]string) (r segment.Record, err error) {
	if stored[0] != "" {
		mark, err := segment.ParseMark(c.Key(), stored[0])
		if err != nil {
			return r, badData(err)
		}
		r.Fingerprint, r.Mark = mark.Fingerprint, mark.End
	}
	_, _ = fmt.Sscanf(stored[1], ceilingForm, &r.Ceiling, &r.TakenFrom, &r.Term) // writing it again is the stricter check
	if values(r) != stored || min(r.Ceiling, r.TakenFrom) < 0 {
		return r, badData(fmt.Errorf("the ceiling %q holds %.80q, which is not of version 1", c.Key(), stored[1]))
	}
	return r, nil
}

func badData(err error) error {
	return problem.New(problem.Unavailable, "in etcd, %s", err).ForOperator()
}

func (f *Fence) reads(counters []segment.Counter) (reads []clientv3.Op) {
	for _, c := range counters {
		keys := f.keys(c)
		reads = append(reads, clientv3.OpGet(keys[0]), clientv3.OpGet(keys[1]))
	}
	return reads
}

// recordsIn parses the answers to reads. It returns the records that it can,
// and the error of one that it cannot.
func recordsIn(answers []*etcdserverpb.ResponseOp, counters []segment.Counter) (found []segment.Record, bad error) {
	for i, c := range counters {
		record, err := parseRecord(c, [2]string{valueIn(answers[2*i]), valueIn(answers[2*i+1])})
		if found = append(found, record); err != nil {
			bad = err
		}
	}
	return found, bad
}

// Swap implements segment.Fence.
func (f *Fence) Swap(ctx context.Context, counters []segment.Counter, old, next []segment.Record) ([]segment.Record, error) {
	var unchanged []clientv3.Cmp
	var writes []clientv3.Op
	for i, c := range counters {
		before, after := values(old[i]), values(next[i])
		for part, key := range f.keys(c) {
			if unchanged = append(unchanged, holds(key, before[part])); after[part] != before[part] {
				writes = append(writes, clientv3.OpPut(key, after[part]))
			}
		}
	}
	response, err := f.do(ctx, clientv3.OpTxn(unchanged, writes, f.reads(counters)))
	if err != nil || response.Txn().Succeeded {
		return nil, err
	}
	return recordsIn(response.Txn().Responses, counters)
}

// Read implements segment.Fence.
func (f *Fence) Read(ctx context.Context, counters []segment.Counter) (records []segment.Record, err error) {
	for chunk := range slices.Chunk(counters, mostCounters) {
		response, err := f.do(ctx, clientv3.OpTxn(nil, f.reads(chunk), nil))
		if err != nil {
			return nil, err
		}
		found, _ := recordsIn(response.Txn().Responses, chunk) // the tag's next fetch reports a bad one
		records = append(records, found...)
	}
	return records, nil
}

// Probe implements segment.Fence.
func (f *Fence) Probe(ctx context.Context) (int64, error) {
	response, err := f.do(ctx, trialWrite(f.marks))
	if err != nil {
		return 0, err
	}
	return response.Txn().Header.Revision, nil
}

// Page implements segment.Marks.
func (f *Fence) Page(ctx context.Context, after segment.Counter) ([]segment.Mark, error) {
	response, err := f.do(ctx, clientv3.OpGet(f.marks+after.KeyAfter(),
		clientv3.WithRange(clientv3.GetPrefixRangeEnd(f.marks)), clientv3.WithLimit(pageSize)))
	if err != nil {
		return nil, err
	}
	page := make([]segment.Mark, len(response.Get().Kvs))
	for i, kv := range response.Get().Kvs {
		if page[i], err = segment.ParseMark(strings.TrimPrefix(string(kv.Key), f.marks), string(kv.Value)); err != nil {
			return nil, badData(err)
		}
	}
	return page, nil
}
