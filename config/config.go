// Package config reads Frond's settings: defaults, then a YAML file, then the
// environment, then flags.
package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/snowflake"
)

// Config is the settings, each of which has been checked on its own.
type Config struct {
	Listen      string
	RedisListen string
	IdleTimeout time.Duration
	// MaxConnections is 0 for the default.
	MaxConnections int64
	Standalone     bool
	ShutdownDelay  time.Duration
	DataDir        string
	NodeName       string
	URL            string

	AdminToken   string
	ReadToken    string
	ClientTokens []string
	Tokens       []access.Token
	TLS          TLSFiles

	LogFormat string
	LogLevel  zapcore.Level

	Database
	Etcd      Etcd
	Cover     time.Duration
	Headroom  int64
	Snowflake Snowflake

	// Warnings are for the log.
	Warnings []string

	sources
}

// Etcd is how to reach etcd.
type Etcd struct {
	Endpoints      []string
	Prefix         string
	User, Password string
	TLS            TLSFiles
}

func (e Etcd) hasScheme(scheme string) bool {
	return slices.ContainsFunc(e.Endpoints, func(endpoint string) bool { return strings.HasPrefix(endpoint, scheme) })
}

// UsesEtcd reports whether etcd is set.
func (c *Config) UsesEtcd() bool { return len(c.Etcd.Endpoints) > 0 }

// ServesSegments reports whether segment IDs are on. A node with one shared
// store never falls back to a private one for the other kind of ID, because two
// such nodes would issue the same IDs.
func (c *Config) ServesSegments() bool { return c.UsesDatabase() || !c.UsesEtcd() }

// ServesSnowflakes reports whether snowflake IDs are on.
func (c *Config) ServesSnowflakes() bool { return c.Snowflake.Registry != "" || !c.UsesDatabase() }

// Serving is what only a node that serves derives from the settings.
type Serving struct {
	Pool               snowflake.Pool
	ServerTLS, EtcdTLS *tls.Config
	ServingDatabase
}

// ForServing checks the settings against each other, and reads the TLS files.
func (c *Config) ForServing() (s Serving, err error) {
	if err := c.checkTogether(); err != nil {
		return s, err
	}
	if c.ServesSnowflakes() {
		if s.Pool, err = c.Snowflake.pool(); err != nil {
			return s, err
		}
	}
	if s.ServerTLS, err = c.TLS.Load("tls."); err != nil {
		return s, err
	}
	if s.ServingDatabase, err = c.forServing(); err != nil {
		return s, err
	}
	s.EtcdTLS, err = c.Etcd.TLS.Load("etcd.tls_")
	return s, err
}

func (c *Config) checkTogether() error {
	for _, address := range []string{c.Listen, c.RedisListen} {
		host, _, _ := net.SplitHostPort(address)
		private := address == "" || host == "localhost" || net.ParseIP(host).IsLoopback()
		if c.Alone() && !private && !c.Standalone {
			return fmt.Errorf("the node would listen on %s, but neither a database nor etcd is set, and two such nodes would issue the same IDs; set mysql.dsn and etcd.endpoints, or, if this is the only node, standalone (FROND_STANDALONE=true)", address)
		}
	}
	switch plain := c.Etcd.hasScheme("http://"); {
	case c.RedisListen == c.Listen && !strings.HasSuffix(c.Listen, ":0"):
		return errors.New("redis.listen and listen must differ")
	case c.Snowflake.Registry == RegistryEtcd && !c.UsesEtcd():
		return errors.New("snowflake.registry is etcd, which needs etcd.endpoints (FROND_ETCD_ENDPOINTS)")
	case c.Snowflake.Registry == RegistryDatabase && !c.UsesDatabase():
		return errors.New("snowflake.registry is database, which needs mysql.dsn or postgres.dsn")
	case c.Snowflake.Registry == RegistryDatabase && c.UsesEtcd():
		return errors.New("snowflake.registry is database, which is for a cluster without etcd; remove it, or etcd.endpoints")
	case !c.UsesEtcd() && (c.Etcd.User != "" || c.Etcd.TLS != TLSFiles{}):
		return errors.New("etcd.user and etcd.tls_… need etcd.endpoints (FROND_ETCD_ENDPOINTS)")
	case plain && c.Etcd.TLS != TLSFiles{}:
		return errors.New("etcd.tls_… is set, but etcd.endpoints has http://, which would send everything in plain text; use https://")
	case plain && c.Etcd.hasScheme("https://"):
		return errors.New("etcd.endpoints has both http:// and https://; use one for all members")
	case (c.Etcd.User == "") != (c.Etcd.Password == ""):
		return errors.New("etcd.user and etcd.password go together")
	}
	return c.checkTokens()
}

func (c *Config) checkTokens() error {
	if c.AdminToken != "" && (c.AdminToken == c.ReadToken || slices.Contains(c.ClientTokens, c.AdminToken)) {
		return errors.New("read_token and client_tokens must differ from admin_token, or they give its rights")
	}
	return nil
}

// Alone reports whether the node has no shared store, so that a second one would
// issue the same IDs.
func (c *Config) Alone() bool { return !c.UsesDatabase() && !c.UsesEtcd() }
