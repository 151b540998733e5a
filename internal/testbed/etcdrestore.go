package testbed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Snapshot saves the cluster's data, and returns the file's path.
func (e *Etcd) Snapshot() string {
	e.bed.owner.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	snapshot, err := e.Client.SnapshotWithVersion(ctx)
	e.bed.must(err, "ask etcd for a snapshot")
	data, err := io.ReadAll(snapshot.Snapshot)
	e.bed.must(err, "read etcd's snapshot")
	path := filepath.Join(e.bed.NewDir("snapshot"), "etcd.db")
	e.bed.must(os.WriteFile(path, data, 0o600), "write "+path)
	return path
}

// Restore kills every member and gives it a snapshot's data, as an operator
// would, with etcdutl. Start brings the cluster up again.
func (e *Etcd) Restore(snapshot string) {
	e.bed.owner.Helper()
	etcdutl := e.bed.etcdutl()
	e.Wipe()
	for _, identity := range e.identities {
		e.bed.run(exec.Command(etcdutl, append([]string{"snapshot", "restore", snapshot}, identity...)...))
	}
}

func (b *Bed) etcdutl() string {
	b.owner.Helper()
	source := filepath.Join(b.Root(), "tools", "etcdutl")
	module, err := os.ReadFile(filepath.Join(source, "go.mod"))
	b.must(err, "read etcdutl's module")
	return filepath.Join(b.cached(fmt.Sprintf("etcdutl-%.4x", sha256.Sum256(module)), func(dir string) {
		b.run(exec.Command("go", "build", "-C", source, "-o", filepath.Join(dir, "etcdutl"), "go.etcd.io/etcd/etcdutl/v3"))
	}), "etcdutl")
}
