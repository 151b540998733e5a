package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/service/snowflake"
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
			return serve(cmd.Context(), settings, version)
		},
	}
	config.AddFlags(cmd.Flags(), "")
	return cmd
}

func newLogger(settings *config.Config, level zapcore.LevelEnabler) *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout(snowflake.TimeFormat)
	encoder := zapcore.NewConsoleEncoder(encoding)
	if settings.LogFormat == "json" {
		encoder = zapcore.NewJSONEncoder(encoding)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level))
}

func serve(ctx context.Context, settings *config.Config, version string) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	level := zap.NewAtomicLevelAt(settings.LogLevel)
	log := newLogger(settings, level)
	for _, warning := range settings.Warnings {
		log.Warn(warning)
	}
	serving, err := settings.ForServing()
	if err != nil {
		return err
	}
	// The ports come first, so that a start which fails on one has changed nothing.
	p, err := openPorts(ctx, settings)
	if err != nil {
		return err
	}
	n, err := openNode(settings, serving, version, log)
	if err != nil {
		return errors.Join(err, p.close())
	}
	defer n.close()

	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	live := newReloader(n, level)
	f := startFronts(running, n, p, live)
	go live.keep(running, hangups)
	n.greet(p)

	select {
	case err = <-n.Fatal:
	case <-ctx.Done():
		log.Info("draining", zap.Stringer("delay", settings.ShutdownDelay))
		n.Drain()
		f.http.Drain()
		time.Sleep(settings.ShutdownDelay)
	}
	draining, cancel := context.WithTimeout(running, drainLimit)
	defer cancel()
	if err := f.shutdown(draining); err != nil {
		log.Warn("some connections were cut", zap.Error(err))
	}
	return err
}

// greet logs what the node serves and how to try it.
func (n *openedNode) greet(p ports) {
	address := p.http.Addr()
	n.log.Info("serving", zap.Stringer("address", address), zap.String("version", n.Version), zap.String("node", n.Name), zap.String("data_dir", n.dir.Path()))
	if p.redis != nil {
		n.log.Info("serving the Redis protocol", zap.Stringer("address", p.redis.Addr()))
	}
	if n.settings.Alone() {
		n.log.Warn("this node is standalone: a second one would issue the same IDs")
	}
	base := localURL(n.settings, address.String())
	if n.settings.AdminToken == "" {
		n.log.Info("the admin token is in a file", zap.String("path", n.dir.TokenPath()))
	}
	n.log.Info("console: " + base + "/console/")
	if n.Tags != nil {
		if n.settings.UsesDatabase() {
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
