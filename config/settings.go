package config

import (
	"slices"
	"strings"
)

// setting is one name that the file, the environment and the flags all know.
type setting struct {
	key      string // as in the file
	fallback string
	help     string
	set      func(text string) error
	// secret values are never shown, and may come from the file key+"_file".
	secret bool
	// list values may be a sequence in the file.
	list bool
	// verbatim values, such as passwords, keep the spaces around them.
	verbatim bool
	// commented values may have lines that start with # in their own file.
	commented bool
}

func (s setting) trim(text string) string {
	if s.verbatim {
		return strings.TrimRight(text, "\r\n")
	}
	return strings.TrimSpace(text)
}

func envName(key string) string {
	return "FROND_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func flagName(key string) string { return strings.NewReplacer(".", "-", "_", "-").Replace(key) }

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

func intoNew[T any](field **T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		*field = new(T)
		return into(*field, parse)(text)
	}
}

// settings returns every setting, bound to c, in the order they apply: a layout
// comes before what overrides its parts.
func (c *Config) settings() []setting {
	s, layout := &c.Snowflake, &c.Snowflake.Layout
	return slices.Concat([]setting{
		{key: "listen", fallback: "127.0.0.1:8080", help: "address to serve on", set: into(&c.Listen, parseListen)},
		{key: "redis.listen", help: "address to serve the Redis protocol on", set: into(&c.RedisListen, parseListen)},
		{key: "idle_timeout", fallback: "620s", help: "how long an idle connection stays open", set: into(&c.IdleTimeout, parseSecondOrMore)},
		{key: "max_connections", help: "connections past which callers wait (default 16384, or 5120 with TLS)", set: into(&c.MaxConnections, parsePositive)},
		{key: "standalone", fallback: "false", help: "let a node with neither a database nor etcd listen beyond loopback", set: into(&c.Standalone, parseBool)},
		{key: "shutdown_delay", fallback: "0s", help: "how long to keep serving, not ready, after SIGTERM", set: into(&c.ShutdownDelay, parseDuration)},
		{key: "data_dir", fallback: "data", help: "directory for this node's files", set: into(&c.DataDir, parseText)},
		{key: "node_name", help: "this node's name (default the host name)", set: into(&c.NodeName, parseText)},
		{key: "url", help: "node that the tag and health commands call (default from listen)", set: into(&c.URL, parseURL)},
		{key: "admin_token", secret: true, help: "token for the admin API (default generated, in admin.token)", set: into(&c.AdminToken, parseToken)},
		{key: "read_token", secret: true, help: "token for metrics and the admin API's GET routes", set: into(&c.ReadToken, parseToken)},
		{key: "client_tokens", list: true, secret: true, commented: true, help: "tokens, one of which callers must send to get IDs", set: into(&c.ClientTokens, listOf(parseToken))},
		{key: "tls.cert", help: "PEM certificate, to serve HTTPS", set: into(&c.TLS.Cert, parseText)},
		{key: "tls.key", help: "PEM key of that certificate", set: into(&c.TLS.Key, parseText)},
		{key: "log.format", fallback: "console", help: "console or json", set: into(&c.LogFormat, oneOf("console", "json"))},
		{key: "log.level", fallback: "info", help: "debug, info, warn or error", set: into(&c.LogLevel, parseLogLevel)},
	}, c.Database.settings(), []setting{
		{key: "etcd.endpoints", list: true, help: "etcd's members, as a host:port list", set: into(&c.Etcd.Endpoints, listOf(parseEndpoint))},
		{key: "etcd.prefix", fallback: "/frond", help: "start of Frond's keys in etcd", set: into(&c.Etcd.Prefix, parsePrefix)},
		{key: "etcd.user", help: "etcd user", set: into(&c.Etcd.User, parseText)},
		{key: "etcd.password", secret: true, verbatim: true, help: "that user's password", set: into(&c.Etcd.Password, parseText)},
		{key: "etcd.tls_ca", help: "PEM certificate of etcd's authority", set: into(&c.Etcd.TLS.CA, parseText)},
		{key: "etcd.tls_cert", help: "PEM client certificate for etcd", set: into(&c.Etcd.TLS.Cert, parseText)},
		{key: "etcd.tls_key", help: "PEM key of that certificate", set: into(&c.Etcd.TLS.Key, parseText)},

		{key: "segment.cover", fallback: "15m", help: "length of the database outage that buffers are sized for", set: into(&c.Cover, parseDuration)},
		{key: "segment.headroom", fallback: "100", help: "ranges that a counter may go on while etcd is away, and so what a failover skips", set: into(&c.Headroom, parsePositive)},

		{key: "snowflake.layout", fallback: "leaf", help: "leaf, twitter, shardingsphere or js53", set: into(layout, parseLayout)},
		{key: "snowflake.epoch", help: "RFC 3339 time or Unix milliseconds (default the layout's)", set: into(&layout.EpochMs, parseEpoch)},
		{key: "snowflake.time_bits", help: "width of the timestamp", set: into(&layout.TimeBits, parseBits)},
		{key: "snowflake.datacenter_bits", help: "width of the datacenter", set: into(&layout.DatacenterBits, parseBits)},
		{key: "snowflake.worker_bits", help: "width of the worker ID", set: into(&layout.WorkerBits, parseBits)},
		{key: "snowflake.business_bits", help: "width of the business code", set: into(&layout.BusinessBits, parseBits)},
		{key: "snowflake.sequence_bits", help: "width of the sequence", set: into(&layout.SequenceBits, parseBits)},
		{key: "snowflake.business", list: true, help: "keys and their business codes, as order=1,user=2", set: into(&s.Business, parseBusiness)},
		{key: "snowflake.datacenter", help: "this node's datacenter, if the layout has one", set: intoNew(&s.Datacenter, parseNumber)},
		{key: "snowflake.worker_id", help: "a fixed worker ID", set: intoNew(&s.WorkerID, parseNumber)},
		{key: "snowflake.worker_range", help: "worker IDs to claim from, as 512-1023 (default all)", set: intoNew(&s.WorkerRange, parseWorkerRange)},
		{key: "snowflake.reserve", fallback: "1h", help: "how long after a clean stop the node keeps its slot and can start without etcd", set: into(&s.Reserve, parseReserve)},
		{key: "snowflake.registry", help: "etcd or database, where worker slots are kept (default etcd, where it is set)", set: into(&s.Registry, oneOf(RegistryEtcd, RegistryDatabase))},
		{key: "snowflake.max_skew", fallback: "10s", help: "how far a joining node's clock may be from the cluster's", set: into(&s.MaxSkew, parseSecondOrMore)},
	})
}
