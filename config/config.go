// Package config reads Frond's settings: defaults, then a YAML file, then the
// environment, then flags.
package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/go-sql-driver/mysql"
	"go.uber.org/zap/zapcore"

	"github.com/frond-id/frond/service/snowflake"
)

// Config is the settings, each of which has been checked on its own.
type Config struct {
	Listen        string
	Standalone    bool
	ShutdownDelay time.Duration
	DataDir       string
	NodeName      string
	URL           string

	AdminToken   string
	ReadToken    string
	ClientTokens []string
	TLS          TLSFiles

	LogFormat string
	LogLevel  zapcore.Level

	MySQL     MySQL
	Etcd      Etcd
	Cover     time.Duration
	Snowflake Snowflake

	// Warnings are for the log.
	Warnings []string
}

// MySQL is how to reach the database. DSN is nil when there is none.
type MySQL struct {
	DSN   *mysql.Config
	Hosts []string
	TLS   TLSFiles
}

// Etcd is how to reach etcd.
type Etcd struct {
	Endpoints      []string
	Prefix         string
	User, Password string
	TLS            TLSFiles
}

// TLSFiles names the PEM files of one TLS setting.
type TLSFiles struct{ CA, Cert, Key string }

// UsesMySQL reports whether MySQL is set.
func (c *Config) UsesMySQL() bool { return c.MySQL.DSN != nil }

// UsesEtcd reports whether etcd is set.
func (c *Config) UsesEtcd() bool { return len(c.Etcd.Endpoints) > 0 }

// ServesSegments reports whether segment IDs are on. A node with one shared
// store never falls back to a private one for the other kind of ID, because two
// such nodes would issue the same IDs.
func (c *Config) ServesSegments() bool { return c.UsesMySQL() || !c.UsesEtcd() }

// ServesSnowflakes reports whether snowflake IDs are on.
func (c *Config) ServesSnowflakes() bool { return c.UsesEtcd() || !c.UsesMySQL() }

// Serving is what only a node that serves derives from the settings.
type Serving struct {
	Pool                         snowflake.Pool
	ServerTLS, MySQLTLS, EtcdTLS *tls.Config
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
	if s.MySQLTLS, err = c.MySQL.TLS.Load("mysql.tls_"); err != nil {
		return s, err
	}
	s.EtcdTLS, err = c.Etcd.TLS.Load("etcd.tls_")
	return s, err
}

func (c *Config) checkTogether() error {
	host, _, _ := net.SplitHostPort(c.Listen)
	loopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	switch {
	case !c.UsesMySQL() && !c.UsesEtcd() && !loopback && !c.Standalone:
		return fmt.Errorf("listen is %s, but neither MySQL nor etcd is set, and two such nodes would issue the same IDs; set mysql.dsn and etcd.endpoints, or, if this is the only node, standalone (FROND_STANDALONE=true)", c.Listen)
	case !c.UsesMySQL() && (len(c.MySQL.Hosts) > 0 || c.MySQL.TLS != TLSFiles{}):
		return errors.New("mysql.hosts and mysql.tls_… need mysql.dsn (FROND_MYSQL_DSN)")
	case !c.UsesEtcd() && (c.Etcd.User != "" || c.Etcd.TLS != TLSFiles{}):
		return errors.New("etcd.user and etcd.tls_… need etcd.endpoints (FROND_ETCD_ENDPOINTS)")
	case (c.Etcd.User == "") != (c.Etcd.Password == ""):
		return errors.New("etcd.user and etcd.password go together")
	}
	for _, token := range append([]string{c.ReadToken}, c.ClientTokens...) {
		if token != "" && token == c.AdminToken {
			return errors.New("read_token and client_tokens must differ from admin_token, or they give its rights")
		}
	}
	return nil
}

// Load reads the files, and returns nil if there are none. keys is the start of
// their settings' names.
func (f TLSFiles) Load(keys string) (*tls.Config, error) {
	if f == (TLSFiles{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if (f.Cert == "") != (f.Key == "") {
		return nil, fmt.Errorf("%scert and %[1]skey go together", keys)
	}
	if f.Cert != "" {
		pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
		if err != nil {
			return nil, fmt.Errorf("%scert and %[1]skey: %w", keys, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if f.CA != "" {
		pem, err := os.ReadFile(f.CA)
		if err != nil {
			return nil, fmt.Errorf("%sca: %w", keys, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%sca: %s holds no PEM certificate", keys, f.CA)
		}
	}
	return config, nil
}
