package cli

import (
	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/service/cluster"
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
		MaxSkew: n.settings.Snowflake.MaxSkew, File: n.dir.WorkerFile(), Home: home,
	}
	if s.etcd != nil {
		options.Registry = s.etcd.Registry()
		n.keep(s.etcd.Keep)
	} else if n.settings.Snowflake.Registry == config.RegistryDatabase {
		options.InDatabase = s.database.Registry
	}
	return options, err
}

// anyCluster lets a command use the database's slots, whichever cluster it is in.
func anyCluster(cluster.State) error { return nil }
