//go:build unix

package gate

import (
	"math"
	"syscall"
)

// fileLimit returns the soft limit, which Go has raised to the hard one.
func fileLimit() int64 {
	limit := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only on a bad argument
	return int64(min(limit.Cur, math.MaxInt32))
}
