package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/frond-id/frond/api"
	"github.com/frond-id/frond/api/transport"
	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/uuid"
)

// drainLimit is how long a stop waits for callers who do not read their answers.
const drainLimit = 10 * time.Second

func newServe(version string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve IDs until SIGTERM, then drain", Args: cobra.NoArgs,
		Long: "Serve IDs until SIGTERM, then drain.\n\nEach flag is also a variable and a key of the YAML file: --mysql-dsn, FROND_MYSQL_DSN, mysql.dsn.\nA flag wins over a variable, and a variable over the file.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			return serve(cmd.Context(), settings, version, newLogger(settings))
		},
	}
	config.AddFlags(cmd.Flags(), "")
	return cmd
}

func newLogger(settings *config.Config) *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout(snowflake.TimeFormat)
	encoder := zapcore.NewConsoleEncoder(encoding)
	if settings.LogFormat == "json" {
		encoder = zapcore.NewJSONEncoder(encoding)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), settings.LogLevel))
}

func serve(ctx context.Context, settings *config.Config, version string, log *zap.Logger) error {
	for _, warning := range settings.Warnings {
		log.Warn(warning)
	}
	serving, err := settings.ForServing()
	if err != nil {
		return err
	}
	// The port comes first, so that a start which fails on it has changed nothing.
	listener, err := listen(ctx, settings)
	if err != nil {
		return err
	}
	n, err := openNode(settings, serving, version, log)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer n.close()

	server := transport.NewServer(listener, serving.ServerTLS, api.New(api.Options{
		Node: n.Node, Admin: n.admin, UUIDs: uuid.NewGenerator(time.Now), Metrics: n.metrics, Log: log,
		Tokens: api.Tokens{Admin: n.adminToken, Read: settings.ReadToken, Clients: settings.ClientTokens},
	}))
	served := make(chan error, 1)
	go func() { served <- server.Serve() }()
	n.greet(listener.Addr())

	select {
	case err = <-served:
	case err = <-n.Fatal:
	case <-ctx.Done():
		log.Info("draining", zap.Stringer("delay", settings.ShutdownDelay))
		n.Drain()
		server.Drain()
		time.Sleep(settings.ShutdownDelay)
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		log.Warn("some connections were cut", zap.Error(err))
	}
	return err
}

func listen(ctx context.Context, settings *config.Config) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; free the port, or set another with --listen or FROND_LISTEN", err)
	}
	return listener, nil
}

// greet logs what the node serves and how to try it.
func (n *openedNode) greet(address net.Addr) {
	n.log.Info("serving", zap.Stringer("address", address), zap.String("version", n.Version), zap.String("node", n.Name), zap.String("data_dir", n.dir.Path()))
	base := localURL(n.settings, address.String())
	if n.settings.AdminToken == "" {
		n.log.Info("the admin token is in a file", zap.String("path", n.dir.TokenPath()))
	}
	n.log.Info("console: " + base + "/console/")
	if n.Tags != nil {
		if n.settings.UsesMySQL() {
			n.log.Info("add a tag: frond tag add demo")
		}
		n.log.Info("try: curl " + base + "/api/segment/get/demo")
	}
	if n.Holder != nil {
		n.log.Info("try: curl " + base + "/api/snowflake/get/demo")
		n.log.Info("snowflake layout", zap.Stringer("layout", n.Layout), zap.String("runs_out", snowflake.FormatMs(n.Layout.LastMs())))
	}
}

// localURL returns how this machine reaches a node that listens on address.
func localURL(settings *config.Config, address string) string {
	host, port, _ := net.SplitHostPort(address)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	scheme := "http://"
	if settings.TLS.Cert != "" {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, port)
}
