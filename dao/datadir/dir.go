// Package datadir is a node's data directory.
//
//	lock         held by the one process that uses the directory
//	stores.json  its cluster, and the shared stores that it has been used with
//	frond.db     the embedded database of a standalone node
//	marks.db     the node's own marks, where there is no etcd
//	worker.json  the snowflake slot and mark
//	admin.token  the generated admin token
package datadir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

// formatVersion is the version of stores.json, worker.json and marks.db.
const formatVersion = 1

// ErrInUse means that another process holds the directory.
var ErrInUse = errors.New("it is in use by another process; give each node a data_dir of its own")

// Dir is a data directory. Its methods that write need Lock first.
type Dir struct {
	path string
	lock *flock.Flock
}

// At returns the directory at path, which need not exist.
func At(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	d := &Dir{path: path}
	d.lock = flock.New(d.file("lock"))
	return d, err
}

// Path returns the directory's absolute path.
func (d *Dir) Path() string { return d.path }

// DatabasePath returns the path of the embedded database.
func (d *Dir) DatabasePath() string { return d.file("frond.db") }

// TokenPath returns the path of the generated admin token.
func (d *Dir) TokenPath() string { return d.file("admin.token") }

// Used reports whether a node has ever run here.
func (d *Dir) Used() bool {
	_, err := os.Stat(d.lock.Path())
	return err == nil
}

func (d *Dir) file(name string) string { return filepath.Join(d.path, name) }

// Lock makes the directory if need be, and takes it for this process.
func (d *Dir) Lock() error {
	err := os.MkdirAll(d.path, 0o700)
	locked := false
	if err == nil {
		locked, err = d.lock.TryLock()
	}
	if err == nil && !locked {
		err = ErrInUse
	}
	if err != nil {
		return fmt.Errorf("data directory %s: %w", d.path, err)
	}
	return nil
}

// Unlock gives the directory up.
func (d *Dir) Unlock() error { return d.lock.Unlock() }

// Home identifies this node's use of this very directory. A copy, even at the
// same path on a machine of the same name, has another lock file.
func (d *Dir) Home(node string) (string, error) {
	path, err := filepath.EvalSymlinks(d.path)
	if err != nil {
		return "", err
	}
	identity, err := fileIdentity(d.lock.Path())
	return fmt.Sprintf("%q %q %s", node, path, identity), err
}

// write replaces a file, with mode 0600, and returns once it and its name are synced.
func (d *Dir) write(path string, data []byte) error {
	if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil {
		return err
	}
	return syncDir(d.path)
}

// Token returns the generated admin token, and "" if there is none.
func (d *Dir) Token() (string, error) {
	data, err := os.ReadFile(d.TokenPath())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.Trim(string(data), "\ufeff \t\r\n"), err
}

// EnsureToken returns the generated admin token, making one at the first start.
func (d *Dir) EnsureToken() (string, error) {
	token, err := d.Token()
	if err != nil || token != "" {
		return token, err
	}
	token = rand.Text()
	return token, d.write(d.TokenPath(), []byte(token+"\n"))
}
