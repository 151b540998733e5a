// Package etcdstore keeps the cluster's worker slots and fences in etcd.
//
//	<prefix>/layout                 the snowflake layout
//	<prefix>/settling               present for the layout key's first seconds
//	<prefix>/workers/<n>/slot       owner, floor and ceiling; no lease
//	<prefix>/workers/<n>/live       who is running, and its clock; leased
//	<prefix>/fences/<tag>/<period>  a counter's mark
package etcdstore

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/frond-id/frond/problem"
)

const (
	// formatVersion is the version of the JSON records.
	formatVersion = 1
	// callTimeout bounds every call; one without a deadline would wait for ever.
	// Three fit in a caller's wait: two to find etcd gone, and one more by another
	// node that holds the tag's row.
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

// Store is a connection to etcd.
type Store struct {
	settings Settings
	// client is made by the first call that can: with a password, making one
	// takes a round trip, and a node must start while etcd is down.
	client     atomic.Pointer[clientv3.Client]
	connecting chan struct{} // a lock
	lastErr    atomic.Pointer[error]
	// member is the value that the cluster key must have; see do.
	member atomic.Pointer[string]
}

// Open returns a store that connects on first use.
func Open(settings Settings) *Store {
	s := &Store{settings: settings, connecting: make(chan struct{}, 1)}
	s.lastErr.Store(new(error))
	return s
}

// Err returns why the latest call failed, if it did.
func (s *Store) Err() error { return *s.lastErr.Load() }

// Close closes the connection.
func (s *Store) Close() error {
	if client := s.client.Load(); client != nil {
		return client.Close()
	}
	return nil
}

func (s *Store) connect(ctx context.Context) (*clientv3.Client, error) {
	if client := s.client.Load(); client != nil {
		return client, nil
	}
	select {
	case s.connecting <- struct{}{}:
		defer func() { <-s.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if client := s.client.Load(); client != nil {
		return client, nil
	}
	// gRPC's own backoff grows to two minutes.
	reconnect := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 400 * time.Millisecond}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: s.settings.Endpoints, Username: s.settings.User, Password: s.settings.Password, TLS: s.settings.TLS,
		DialTimeout: time.Second, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 2 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 2 * time.Second})},
		Logger:      zap.NewNop(),
	})
	if err == nil {
		s.client.Store(client)
	}
	return client, err
}

// call runs one request under the timeout, and notes how etcd is.
func (s *Store) call(ctx context.Context, request func(context.Context, *clientv3.Client) error) error {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	client, err := s.connect(limited)
	if err == nil {
		// Connecting has its own timeout, and may have used this one up.
		limited, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		err = request(limited, client)
	}
	if err = explain(err); ctx.Err() != nil {
		return err
	}
	switch before := *s.lastErr.Swap(&err); {
	case err != nil && before == nil:
		s.settings.Log.Error("etcd is unavailable", zap.Strings("endpoints", s.settings.Endpoints), zap.Error(err))
	case err == nil && before != nil:
		s.settings.Log.Info("etcd is back")
	}
	return err
}

// send runs one operation, which may be a transaction.
func (s *Store) send(ctx context.Context, op clientv3.Op) (response clientv3.OpResponse, err error) {
	err = s.call(ctx, func(ctx context.Context, client *clientv3.Client) (err error) {
		response, err = client.Do(ctx, op)
		return err
	})
	return response, err
}

// ErrCredentials is the cause of a refusal that comes from a wrong setting.
var ErrCredentials = errors.New("check etcd.user and etcd.password, and the user's role on etcd.prefix")

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, rpctypes.ErrAuthFailed), errors.Is(err, rpctypes.ErrUserEmpty), errors.Is(err, rpctypes.ErrPermissionDenied):
		return problem.New(problem.Unavailable, "etcd refuses this node's user or password").Because(fmt.Errorf("%w: %w", err, ErrCredentials))
	}
	return problem.New(problem.Unavailable, "etcd does not answer; restore it, or try another node").Because(err)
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
		return problem.New(problem.Unavailable, "the etcd key %q is not a record of version %d; upgrade Frond, or choose another etcd.prefix", key, formatVersion).
			Because(err).ForOperator()
	}
	return nil
}
