package etcdstore

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// do runs one operation, which may be a transaction.
func (s *Store) do(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	return s.send(ctx, op)
}
