package etcdstore

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/peer"
)

// endpoint is the connection to one address.
type endpoint struct {
	address string
	config  clientv3.Config
	// client is made by the first call that can: with a password, making one
	// takes a round trip, and a node must start while etcd is down.
	client     atomic.Pointer[clientv3.Client]
	connecting singleflight.Group
	redial     rate.Sometimes
}

func newEndpoint(settings Settings, address string) *endpoint {
	// gRPC's own backoff grows to two minutes.
	reconnect := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 400 * time.Millisecond}
	return &endpoint{address: address, redial: rate.Sometimes{Interval: time.Second}, config: clientv3.Config{
		Endpoints: []string{address}, Username: settings.User, Password: settings.Password, TLS: settings.TLS,
		DialTimeout: 3 * time.Second, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 2 * time.Second,
		Context:         clientv3.WithRequireLeader(context.Background()), // for the login and the streams
		MaxUnaryRetries: 2,                                                // the second is for a login that has expired
		DialOptions: []grpc.DialOption{
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 2 * time.Second}),
			grpc.WithChainUnaryInterceptor(failFast),
		},
		Logger: zap.NewNop(),
	}}
}

// unsentError is the failure of a request that never left this node.
type unsentError struct{ text string }

func (e unsentError) Error() string { return e.text }

// failFast ends a request when there is no connection, and says why there is
// none. etcd's client would wait for one, and then report only its deadline.
func failFast(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	var to peer.Peer
	err := invoke(ctx, method, req, reply, conn, append(options, grpc.WaitForReady(false), grpc.Peer(&to))...)
	if err != nil && to.Addr == nil {
		return unsentError{err.Error()}
	}
	return err
}

func (e *endpoint) connect(ctx context.Context) (*clientv3.Client, error) {
	if client := e.client.Load(); client != nil {
		return client, nil
	}
	connected := e.connecting.DoChan("", func() (any, error) {
		if client := e.client.Load(); client != nil {
			return client, nil
		}
		client, err := clientv3.New(e.config)
		if err == nil {
			e.client.Store(client)
		}
		return client, err
	})
	select {
	case result := <-connected:
		client, _ := result.Val.(*clientv3.Client)
		return client, result.Err
	case <-ctx.Done():
		return nil, unsentError{"no answer to the login"}
	}
}

// call makes one request. A member that has lost its leader would let it hang,
// unless told to refuse it.
func (e *endpoint) call(ctx context.Context, r request) error {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	client, err := e.connect(limited)
	if err != nil {
		return err
	}
	// The login may have used the time up.
	limited, cancel = context.WithTimeout(clientv3.WithRequireLeader(ctx), callTimeout)
	defer cancel()
	if err = r(limited, client); errors.Is(err, rpctypes.ErrNoLeader) {
		// Behind a load balancer, a new connection may lead to another member.
		e.redial.Do(func() { _ = e.close() })
	}
	return err
}

func (e *endpoint) close() error {
	if client := e.client.Swap(nil); client != nil {
		return client.Close()
	}
	return nil
}
