package datadir

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// fileIdentity returns a file's inode and birth time, neither of which a copy
// can choose. The device number is left out: it changes when a volume moves.
func fileIdentity(path string) (string, error) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat)
	return fmt.Sprintf("%d/%d.%09d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec), err
}
