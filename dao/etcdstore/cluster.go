package etcdstore

import (
	"context"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/service/cluster"
)

type clusterRecord struct {
	versioned
	ID       string `json:"id"`
	Key      string `json:"database_key"`
	Founding bool   `json:"founding"`
}

func (s *Store) clusterKey() string { return s.settings.Prefix + "/cluster" }

func clusterValue(r cluster.EtcdRecord) string {
	if r.ID == "" {
		return ""
	}
	return encode(clusterRecord{versioned{formatVersion}, r.ID, r.Key, r.Founding})
}

// holds compares a key's value, where "" stands for no key.
func holds(key, value string) clientv3.Cmp {
	if value == "" {
		return absent(key)
	}
	return clientv3.Compare(clientv3.Value(key), "=", value)
}

// valueIn returns what a read in a transaction found, and "" for no key.
func valueIn(read *etcdserverpb.ResponseOp) string {
	if kvs := read.GetResponseRange().Kvs; len(kvs) > 0 {
		return string(kvs[0].Value)
	}
	return ""
}

// ReadCluster implements cluster.Etcd.
func (s *Store) ReadCluster(ctx context.Context) (cluster.EtcdState, error) {
	// Every node pins the layout, so a prefix without one has had no node.
	response, err := s.send(ctx, clientv3.OpTxn(nil, ops(clientv3.OpGet(s.clusterKey()), clientv3.OpGet(s.settings.Prefix+"/layout")), nil))
	if err != nil {
		return cluster.EtcdState{}, err
	}
	value := valueIn(response.Txn().Responses[0])
	if value == "" {
		return cluster.EtcdState{Unused: valueIn(response.Txn().Responses[1]) == ""}, nil
	}
	var r clusterRecord
	err = decode([]byte(s.clusterKey()), []byte(value), &r)
	return cluster.EtcdState{EtcdRecord: cluster.EtcdRecord{Identity: cluster.Identity{ID: r.ID, Key: r.Key}, Founding: r.Founding}}, err
}

// SwapCluster implements cluster.Etcd.
func (s *Store) SwapCluster(ctx context.Context, old, next cluster.EtcdRecord) error {
	if err := s.OneCluster(ctx); err != nil {
		return err
	}
	_, err := s.send(ctx, clientv3.OpTxn(when(holds(s.clusterKey(), clusterValue(old))), ops(clientv3.OpPut(s.clusterKey(), clusterValue(next))), nil))
	return err
}

// Join implements cluster.Etcd.
func (s *Store) Join(r cluster.EtcdRecord) {
	if s.member.Swap(new(clusterValue(r))) == nil {
		s.joined <- struct{}{}
	}
}

// do runs one operation, which may be a transaction, if the prefix holds the
// record that the node has joined. The comparison goes beside a transaction's
// own and not around it, as etcd sends every nested one through its log.
func (s *Store) do(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	member := s.member.Load()
	if member == nil {
		return clientv3.OpResponse{}, cluster.NotJoined("etcd")
	}
	conditions, then, otherwise := when(), ops(op), ops()
	if op.IsTxn() {
		conditions, then, otherwise = op.Txn()
	}
	response, err := s.send(ctx, clientv3.OpTxn(
		append(slices.Clip(conditions), holds(s.clusterKey(), *member)), then, append(slices.Clip(otherwise), clientv3.OpGet(s.clusterKey()))))
	if err != nil {
		return response, err
	}
	txn := response.Txn()
	if last := len(txn.Responses) - 1; !txn.Succeeded {
		if valueIn(txn.Responses[last]) != *member {
			return clientv3.OpResponse{}, cluster.NotJoined("etcd")
		}
		txn.Responses = txn.Responses[:last]
	}
	switch {
	case op.IsGet():
		return (*clientv3.GetResponse)(txn.Responses[0].GetResponseRange()).OpResponse(), nil
	case op.IsPut():
		return (*clientv3.PutResponse)(txn.Responses[0].GetResponsePut()).OpResponse(), nil
	}
	return response, nil
}

// LiveNodes returns the names of the nodes that hold a lease on a worker slot.
func (s *Store) LiveNodes(ctx context.Context) (names []string, err error) {
	response, err := s.send(ctx, clientv3.OpGet(s.settings.Prefix+"/workers/", clientv3.WithPrefix()))
	if err != nil {
		return nil, err
	}
	for _, kv := range response.Get().Kvs {
		var live liveRecord
		if kv.Lease != 0 && decode(kv.Key, kv.Value, &live) == nil {
			names = append(names, live.Node)
		}
	}
	return names, nil
}
