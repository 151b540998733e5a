package cli

import (
	"context"

	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/dao/sqlstore"
)

func storesOf(*config.Config) struct{} { return struct{}{} }

func lookAtDatabase(ctx context.Context, settings *config.Config, serving config.Serving, dir *datadir.Dir, log *zap.Logger) (*sqlstore.Store, error) {
	return openDatabase(ctx, settings, serving, dir, log)
}
