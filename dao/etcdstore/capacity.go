package etcdstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/frond-id/frond/service/status"
)

const (
	capacityInterval = 5 * time.Second
	// defaultQuota stands in for the quota where etcd, before 3.6, does not report it.
	defaultQuota = 2 << 30
)

// Measure asks etcd how full it is.
func (s *Store) Measure(ctx context.Context) (c status.Capacity, err error) {
	// Its failure is not etcd's: some versions keep their status for the user root.
	err = s.try(ctx, func(ctx context.Context, client *clientv3.Client) error {
		// The client's own Status would open a connection, and log in, each time.
		report, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
		if err != nil {
			return clientv3.ContextError(ctx, err)
		}
		c = status.Capacity{
			Used:      float64(report.DbSize) / float64(cmp.Or(max(report.DbSizeQuota, 0), defaultQuota)),
			Full:      slices.ContainsFunc(report.Errors, func(text string) bool { return strings.Contains(text, "NOSPACE") }),
			Revisions: report.Header.Revision,
		}
		_, err = client.Get(ctx, s.settings.Prefix+"/layout", clientv3.WithRev(1), clientv3.WithSerializable())
		if c.Compacted = errors.Is(err, rpctypes.ErrCompacted); c.Compacted {
			return nil
		}
		return err
	}, true)
	return c, explain(err)
}

// Capacity returns how full etcd was when Keep last looked, or nil.
func (s *Store) Capacity() *status.Capacity { return s.capacity.Load() }

// Keep measures etcd and compares its endpoints until ctx ends, and logs each new warning.
func (s *Store) Keep(ctx context.Context) {
	var wasApart error
	for warned := ""; ctx.Err() == nil; {
		apart := s.OneCluster(ctx)
		if apart != nil && wasApart == nil {
			s.settings.Log.Error("etcd is set wrongly", zap.Error(apart))
		}
		wasApart = apart
		c, err := s.Measure(ctx)
		if err == nil {
			s.capacity.Store(&c)
		} else {
			s.capacity.Store(nil)
			_ = s.MayWrite(ctx) // which still shows a full etcd to Err
		}
		if warning := c.Warning(); err == nil && warning != warned {
			if warned = warning; warning != "" {
				s.settings.Log.Warn(warning, zap.Float64("quota_used", c.Used))
			}
		}
		select {
		case <-ctx.Done():
		case <-s.joined:
		case <-time.After(capacityInterval):
		}
	}
}

// noteFull keeps what a refused write has shown, until Keep looks again.
func (s *Store) noteFull() {
	full := status.Capacity{Used: 1}
	if c := s.capacity.Load(); c != nil {
		full = *c
	}
	full.Full = true
	s.capacity.Store(&full)
}

// MayWrite says why a write under the prefix would fail, and changes nothing.
func (s *Store) MayWrite(ctx context.Context) error {
	_, err := s.send(ctx, trialWrite(s.settings.Prefix+"/layout"))
	return err
}

// trialWrite takes the path of a write, on which etcd checks rights and space. Its
// put is never reached, so it makes no revision.
func trialWrite(key string) clientv3.Op {
	return clientv3.OpTxn(when(clientv3.Compare(clientv3.Version(key), "<", 0)), ops(clientv3.OpPut(key, "")), nil)
}
