package cli

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/service/node"
)

func openEtcd(settings *config.Config, serving config.Serving, log *zap.Logger) *etcdstore.Store {
	e := settings.Etcd
	return etcdstore.Open(etcdstore.Settings{Endpoints: e.Endpoints, Prefix: e.Prefix, User: e.User, Password: e.Password, TLS: serving.EtcdTLS, Log: log})
}

func (n *openedNode) snowflakeOptions(s stores) (*node.SnowflakeOptions, error) {
	home, err := n.dir.Home(n.settings.NodeName)
	options := &node.SnowflakeOptions{
		Business: n.settings.Snowflake.Business, Pool: n.serving.Pool, Reserve: n.settings.Snowflake.Reserve,
		File: n.dir.WorkerFile(), Home: home,
	}
	if s.etcd != nil {
		registry := s.etcd.Registry()
		options.Registry = registry
		// It starts before the first claim, which makes the others show their clocks.
		n.keep(func(ctx context.Context) { registry.Watch(ctx, time.Now) })
	}
	return options, err
}
