package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/snowflake"
)

func load(t *testing.T, environ []string, args ...string) (*Config, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags, "")
	require.NoError(t, flags.Parse(args))
	return Load(flags, environ)
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestFlagsWinOverEnvironmentOverFileOverDefaults(t *testing.T) {
	file := writeFile(t, "node_name: file\ndata_dir: file\nshutdown_delay: 3s\n")
	c, err := load(t, []string{"FROND_CONFIG=" + file, "FROND_NODE_NAME=env", "FROND_DATA_DIR=env", "FROND_SHUTDOWN_DELAY="}, "--node-name=flag")
	require.NoError(t, err)
	assert.Equal(t, []string{"flag", "env", "3s", "127.0.0.1:8080", "15m0s"}, []string{c.NodeName, c.DataDir, c.ShutdownDelay.String(), c.Listen, c.Cover.String()})
}

func TestFileIsReadAsPeopleSaveIt(t *testing.T) {
	c, err := load(t, nil, "--config", writeFile(t, "\ufeff"+strings.ReplaceAll(`---
Admin-Token: 0123
standalone: Yes
etcd.prefix: frond/
mysql:
etcd:
  endpoints: [" A:1 ", "http://b:2/"]
snowflake:
  sequence_bits: 010
  business_bits: 2
  layout: Twitter
  epoch: 2020-01-01T08:00:00+08:00
  business: {order: 1, user: 2}
  reserve: 30 M
`, "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, "0123", c.AdminToken)
	assert.True(t, c.Standalone)
	assert.Equal(t, Etcd{Endpoints: []string{"a:1", "http://b:2"}, Prefix: "/frond"}, c.Etcd)
	assert.Equal(t, Snowflake{
		Layout:   snowflake.Layout{EpochMs: 1577836800000, TimeBits: 41, DatacenterBits: 5, WorkerBits: 5, BusinessBits: 2, SequenceBits: 10},
		Business: map[string]int64{"order": 1, "user": 2}, Reserve: 30 * time.Minute, MaxSkew: 10 * time.Second, Registry: RegistryEtcd,
	}, c.Snowflake)
}

func TestSecretComesFromAFile(t *testing.T) {
	c, err := load(t, []string{"FROND_CLIENT_TOKENS_FILE=" + writeFile(t, "\ufeffone\r\ntwo, three\r\n")})
	require.NoError(t, err)
	assert.Equal(t, []string{"one", "two", "three"}, c.ClientTokens)

	// An empty file must not turn the tokens off.
	_, err = load(t, []string{"FROND_CLIENT_TOKENS_FILE=" + writeFile(t, "\n")})
	assert.ErrorContains(t, err, "is empty")
}

func TestPasswordKeepsItsSpacesAndOtherValuesDoNot(t *testing.T) {
	for _, password := range []string{"FROND_ETCD_PASSWORD= a b \n", "FROND_ETCD_PASSWORD_FILE= " + writeFile(t, " a b \r\n")} {
		c, err := load(t, []string{password, "FROND_ETCD_USER= u \n"})
		require.NoError(t, err)
		assert.Equal(t, []string{"u", " a b "}, []string{c.Etcd.User, c.Etcd.Password})
	}
}

func TestUnknownVariableIsOnlyAWarning(t *testing.T) {
	c, err := load(t, []string{"FROND_PORT=tcp://10.0.0.1:8080", "PATH=/bin"})
	require.NoError(t, err)
	assert.Equal(t, []string{`ignoring unknown variables ["FROND_PORT"]`}, c.Warnings)
}

func TestBadFileNamesTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"mysql:\n  dns: x":                      `line 2: unknown setting "mysql.dns"`,
		"log.level: info\nlog:\n  level: debug": "line 3: log.level is already set",
		"listen: [a, b]":                        "line 1: listen must be a single value",
		"mysql: x":                              "line 1: expected settings",
		"\nsegment:\n  cover: 15":               "line 3): must be a length of time with its unit",
		"a: b\n\tc: d":                          "line 2",
		"node_name: caf\xe9":                    "not UTF-8",
	} {
		_, err := load(t, nil, "--config", writeFile(t, text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestBadSettingIsNamedAndNoSecretShown(t *testing.T) {
	for environ, want := range map[string]string{
		"LISTEN=8080":      "FROND_LISTEN",
		"LISTEN=:8080":     "FROND_STANDALONE",
		"ETCD_ENDPOINTS=a": "FROND_ETCD_ENDPOINTS",
		"ETCD_ENDPOINTS=a:1 ETCD_PASSWORD=hunter2":         "etcd.user",
		"ADMIN_TOKEN=hunter2 CLIENT_TOKENS=a,hunter2":      "must differ",
		"ADMIN_TOKEN=hunter2 ADMIN_TOKEN_FILE=x":           "keep one",
		"REDIS_LISTEN=:6379":                               "FROND_STANDALONE",
		"REDIS_LISTEN=127.0.0.1:8080":                      "must differ",
		"TOKENS=hunter2":                                   "in the YAML file only",
		"IDLE_TIMEOUT=0s":                                  "1s or more",
		"SEGMENT_HEADROOM=0":                               "1 or more",
		"SNOWFLAKE_REGISTRY=database":                      "needs mysql.dsn",
		"SNOWFLAKE_REGISTRY=etcd":                          "needs etcd.endpoints",
		"ETCD_ENDPOINTS=a:1,HTTP://b:1 ETCD_TLS_CA=x":      "plain text",
		"ETCD_ENDPOINTS=http://a:1,https://b:1":            "both http:// and https://",
		"TLS_CERT=x":                                       "tls.cert and tls.key",
		"SNOWFLAKE_LAYOUT=sony":                            "snowflake.layout",
		"SNOWFLAKE_LAYOUT=shardingsphere":                  "snowflake.epoch must be given",
		"SNOWFLAKE_LAYOUT=twitter":                         "snowflake.datacenter",
		"SNOWFLAKE_LAYOUT=twitter SNOWFLAKE_DATACENTER=32": "snowflake.datacenter: 32 does not fit",
		"SNOWFLAKE_DATACENTER=1":                           "snowflake.datacenter: 1 does not fit",
		"SNOWFLAKE_EPOCH=2999-01-01T00:00:00Z":             "is in the future",
		"SNOWFLAKE_EPOCH=2020-01-01":                       "with a zone",
		"SNOWFLAKE_EPOCH=1577836800":                       "Unix milliseconds",
		"SNOWFLAKE_WORKER_BITS=11":                         "add up to 64",
		"SNOWFLAKE_WORKER_ID=1024":                         "snowflake.worker_id: 1024 does not fit",
		"SNOWFLAKE_WORKER_ID=5 SNOWFLAKE_WORKER_RANGE=6-9": "outside snowflake.worker_range",
		"SNOWFLAKE_WORKER_RANGE=9-6":                       "snowflake.worker_range",
		"SNOWFLAKE_BUSINESS=order=1":                       "go together",
		"SNOWFLAKE_RESERVE=73h":                            "at most",
		"SNOWFLAKE_BUSINESS=order=4 SNOWFLAKE_BUSINESS_BITS=2 SNOWFLAKE_WORKER_BITS=8": `for "order": 4 does not fit`,
	} {
		c, err := load(t, strings.Fields(strings.ReplaceAll(" "+environ, " ", " FROND_")))
		if err == nil {
			_, err = c.ForServing()
		}
		require.ErrorContains(t, err, want, environ)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestEachDatacenterHasAPoolOfItsOwn(t *testing.T) {
	c, err := load(t, nil, "--snowflake-layout=twitter", "--snowflake-datacenter=3", "--snowflake-worker-range=4-31")
	require.NoError(t, err)
	serving, err := c.ForServing()
	require.NoError(t, err)
	assert.Equal(t, snowflake.Pool{First: 3*32 + 4, Last: 3*32 + 31}, serving.Pool)
}

func TestExampleFileIsValid(t *testing.T) {
	c, err := load(t, nil, "--config=frond.example.yaml")
	require.NoError(t, err)
	_, err = c.ForServing()
	require.NoError(t, err)
	assert.True(t, c.UsesMySQL() && c.UsesEtcd())
}

func TestManualListsEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../docs/settings.md")
	require.NoError(t, err)
	for _, s := range new(Config).settings() {
		row := "| `" + s.key + "` |"
		if s.fallback != "" {
			row += " `" + s.fallback + "` |"
		}
		assert.True(t, strings.Contains(string(manual), row), row)
	}
}

func FuzzFileGivesOnlyKnownSettings(f *testing.F) {
	f.Add("listen: :1\nmysql: {hosts: [a:1]}\nsnowflake:\n  business: {a: 1}\n  worker_range: 1-2\n---\nlog.level: &x warn\nnode_name: *x\n")
	f.Fuzz(func(t *testing.T, text string) {
		file := newYAMLFile("fuzz", new(Config).settings())
		_ = file.parse(text)
		values := file.values
		for key := range values {
			require.Contains(t, append(keys(file.settings), tokensKey), key)
		}
		for _, s := range new(Config).settings() {
			if text := values[s.key].text; text != "" && s.set(text) == nil {
				require.NoError(t, s.set(text), "a value that is taken once is taken again")
			}
		}
	})
}
