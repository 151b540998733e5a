package cli

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/dao/sqlstore"
)

// openDatabase opens the shared database, or else the embedded one, and creates
// the tables that it lacks.
func openDatabase(ctx context.Context, settings *config.Config, serving config.Serving, dir *datadir.Dir, log *zap.Logger) (*sqlstore.Store, error) {
	if !settings.UsesDatabase() {
		return sqlstore.OpenSQLite(dir.DatabasePath(), time.Now)
	}
	return openShared(ctx, settings, serving, sqlstore.Options{Log: log})
}

// lookAtDatabase is openDatabase for a command that changes nothing.
func lookAtDatabase(ctx context.Context, settings *config.Config, serving config.Serving, dir *datadir.Dir, log *zap.Logger) (*sqlstore.Store, error) {
	if !settings.UsesDatabase() {
		return sqlstore.ReadSQLite(dir.DatabasePath())
	}
	return openShared(ctx, settings, serving, sqlstore.Options{LookOnly: true, Log: log})
}

func openShared(ctx context.Context, settings *config.Config, serving config.Serving, options sqlstore.Options) (*sqlstore.Store, error) {
	options.Table, options.Connections, options.Fenced = settings.Table, int(settings.Connections), settings.UsesEtcd()
	if settings.UsesPostgres() {
		return sqlstore.OpenPostgres(ctx, settings.Postgres.DSN, options)
	}
	return sqlstore.OpenMySQL(ctx, sqlstore.MySQL{DSN: settings.MySQL.DSN, Hosts: settings.MySQL.Hosts, TLS: serving.MySQLTLS}, options)
}
