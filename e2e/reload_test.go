package e2e

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func TestF11TokensAndCertificatesAreReadAgainAndNoRequestIsLost(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	dir := t.TempDir()
	write := func(name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	first, renewed := s.NewCertificates(), s.NewCertificates()
	node := s.prepare(testbed.Env{"FROND_CONFIG": write("frond.yaml", "tokens: [{name: shop, tags: demo, token_file: "+write("shop", "old")+"}]")})
	node.UseTLS(first)
	node.Start()
	node.WaitReady()
	opens := func(token string) bool {
		return s.send(node, http.MethodGet, segment("demo"), "Authorization", "Bearer "+token).Status == http.StatusOK
	}

	write("shop", "old\nnew\n")
	s.within(10*time.Second, "the file is picked up", func() bool {
		require.True(t, opens("old"))
		return opens("new")
	})
	write("shop", "new\n")
	node.Signal(syscall.SIGHUP)
	s.eventually("the old token is withdrawn", func() bool {
		require.True(t, opens("new"))
		return !opens("old")
	})
	assert.Contains(t, node.Call(http.MethodGet, "/metrics", "").Body, `frond_ids_issued_total{kind="segment",token="shop"}`)

	require.NoError(t, os.Rename(renewed.Cert, first.Cert))
	status, output := node.Run("health")
	assert.Zero(t, status, output)
	require.NoError(t, os.Rename(renewed.Key, first.Key))
	status, output = node.Run("tag", "list")
	assert.Zero(t, status, output)
	conn, err := tls.Dial("tcp", node.Addr, renewed.ClientConfig())
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	assert.True(t, opens("new"), "a connection from before goes on")
	assert.Equal(t, 1, strings.Count(node.Log(), "a second one would issue the same IDs"))
}

func TestF06CallersCannotUseUpTheFileDescriptors(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.prepare()
	node.Wrapper = []string{"prlimit", "--nofile=200"}
	node.Start()
	node.WaitReady()
	for range 300 {
		conn, err := net.Dial("tcp", node.Addr)
		require.NoError(t, err)
		defer conn.Close()
	}
	s.eventually("the limit is reached", func() bool { return strings.Contains(node.Log(), "connections are at their limit") })
	// Long enough for the worker's file to need writing again.
	for began := time.Now(); time.Since(began) < 6*time.Second; time.Sleep(50 * time.Millisecond) {
		s.take(node, snowflake, 1)
	}
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", node.PID()))
	require.NoError(t, err)
	assert.Less(t, len(files), 150)
	assert.NotContains(t, node.Log(), "too many open files")
}
