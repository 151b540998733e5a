// Package etcdstore keeps the cluster's worker slots and fences in etcd.
//
//	<prefix>/cluster                the cluster's ID, and its database's key
//	<prefix>/layout                 the snowflake layout
//	<prefix>/workers/<n>/slot       owner, floor and ceiling; no lease
//	<prefix>/workers/<n>/live       who is running, and its clock; leased
//	<prefix>/workers/waiting/<run>  the same for a node without a slot
//	<prefix>/fences/<tag>/<period>  a counter's mark
//	<prefix>/ceilings/<tag>/<period>  its term and ceiling
package etcdstore

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/status"
)

const (
	// formatVersion is the version of the JSON records.
	formatVersion = 1
	// callTimeout bounds the wait for one endpoint. A call waits for two at most,
	// and for one while etcd is known to fail.
	callTimeout = 700 * time.Millisecond
)

// Settings is how to reach etcd.
type Settings struct {
	Endpoints      []string
	Prefix         string
	User, Password string
	TLS            *tls.Config
	Log            *zap.Logger
}

// Store is a connection to etcd. It stays with one endpoint until that fails, so
// that a member which is frozen or cut off from the others spoils one call, and
// not every third.
type Store struct {
	settings  Settings
	endpoints []*endpoint
	inUse     atomic.Int64 // an index of endpoints
	lastErr   atomic.Pointer[error]
	capacity  atomic.Pointer[status.Capacity]
	// joined tells Keep that there is now a record to compare the endpoints by.
	joined chan struct{}
	// apart is the verdict of OneCluster.
	apart atomic.Pointer[problem.Error]
	// member is the value that the cluster key must have; see do.
	member atomic.Pointer[string]
}

// Open returns a store that connects on first use.
func Open(settings Settings) *Store {
	s := &Store{settings: settings, joined: make(chan struct{}, 1)}
	for _, address := range settings.Endpoints {
		s.endpoints = append(s.endpoints, newEndpoint(settings, address))
	}
	s.lastErr.Store(new(error))
	return s
}

// Err returns why the latest call failed, if it did. A full etcd answers reads,
// and yet is an error for as long as it is known to be full.
func (s *Store) Err() error {
	if apart := s.apart.Load(); apart != nil {
		return apart
	}
	err := *s.lastErr.Load()
	if c := s.capacity.Load(); err == nil && c != nil && c.Full {
		return errFull()
	}
	return err
}

// Close closes the connections.
func (s *Store) Close() (err error) {
	for _, e := range s.endpoints {
		err = errors.Join(err, e.close())
	}
	return err
}

// request is one exchange with an endpoint.
type request func(context.Context, *clientv3.Client) error

// ask makes a request that may be repeated.
func (s *Store) ask(ctx context.Context, r request) error { return s.note(ctx, s.try(ctx, r, true)) }

// try goes round the endpoints until one gives an answer, good or bad.
func (s *Store) try(ctx context.Context, r request, repeatable bool) (err error) {
	patience := callTimeout * 3 / 2
	if *s.lastErr.Load() != nil {
		patience = callTimeout / 2
	}
	began, first, count := time.Now(), s.inUse.Load(), int64(len(s.endpoints))
	for i := range count {
		at := (first + i) % count
		failure := s.endpoints[at].call(ctx, r)
		if failure == nil || ctx.Err() != nil || !endpointsFault(failure) {
			return failure
		}
		if s.inUse.CompareAndSwap(at, (at+1)%count) && count > 1 && *s.lastErr.Load() == nil {
			s.settings.Log.Warn("leaving an etcd endpoint", zap.String("endpoint", s.endpoints[at].address), zap.Error(failure))
		}
		// One that cannot be reached says least of what is wrong.
		if err == nil || unreachable(err) {
			err = failure
		}
		if !repeatable && !withoutEffect(failure) || time.Since(began) > patience {
			break
		}
	}
	return err
}

// note explains the outcome of a call, and keeps it for Err.
func (s *Store) note(ctx context.Context, err error) error {
	if err = explain(err); ctx.Err() != nil {
		return err
	}
	if errors.Is(err, ErrFull) {
		s.noteFull()
		return err
	}
	switch before := *s.lastErr.Swap(&err); {
	case err != nil && problem.Detail(err) != problem.Detail(before):
		s.settings.Log.Error("etcd is unavailable", zap.Strings("endpoints", s.settings.Endpoints), zap.Error(err))
	case err == nil && before != nil:
		s.settings.Log.Info("etcd is back")
	}
	return err
}

// send runs one operation, which may be a transaction.
func (s *Store) send(ctx context.Context, op clientv3.Op) (response clientv3.OpResponse, err error) {
	err = s.try(ctx, func(ctx context.Context, client *clientv3.Client) (err error) {
		response, err = client.Do(ctx, op)
		return err
	}, !writes(op))
	return response, s.note(ctx, err)
}

func writes(op clientv3.Op) bool {
	if !op.IsTxn() {
		return !op.IsGet()
	}
	_, then, otherwise := op.Txn()
	return slices.ContainsFunc(then, writes) || slices.ContainsFunc(otherwise, writes)
}

func ops(list ...clientv3.Op) []clientv3.Op { return list }

func when(list ...clientv3.Cmp) []clientv3.Cmp { return list }

func absent(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }

// versioned is the head of every JSON record.
type versioned struct {
	Version int `json:"version"`
}

func (v versioned) version() int { return v.Version }

type record interface{ version() int }

func encode(r record) string {
	data, _ := json.Marshal(r) // records hold only strings and integers
	return string(data)
}

func decode(key, value []byte, r record) error {
	if err := json.Unmarshal(value, r); err != nil || r.version() != formatVersion {
		return problem.New(problem.Unavailable, "etcd has bad data: the key %q is not a record of version %d; upgrade Frond, or choose another etcd.prefix", key, formatVersion).
			Because(err).ForOperator()
	}
	return nil
}
