package deploy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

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
	assert.FileExists(t, filepath.Join(unpacked, "deploy/prometheus/alerts.yml"))
	servesFromAnEmptyDirectory(t, filepath.Join(unpacked, "frond"))
	t.Run("ItsDocsPointToNoFileThatItLacks", func(t *testing.T) { checkReferences(t, unpacked) })
	t.Run("ItsUnitIsValidAndServes", func(t *testing.T) { checkUnit(t, unpacked) })
}

// checkReferences follows each page's links, and the paths of files that an operator is to use.
func checkReferences(t *testing.T, unpacked string) {
	readmes, _ := filepath.Glob(unpacked + "/*.md")
	pages, _ := filepath.Glob(unpacked + "/docs/*.md")
	require.NotEmpty(t, pages)
	for _, page := range append(readmes, pages...) {
		for dir, pattern := range map[string]string{
			filepath.Dir(page): `]\(([^:)#]+)[)#]`,
			unpacked:           `[^\w/]((?:deploy|config|dao|scripts)/[\w/.-]+\.(?:ya?ml|sql|service|json))`,
		} {
			for _, reference := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, page), -1) {
				_, err := os.Stat(filepath.Join(dir, reference[1]))
				assert.NoError(t, err, "%s points to %s", filepath.Base(page), reference[1])
			}
		}
	}
}

// checkUnit has systemd check frond.service, and then does what the unit says.
func checkUnit(t *testing.T, unpacked string) {
	dir, bed := t.TempDir(), testbed.New(t)
	unit := strings.NewReplacer("/usr/local/bin", unpacked, "/etc/frond", dir, "/var/lib/frond", dir).
		Replace(read(t, unpacked, "deploy/systemd/frond.service"))
	require.NoError(t, os.WriteFile(dir+"/frond.service", []byte(unit), 0o600))
	// It exits with 0 after a warning, such as that of a misspelt key.
	assert.NotContains(t, run(t, dir, nil, "systemd-analyze", "verify", "./frond.service"), "frond.service")

	value := func(key string) string {
		return regexp.MustCompile(`(?m)^` + key + `=(.*)`).FindStringSubmatch(unit)[1]
	}
	addr := bed.FreeAddr()
	require.NoError(t, os.WriteFile(dir+"/frond.yaml", []byte("listen: "+addr), 0o600))
	node := bed.NewProcess("unit", func(string) *exec.Cmd {
		return command(value("WorkingDirectory"), nil, strings.Fields(value("ExecStart"))...)
	})
	node.Launch()
	require.Eventually(t, func() bool { return bed.NewClient(addr).Call("GET", "/readyz", "").Err() == nil }, time.Minute, 50*time.Millisecond)
	run(t, dir, testbed.Env{"MAINPID": strconv.Itoa(node.PID())}, "sh", "-c", value("ExecReload"))
	assert.NoError(t, bed.NewClient(addr).Take("/api/segment/get/demo", 1).Err())
	assert.Zero(t, node.Stop())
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
