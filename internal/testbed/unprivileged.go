package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// PostgreSQL and PgBouncer do not run as root, so root runs them as nobody.
const nobody = 65534

// publicDir is like the cache, but open to the user who runs these servers.
func (b *Bed) publicDir() string {
	b.owner.Helper()
	if os.Geteuid() != 0 {
		return b.cacheDir()
	}
	const dir = "/var/cache/frond-testbed"
	b.must(os.MkdirAll(dir, 0o755), "create "+dir)
	return dir
}

func (b *Bed) installForAnyUser(name string, fill func(dir string)) string {
	b.owner.Helper()
	return b.cachedIn(b.publicDir(), name, fill)
}

func (b *Bed) newUnprivilegedDir() string {
	b.owner.Helper()
	homes := filepath.Join(b.publicDir(), "homes")
	b.must(os.MkdirAll(homes, 0o755), "create "+homes)
	removeAbandonedBeds(homes)
	dir, err := os.MkdirTemp(homes, strconv.Itoa(os.Getpid())+"-")
	b.must(err, "create a directory")
	b.owner.Cleanup(func() { _ = os.RemoveAll(dir) })
	b.giveAway(dir)
	return dir
}

func (b *Bed) writeUnprivileged(path, text string) {
	b.owner.Helper()
	b.must(os.WriteFile(path, []byte(text), 0o600), "write "+path)
	b.giveAway(path)
}

func (b *Bed) giveAway(path string) {
	b.owner.Helper()
	if os.Geteuid() == 0 {
		b.must(os.Chown(path, nobody, nobody), "change the owner of "+path)
	}
}

// unprivileged makes cmd run in dir, and not as root.
func unprivileged(dir string, cmd *exec.Cmd) *exec.Cmd {
	line := slices.Concat([]string{"env", "--chdir=" + dir, "HOME=" + dir}, cmd.Args)
	if os.Geteuid() == 0 {
		line = append([]string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=QUIT"}, line...)
	}
	wrapped := exec.Command(line[0], line[1:]...)
	wrapped.Env = cmd.Env
	return wrapped
}
