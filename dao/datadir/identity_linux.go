package datadir

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// fileIdentity returns a file's inode and birth time, neither of which a copy
// can choose. The device number is left out: it changes when a volume moves.
func fileIdentity(path string) (string, error) {
	var stat unix.Stat_t
	var extended unix.Statx_t
	err := unix.Stat(path, &stat)
	// The birth time stays zero on a kernel or file system that has none.
	_ = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &extended)
	return fmt.Sprintf("%d/%d.%09d", stat.Ino, extended.Btime.Sec, extended.Btime.Nsec), err
}
