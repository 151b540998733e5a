package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// run runs a command that must exit with status, and returns what it printed.
func (s *scene) run(node *testbed.Node, status int, args ...string) string {
	s.t.Helper()
	got, output := node.Run(args...)
	require.Equal(s.t, status, got, output)
	return output
}

func TestTagCommandsManageTagsWithTheGeneratedToken(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.start(testbed.Env{"FROND_ADMIN_TOKEN": ""})
	tokenFile := filepath.Join(node.DataDir(), "admin.token")
	info, err := os.Stat(tokenFile)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	assert.JSONEq(t, `{"biz_tag":"a b?%","kind":"plain","max_id":"5000","step":10,"description":"x\u001b[2J\ny","strict":false,"space_used":0}`,
		s.run(node, 0, "tag", "add", "a b?%", "--max-id", "5000", "--step", "010", "--description", "x\x1b[2J\ny", "--json"))
	assert.Contains(t, s.run(node, 0, "tag", "list", "--search", "?%"), `x\x1b[2J\ny`)
	assert.NotContains(t, s.run(node, 0, "tag", "list", "--search", "_"), "demo")
	assert.Contains(t, s.run(node, 1, "tag", "add", "a b?%"), "exists")
	assert.Contains(t, s.run(node, 1, "tag", "update", "a b?%", "--max-id", "7"), "only moves up")
	assert.Regexp(t, `plain +9000`, s.run(node, 0, "tag", "update", "a b?%", "--max-id", "9000"))
	assert.Equal(t, "9000", s.send(node, http.MethodGet, segment("a b?%")).Body)
	s.run(node, 0, "tag", "remove", "a b?%")
	assert.Contains(t, s.run(node, 1, "tag", "show", "a b?%"), "there is no tag")

	s.run(node, 0, "tag", "add", "sale", "--prefix", "SO", "--date", "YYMMDD", "--time-zone", "Asia/Shanghai", "--digits", "8", "--scramble")
	ids := strings.Fields(s.send(node, http.MethodGet, segment("sale")+"?count=3").Body)
	assert.Regexp(t, `counter +3\ndate +`+ids[2][2:8], s.run(node, 0, "tag", "decode", "sale", ids[2]))
	assert.Contains(t, s.run(node, 0, "__complete", "tag", "show", "sa"), "sale\n")

	token, err := os.ReadFile(tokenFile)
	require.NoError(t, err)
	assert.NotContains(t, node.Log(), strings.TrimSpace(string(token)))
	assert.Equal(t, 4, strings.Count(node.Log(), `"msg":"tag `), "each change is logged, and no refused one")
	node.Stop()
	assert.Contains(t, s.run(node, 1, "tag", "list"), "no node answers")
}

func TestNodeServesHTTPSAndItsCommandsFollow(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	certificates := s.NewCertificates()
	node := s.prepare(testbed.Env{"FROND_TLS_CERT": certificates.Cert, "FROND_TLS_KEY": certificates.Key})
	s.run(node, 1, "health")
	node.URL, node.HTTP.Transport = "https://"+node.Addr, &http.Transport{TLSClientConfig: certificates.ClientConfig()}
	node.Start()

	assert.Equal(t, []int64{1, 2}, s.take(node, segment("demo"), 2))
	assert.Equal(t, "ready\n", s.run(node, 0, "health"))
	assert.Contains(t, s.run(node, 0, "tag", "list"), "demo")
	other := s.NewCertificates()
	assert.Contains(t, s.run(node, 1, "tag", "list", "--tls-cert", other.Cert, "--tls-key", other.Key), "not the one in tls.cert")
}

func TestCheckOnANewClusterChangesNothing(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.prepare()
	assert.Regexp(t, `sample ID +\d{19}`, s.run(node, 0, "check"))

	var tables int
	require.NoError(t, s.db.Root.QueryRow("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = ?", s.db.Name).Scan(&tables))
	assert.Zero(t, tables)
	assert.Empty(t, s.etcdValue("/layout"))
	assert.NoDirExists(t, node.DataDir())
}
