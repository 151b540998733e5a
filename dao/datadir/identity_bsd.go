//go:build darwin || freebsd

package datadir

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// fileIdentity returns a file's inode and birth time.
func fileIdentity(path string) (string, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return fmt.Sprintf("%d/%d.%09d", stat.Ino, stat.Btim.Sec, stat.Btim.Nsec), err
}
