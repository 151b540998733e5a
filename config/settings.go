package config

import (
	"strings"

	"github.com/frond-id/frond/client"
)

// setting is one name that the file, the environment and the flags all know.
type setting struct {
	key      string // as in the file
	fallback string
	help     string
	set      func(text string) error
	// secret values are never shown, and may come from the file key+"_file".
	secret bool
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
	return []setting{
		{key: "listen", fallback: "127.0.0.1:8080", help: "address to serve on", set: into(&c.Listen, parseListen)},
		{key: "standalone", fallback: "false", help: "let a node with neither MySQL nor etcd listen beyond loopback", set: into(&c.Standalone, parseBool)},
		{key: "shutdown_delay", fallback: "0s", help: "how long to keep serving, not ready, after SIGTERM", set: into(&c.ShutdownDelay, parseDuration)},
		{key: "data_dir", fallback: "data", help: "directory for this node's files", set: into(&c.DataDir, parseText)},
		{key: "node_name", help: "this node's name (default the host name)", set: into(&c.NodeName, parseText)},
		{key: "url", help: "node that the tag and health commands call (default from listen)", set: into(&c.URL, client.BaseURL)},
		{key: "admin_token", secret: true, help: "token for the admin API (default generated, in admin.token)", set: into(&c.AdminToken, parseToken)},
		{key: "read_token", secret: true, help: "token for metrics and the admin API's GET routes", set: into(&c.ReadToken, parseToken)},
		{key: "client_tokens", secret: true, help: "tokens, one of which callers must send to get IDs", set: into(&c.ClientTokens, listOf(parseToken))},
		{key: "tls.cert", help: "PEM certificate, to serve HTTPS", set: into(&c.TLS.Cert, parseText)},
		{key: "tls.key", help: "PEM key of that certificate", set: into(&c.TLS.Key, parseText)},
		{key: "log.format", fallback: "console", help: "console or json", set: into(&c.LogFormat, parseLogFormat)},
		{key: "log.level", fallback: "info", help: "debug, info, warn or error", set: into(&c.LogLevel, parseLogLevel)},

		{key: "mysql.dsn", secret: true, help: "MySQL, as user:password@tcp(host:3306)/database", set: into(&c.MySQL.DSN, parseDSN)},
		{key: "mysql.hosts", help: "host:port list; Frond uses whichever is writable (default the DSN's)", set: into(&c.MySQL.Hosts, listOf(parseAddress))},
		{key: "mysql.tls_ca", help: "PEM certificate of MySQL's authority", set: into(&c.MySQL.TLS.CA, parseText)},
		{key: "mysql.tls_cert", help: "PEM client certificate for MySQL", set: into(&c.MySQL.TLS.Cert, parseText)},
		{key: "mysql.tls_key", help: "PEM key of that certificate", set: into(&c.MySQL.TLS.Key, parseText)},

		{key: "etcd.endpoints", help: "etcd's members, as a host:port list", set: into(&c.Etcd.Endpoints, listOf(parseEndpoint))},
		{key: "etcd.prefix", fallback: "/frond", help: "start of Frond's keys in etcd", set: into(&c.Etcd.Prefix, parsePrefix)},
		{key: "etcd.user", help: "etcd user", set: into(&c.Etcd.User, parseText)},
		{key: "etcd.password", secret: true, help: "that user's password", set: into(&c.Etcd.Password, parseText)},
		{key: "etcd.tls_ca", help: "PEM certificate of etcd's authority", set: into(&c.Etcd.TLS.CA, parseText)},
		{key: "etcd.tls_cert", help: "PEM client certificate for etcd", set: into(&c.Etcd.TLS.Cert, parseText)},
		{key: "etcd.tls_key", help: "PEM key of that certificate", set: into(&c.Etcd.TLS.Key, parseText)},

		{key: "segment.cover", fallback: "15m", help: "length of the database outage that buffers are sized for", set: into(&c.Cover, parseDuration)},

		{key: "snowflake.layout", fallback: "leaf", help: "leaf, twitter, shardingsphere or js53", set: into(layout, parseLayout)},
		{key: "snowflake.epoch", help: "RFC 3339 time or Unix milliseconds (default the layout's)", set: into(&layout.EpochMs, parseEpoch)},
		{key: "snowflake.time_bits", help: "width of the timestamp", set: into(&layout.TimeBits, parseBits)},
		{key: "snowflake.datacenter_bits", help: "width of the datacenter", set: into(&layout.DatacenterBits, parseBits)},
		{key: "snowflake.worker_bits", help: "width of the worker ID", set: into(&layout.WorkerBits, parseBits)},
		{key: "snowflake.business_bits", help: "width of the business code", set: into(&layout.BusinessBits, parseBits)},
		{key: "snowflake.sequence_bits", help: "width of the sequence", set: into(&layout.SequenceBits, parseBits)},
		{key: "snowflake.business", help: "keys and their business codes, as order=1,user=2", set: into(&s.Business, parseBusiness)},
		{key: "snowflake.datacenter", help: "this node's datacenter, if the layout has one", set: intoNew(&s.Datacenter, parseNumber)},
		{key: "snowflake.worker_id", help: "a fixed worker ID", set: intoNew(&s.WorkerID, parseNumber)},
		{key: "snowflake.worker_range", help: "worker IDs to claim from, as 512-1023 (default all)", set: intoNew(&s.WorkerRange, parseWorkerRange)},
		{key: "snowflake.reserve", fallback: "1h", help: "how long after a clean stop the node keeps its slot and can start without etcd", set: into(&s.Reserve, parseReserve)},
	}
}
