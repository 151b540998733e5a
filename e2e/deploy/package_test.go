package deploy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func TestArchiveServesOutsideTheCheckout(t *testing.T) {
	out := t.TempDir()
	run(t, root, nil, "scripts/package", "-v", "v9.8.7", "-o", out, "linux/"+runtime.GOARCH)
	name := "frond_v9.8.7_linux_" + runtime.GOARCH
	archive := name + ".tar.gz"
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, out, archive))), archive), read(t, out, "SHA256SUMS"))

	run(t, out, nil, "tar", "-xzf", archive)
	unpacked := filepath.Join(out, name)
	assert.Contains(t, read(t, unpacked, "LICENSE"), "Apache License")
	assert.FileExists(t, filepath.Join(unpacked, "README.md"))
	assert.Contains(t, run(t, unpacked, nil, "./frond", "version"), "v9.8.7")
	assert.Equal(t, read(t, root, "config/frond.example.yaml"), read(t, unpacked, "frond.example.yaml"))
	servesFromAnEmptyDirectory(t, filepath.Join(unpacked, "frond"))
}

func TestPackageRefusesBadArgumentsBeforeBuilding(t *testing.T) {
	for complaint, arguments := range map[string][]string{
		`unknown target "linux/vax"`: {"linux/amd64", "linux/vax"},
		`the version "a/b"`:          {"-v", "a/b"},
	} {
		out := filepath.Join(t.TempDir(), "dist")
		output, err := command(root, nil, append([]string{"scripts/package", "-o", out}, arguments...)...).CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(output), complaint)
		assert.NoDirExists(t, out)
	}
}

func TestGoInstallServesOutsideTheCheckout(t *testing.T) {
	clone, bin := copyCheckout(t, ".git", "data", "dist"), t.TempDir()
	run(t, clone, testbed.Env{"GOBIN": bin}, "go", "install", ".")
	require.NoError(t, os.RemoveAll(clone))
	servesFromAnEmptyDirectory(t, filepath.Join(bin, "frond"))
}

func servesFromAnEmptyDirectory(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	node := testbed.New(t).NewNode(binary)
	node.Env = testbed.Env{"FROND_LISTEN": node.Addr}
	node.Wrapper = []string{"env", "--chdir=" + dir}
	node.Start()
	node.WaitReady()

	assert.Equal(t, int64(1), takeOfEachKind(t, node)[0])
	assert.Contains(t, node.Call("GET", "/console/main.js", "").Body, "import")
	assert.FileExists(t, filepath.Join(dir, "data", "admin.token"))
	assert.Zero(t, node.Stop())
}
