// Package clients tests the client libraries, and the recipes in the manual,
// against real nodes. The server's module imports no client, so each runs as a
// program of its own.
package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const token = "shop-token"

var shared struct {
	root, binary string
	mysql        *testbed.MySQL
	etcd         *testbed.Etcd
}

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		shared.root, shared.binary = bed.Root(), bed.BuildFrond()
		shared.mysql, shared.etcd = bed.StartMySQL(), bed.StartEtcd(testbed.EtcdSpec{})
		return m.Run()
	})
}

// startPair starts two nodes of a new cluster that has the tags given.
func startPair(t *testing.T, tags ...string) (doomed, survivor *testbed.Node) {
	bed := testbed.New(t)
	env := bed.NewDatabase(shared.mysql).Env().With(shared.etcd.NewPrefix().Env(), testbed.Env{"FROND_CLIENT_TOKENS": token})
	survivor = bed.StartNode(shared.binary, env)
	survivor.WaitReady()
	for _, tag := range tags {
		require.NoError(t, survivor.AddTag(tag).Err())
	}
	doomed = bed.StartNode(shared.binary, env)
	doomed.WaitReady()
	return doomed, survivor
}

func command(t *testing.T, dir string, env testbed.Env, line ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env = dir, os.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// run returns what a command printed, and fails the test unless it succeeds.
func run(t *testing.T, dir string, env testbed.Env, line ...string) string {
	t.Helper()
	cmd := command(t, dir, env, line...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", line, output)
	return string(output)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// newDir returns a directory that holds the files given.
func newDir(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}
