// Package deploy tests what Frond ships for running it: the image, the compose
// files, the Kubernetes examples, the alerts and the archives. It needs no
// container engine: it does what one would do with local processes.
package deploy

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/frond-id/frond/internal/testbed"
)

// root is the checkout, from this package's directory.
const root = "../.."

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func readYAML[T any](t *testing.T, path string) (document T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(read(t, root, path)), &document))
	return document
}

// run returns what a command printed, and fails the test unless it succeeds.
func run(t *testing.T, dir string, env testbed.Env, line ...string) string {
	t.Helper()
	output, err := command(dir, env, line...).CombinedOutput()
	require.NoError(t, err, "%s\n%s", line, output)
	return string(output)
}

func command(dir string, env testbed.Env, line ...string) *exec.Cmd {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = dir, os.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// copyCheckout returns a copy of the checkout's regular files, less those that
// match one of ignored, which are patterns as in .dockerignore.
func copyCheckout(t *testing.T, ignored ...string) string {
	t.Helper()
	to := t.TempDir()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		ignore := slices.ContainsFunc(ignored, func(pattern string) bool {
			subject := path
			if name, anywhere := strings.CutPrefix(pattern, "**/"); anywhere {
				pattern, subject = name, filepath.Base(path)
			}
			matched, _ := filepath.Match(pattern, subject)
			return matched
		})
		switch {
		case err != nil:
			return err
		case entry.IsDir() && ignore:
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, path), 0o700)
		case ignore || !entry.Type().IsRegular():
			return nil
		}
		return os.WriteFile(filepath.Join(to, path), []byte(read(t, root, path)), 0o600)
	}))
	return to
}

// takeOfEachKind returns a segment ID of the tag demo and a snowflake ID.
func takeOfEachKind(t *testing.T, node *testbed.Node) (ids []int64) {
	t.Helper()
	for _, path := range []string{"/api/segment/get/demo", "/api/snowflake/get/demo"} {
		taken, err := node.Take(path, 1).IDs()
		require.NoError(t, err, path)
		ids = append(ids, taken...)
	}
	return ids
}
