package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/frond-id/frond/api"
	"github.com/frond-id/frond/api/gate"
	"github.com/frond-id/frond/api/resp"
	"github.com/frond-id/frond/api/transport"
	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/service/issuer"
	"github.com/frond-id/frond/service/uuid"
)

// storeFiles returns how many file descriptors are kept from callers: enough for
// four database hosts, beside etcd, the data directory and the runtime.
func storeFiles(settings *config.Config) int64 { return 224 + 4*settings.Connections }

// ports is where a node listens. redis is nil unless redis.listen is set.
type ports struct{ http, redis net.Listener }

func openPorts(ctx context.Context, settings *config.Config) (p ports, err error) {
	if p.http, err = new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen); err != nil {
		return p, fmt.Errorf("%w; free the port, or set another with --listen or FROND_LISTEN", err)
	}
	if settings.RedisListen == "" {
		return p, nil
	}
	if p.redis, err = new(net.ListenConfig).Listen(ctx, "tcp", settings.RedisListen); err != nil {
		return p, errors.Join(fmt.Errorf("%w; free the port, or set another with --redis-listen or FROND_REDIS_LISTEN", err), p.close())
	}
	return p, nil
}

func (p ports) close() error {
	if p.redis == nil {
		return p.http.Close()
	}
	return errors.Join(p.http.Close(), p.redis.Close())
}

// fronts is the servers on a node's ports.
type fronts struct {
	http  *transport.Server
	redis *resp.Server
}

// startFronts serves until shutdown, which must come before ctx ends.
func startFronts(ctx context.Context, n *openedNode, p ports, live *reloader) fronts {
	ids := &issuer.Issuer{UUIDs: uuid.NewGenerator(time.Now), Metrics: n.metrics}
	if n.Tags != nil {
		ids.Tags = n.Tags
	}
	if n.Holder != nil {
		ids.Snowflakes = n.Holder.Generator
	}
	secure := live.serverTLS()
	most, seldom := gate.Fit(n.settings.MaxConnections, secure != nil, storeFiles(n.settings)), &rate.Sometimes{Interval: time.Minute}
	connections := gate.New(ctx, gate.Options{IdleTimeout: n.settings.IdleTimeout, Most: most, Full: func() {
		seldom.Do(func() {
			n.log.Warn("connections are at their limit, and further callers wait; add nodes, lower idle_timeout, or raise max_connections and ulimit -n", zap.Int64("limit", most))
		})
	}})
	n.metrics.ShowConnections(connections.Open, most)

	f := fronts{http: transport.NewServer(connections.Listen(p.http, secure), api.New(api.Options{
		Node: n.Node, Admin: n.admin, Issuer: ids, Keyring: live.keyring, Metrics: n.metrics, Log: n.log,
	}))}
	go f.http.Serve()
	if p.redis != nil {
		f.redis = resp.NewServer(connections.Listen(p.redis, secure), resp.Options{Issuer: ids, Keyring: live.keyring, Version: n.Version, Log: n.log})
		go f.redis.Serve()
	}
	return f
}

func (f fronts) shutdown(ctx context.Context) error {
	var both errgroup.Group
	both.Go(func() error { return f.http.Shutdown(ctx) })
	if f.redis != nil {
		both.Go(func() error { return f.redis.Shutdown(ctx) })
	}
	return both.Wait()
}
