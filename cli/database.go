package cli

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/dao/sqlstore"
)

// openDatabase opens the shared database, or else the embedded one.
func openDatabase(ctx context.Context, settings *config.Config, serving config.Serving, dir *datadir.Dir, log *zap.Logger) (*sqlstore.Store, error) {
	if settings.UsesMySQL() {
		return sqlstore.OpenMySQL(ctx, mysqlSettings(settings, serving, settings.UsesEtcd, log))
	}
	return sqlstore.OpenSQLite(dir.DatabasePath(), time.Now)
}

func mysqlSettings(settings *config.Config, serving config.Serving, fenced func() bool, log *zap.Logger) sqlstore.MySQL {
	return sqlstore.MySQL{DSN: settings.MySQL.DSN, Hosts: settings.MySQL.Hosts, TLS: serving.MySQLTLS, Fenced: fenced, Log: log}
}
