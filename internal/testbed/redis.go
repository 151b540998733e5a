package testbed

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// RedisProgram returns the path of redis-server, redis-cli or redis-benchmark.
func (b *Bed) RedisProgram(name string) string {
	b.owner.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	tree := b.cached("redis", func(dir string) {
		b.run(exec.Command("micromamba", "create", "-y", "-p", dir, "-c", "conda-forge", "redis-server"))
	})
	return filepath.Join(tree, "bin", name)
}

// RedisCLI returns a command of redis-cli for the server at addr.
func (b *Bed) RedisCLI(addr string, args ...string) *exec.Cmd {
	b.owner.Helper()
	host, port, _ := net.SplitHostPort(addr)
	return exec.Command(b.RedisProgram("redis-cli"), append([]string{"-h", host, "-p", port}, args...)...)
}

// WithRedisPy returns a command of Python that can import redis-py.
func (b *Bed) WithRedisPy(args ...string) *exec.Cmd {
	b.owner.Helper()
	if exec.Command("/usr/bin/python3", "-c", "import redis").Run() == nil {
		return exec.Command("/usr/bin/python3", args...)
	}
	tree := b.cached("redis-py", func(dir string) {
		b.run(exec.Command("micromamba", "create", "-y", "-p", dir, "-c", "conda-forge", "redis-py"))
	})
	return exec.Command(filepath.Join(tree, "bin/python"), args...)
}

// WithIORedis returns a command of Node.js that can require ioredis.
func (b *Bed) WithIORedis(args ...string) *exec.Cmd {
	b.owner.Helper()
	tree := b.cached("ioredis-5", func(dir string) {
		b.run(exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "ioredis@5"))
	})
	cmd := exec.Command("node", args...)
	cmd.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(tree, "node_modules"))
	return cmd
}
