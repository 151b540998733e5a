// Package testbed runs real MySQL, MariaDB, etcd and HAProxy servers and Frond
// nodes on loopback, and breaks them on request. It serves the tests, the
// benchmark and the scripts alike, and needs Linux.
//
// A call that cannot do its job fails the bed's owner and does not return, as
// testing.T.Fatal does. Under a test, call from the test's own goroutine.
package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience bounds every wait for a server. It is long because a machine that
// runs the whole suite is busy, and a healthy wait never uses it up.
const patience = 90 * time.Second

// Owner is the part of testing.TB that a bed needs.
type Owner interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Bed holds a scratch directory, ports and processes, and gives all of them up
// when its owner ends.
type Bed struct {
	owner Owner
	dir   string
}

// New returns a bed that lasts as long as owner, usually a *testing.T.
func New(owner Owner) *Bed {
	owner.Helper()
	b := &Bed{owner: owner}
	// The cache is on a real disk, where the temporary directory may be memory
	// and make a synced commit free.
	beds := filepath.Join(b.cacheDir(), "beds")
	b.must(os.MkdirAll(beds, 0o700), "create the directory of beds")
	removeAbandonedBeds(beds)
	dir, err := os.MkdirTemp(beds, strconv.Itoa(os.Getpid())+"-")
	b.must(err, "create a bed")
	b.dir = dir
	owner.Cleanup(func() { _ = os.RemoveAll(dir) })
	return b
}

// removeAbandonedBeds clears what killed runs left on disk.
func removeAbandonedBeds(beds string) {
	entries, _ := os.ReadDir(beds)
	for _, entry := range entries {
		owner, _, _ := strings.Cut(entry.Name(), "-")
		pid, err := strconv.Atoi(owner)
		if err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.RemoveAll(filepath.Join(beds, entry.Name()))
		}
	}
}

// NewDir returns a new empty directory whose name starts with label.
func (b *Bed) NewDir(label string) string {
	b.owner.Helper()
	dir, err := os.MkdirTemp(b.dir, label+"-")
	b.must(err, "create a directory")
	return dir
}

// CopyDir makes to a copy of from, replacing whatever was there.
func (b *Bed) CopyDir(from, to string) {
	b.owner.Helper()
	b.must(os.RemoveAll(to), "clear "+to)
	b.must(os.CopyFS(to, os.DirFS(from)), "copy "+from)
}

// FreeAddr reserves a loopback address until the bed ends.
//
// Ports come from below Linux's ephemeral range, so that no outgoing connection
// takes one while its server is down. An abstract socket named after the port
// keeps the beds of other processes off it.
func (b *Bed) FreeAddr() string {
	b.owner.Helper()
	for range 1000 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		claim, err := net.Listen("unix", "@frond-testbed-"+addr)
		if err != nil {
			continue
		}
		b.owner.Cleanup(func() { _ = claim.Close() })
		if isFree(addr) {
			return addr
		}
	}
	b.owner.Fatalf("testbed: no free port")
	return ""
}

// isFree lets no process be forked meanwhile. It would hold a copy of the probe
// until its exec, and so keep the address in use for a moment more.
func isFree(addr string) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	probe, err := net.Listen("tcp", addr)
	return err == nil && probe.Close() == nil
}

func (b *Bed) must(err error, doing string) {
	b.owner.Helper()
	if err != nil {
		b.owner.Fatalf("testbed: %s: %v", doing, err)
	}
}

// retry calls try until it succeeds, and returns its last error when patience
// runs out or abort is closed.
func retry(abort <-chan struct{}, try func() error) error {
	deadline := time.After(patience)
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-abort:
			return err
		case <-deadline:
			return err
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func uniqueName(label string) string {
	return fmt.Sprintf("%s_%08x", label, rand.Uint32())
}
