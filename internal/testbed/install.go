package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

// cacheDir keeps servers and data templates between runs.
func (b *Bed) cacheDir() string {
	b.owner.Helper()
	dir, err := os.UserCacheDir()
	b.must(err, "find the cache directory")
	return filepath.Join(dir, "frond")
}

// cached returns the cache's directory name, which fill creates on first use.
// Test packages run side by side, and a killed run may leave half a directory,
// hence the lock and the stamp.
func (b *Bed) cached(name string, fill func(dir string)) string {
	b.owner.Helper()
	return b.cachedIn(b.cacheDir(), name, fill)
}

func (b *Bed) cachedIn(cache, name string, fill func(dir string)) string {
	b.owner.Helper()
	dir := filepath.Join(cache, name)
	lock := flock.New(dir + ".lock")
	b.must(lock.Lock(), "lock "+dir)
	defer func() { _ = lock.Unlock() }()
	stamp := dir + ".complete"
	if !exists(stamp) || !exists(dir) {
		b.owner.Logf("testbed: preparing %s", dir)
		b.must(os.RemoveAll(stamp), "clear "+stamp)
		b.must(os.RemoveAll(dir), "clear "+dir)
		fill(dir)
		b.must(os.WriteFile(stamp, nil, 0o600), "write "+stamp)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Root is the directory of Frond's go.mod.
func (b *Bed) Root() string {
	b.owner.Helper()
	return filepath.Dir(strings.TrimSpace(b.run(exec.Command("go", "env", "GOMOD"))))
}

// BuildFrond builds the working tree and returns the binary's path. The binary
// has the race detector if the calling program has.
func (b *Bed) BuildFrond() string {
	b.owner.Helper()
	binary := filepath.Join(b.NewDir("bin"), "frond")
	b.run(exec.Command("go", "build", "-C", b.Root(), fmt.Sprintf("-race=%t", raceDetector), "-o", binary, "."))
	return binary
}

// EtcdServer returns the path of etcd, built at the version that tools/go.mod names.
func (b *Bed) EtcdServer() string {
	b.owner.Helper()
	tools := filepath.Join(b.Root(), "tools")
	module, err := os.ReadFile(filepath.Join(tools, "go.mod"))
	b.must(err, "read the tools module")
	dir := b.cached(fmt.Sprintf("etcd-%.4x", sha256.Sum256(module)), func(dir string) {
		b.run(exec.Command("go", "build", "-C", tools, "-o", filepath.Join(dir, "etcd"), "go.etcd.io/etcd/server/v3"))
	})
	return filepath.Join(dir, "etcd")
}

const mysqlCacheName = "mysql-8.4"

// mysqlAtHand reports whether MySQL is in the cache or can be fetched.
func (b *Bed) mysqlAtHand() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil || exists(filepath.Join(b.cacheDir(), mysqlCacheName+".complete"))
}

// MySQLServer returns the path of MySQL 8.4's mysqld.
func (b *Bed) MySQLServer() string {
	b.owner.Helper()
	tree := b.cached(mysqlCacheName, func(dir string) {
		b.run(exec.Command("micromamba", "create", "-y", "-p", dir, "-c", "conda-forge", "mysql-server=8.4"))
	})
	return filepath.Join(tree, "bin/mysqld")
}

// installDebian unpacks a Debian package, with the libraries it needs and this
// machine lacks, into the cache. That takes no root and installs no service.
func (b *Bed) installDebian(name string) string {
	b.owner.Helper()
	return b.cached(name, b.unpackDebian(name))
}

func (b *Bed) unpackDebian(name string) func(dir string) {
	return func(dir string) {
		plan := b.run(exec.Command("apt-get", "--simulate", "--no-install-recommends", "install", name))
		download := exec.Command("apt-get", "download", name)
		for _, library := range regexp.MustCompile(`(?m)^Inst (lib\S+)`).FindAllStringSubmatch(plan, -1) {
			download.Args = append(download.Args, library[1])
		}
		download.Dir = b.NewDir("debs")
		b.run(download)
		debs, err := os.ReadDir(download.Dir)
		b.must(err, "list the packages")
		for _, deb := range debs {
			b.run(exec.Command("dpkg", "-x", filepath.Join(download.Dir, deb.Name()), dir))
		}
	}
}

// debianCommand runs a program from a tree made by installDebian.
func debianCommand(tree, program string, args ...string) *exec.Cmd {
	libraries, _ := filepath.Glob(filepath.Join(tree, "usr/lib/*-linux-gnu*"))
	cmd := exec.Command(filepath.Join(tree, program), args...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
	return cmd
}
