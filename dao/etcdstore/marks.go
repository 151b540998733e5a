package etcdstore

import (
	"context"
	"math"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/segment"
)

const (
	pageSize = 2000
	// mostOps stays inside etcd's default limit of 128 for one transaction.
	mostOps = 100
)

// Marks is the cluster's fence. It implements segment.SharedMarks.
type Marks struct {
	*Store
	prefix string
}

// Marks returns the fence.
func (s *Store) Marks() *Marks { return &Marks{s, s.settings.Prefix + "/fences/"} }

// moveOp stores mark if its key is absent, or holds the same kind with an end of
// at most start. Otherwise it reads the key.
func (m *Marks) moveOp(mark segment.Mark, start int64) clientv3.Op {
	key, put := m.prefix+mark.Key(), clientv3.OpPut(m.prefix+mark.Key(), mark.Value())
	lowest, highest := mark, mark
	lowest.End, highest.End = 0, start
	// etcd compares with < and > only: a prefix sorts just below the lowest
	// value, and one more byte just above the highest.
	return clientv3.OpTxn(
		when(clientv3.Compare(clientv3.Value(key), ">", strings.TrimRight(lowest.Value(), "0")),
			clientv3.Compare(clientv3.Value(key), "<", highest.Value()+"\x00")),
		ops(put),
		ops(clientv3.OpTxn(when(absent(key)), ops(put), ops(clientv3.OpGet(key)))))
}

// Move implements segment.SharedMarks.
func (m *Marks) Move(ctx context.Context, mark segment.Mark, start int64) (inTheWay segment.Mark, moved bool, err error) {
	response, err := m.do(ctx, m.moveOp(mark, start))
	if err != nil {
		return segment.Mark{}, false, err
	}
	if txn := response.Txn(); !txn.Succeeded {
		if inner := txn.Responses[0].GetResponseTxn(); !inner.Succeeded {
			inTheWay, err = m.parse(inner.Responses[0].GetResponseRange().Kvs[0])
			return inTheWay, false, err
		}
	}
	return segment.Mark{}, true, nil
}

// Probe implements segment.SharedMarks. Its put is never reached, so it makes no
// revision, but it sends the request down the path of a write.
func (m *Marks) Probe(ctx context.Context) (int64, error) {
	never := clientv3.Compare(clientv3.Version(m.prefix), "=", math.MaxInt64)
	response, err := m.do(ctx, clientv3.OpTxn(when(never), ops(clientv3.OpPut(m.prefix, "")), nil))
	if err != nil {
		return 0, err
	}
	return response.Txn().Header.Revision, nil
}

// Page implements segment.Marks.
func (m *Marks) Page(ctx context.Context, afterKey string) ([]segment.Mark, error) {
	response, err := m.do(ctx, clientv3.OpGet(m.prefix+afterKey+"\x00",
		clientv3.WithRange(clientv3.GetPrefixRangeEnd(m.prefix)), clientv3.WithLimit(pageSize)))
	if err != nil {
		return nil, err
	}
	page := make([]segment.Mark, len(response.Get().Kvs))
	for i, kv := range response.Get().Kvs {
		if page[i], err = m.parse(kv); err != nil {
			return nil, err
		}
	}
	return page, nil
}

// Raise implements segment.Marks. It reads first, because most marks are
// already there and a read costs etcd no disk write.
func (m *Marks) Raise(ctx context.Context, marks ...segment.Mark) error {
	for chunk := range slices.Chunk(marks, mostOps) {
		var reads, moves []clientv3.Op
		for _, mark := range chunk {
			reads = append(reads, clientv3.OpGet(m.prefix+mark.Key()))
		}
		response, err := m.do(ctx, clientv3.OpTxn(nil, reads, nil))
		if err != nil {
			return err
		}
		for i, mark := range chunk {
			var stored segment.Mark
			if kvs := response.Txn().Responses[i].GetResponseRange().Kvs; len(kvs) > 0 {
				if stored, err = m.parse(kvs[0]); err != nil {
					return err
				}
			}
			if mark.Supersedes(stored) {
				moves = append(moves, m.moveOp(mark, mark.End))
			}
		}
		if len(moves) > 0 {
			if _, err := m.do(ctx, clientv3.OpTxn(nil, moves, nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Marks) parse(kv *mvccpb.KeyValue) (segment.Mark, error) {
	mark, err := segment.ParseMark(string(kv.Key[len(m.prefix):]), string(kv.Value))
	if err != nil {
		return mark, problem.New(problem.Unavailable, "in etcd, %s", err).ForOperator()
	}
	return mark, nil
}
