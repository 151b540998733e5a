// Package gate admits the connections of every front, bounds their number and
// their memory, times them out, and ends them when the node stops.
package gate

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// mostPlain and mostSecure are the default limits on connections, without TLS
	// and with it, which keeps buffers of its own.
	mostPlain  = 16384
	mostSecure = 5120
	// mostRoomy is how many connections may keep their buffers between requests.
	// The rest are frugal: a little slower, and a third of the size.
	mostRoomy = 512
	// mostStalled is how many frugal connections may wait for their caller in the
	// middle of a request or an answer. Further ones get stallTime.
	mostStalled = 256
	stallTime   = 500 * time.Millisecond
	// writeTime is how long a caller may take nothing of an answer.
	writeTime = time.Minute
	// renewInterval is how often a busy connection's deadlines move. Moving them
	// for each request would cost several clock readings and timer updates.
	renewInterval = time.Second
)

// Options are a gate's limits.
type Options struct {
	IdleTimeout time.Duration
	// Most is the limit on connections, usually from Fit. Further callers wait.
	Most int64
	// Full is called when a caller has taken the last place.
	Full func()
}

// Fit returns how many connections fit in the process's file descriptors beside
// those that the stores need, up to wanted or, if that is 0, what fits in 256 MiB.
func Fit(wanted int64, secure bool, storeFiles int64) int64 {
	if secure {
		wanted = cmp.Or(wanted, mostSecure)
	}
	return fit(cmp.Or(wanted, mostPlain), fileLimit(), storeFiles)
}

func fit(most, files, storeFiles int64) int64 { return min(most, files-min(storeFiles, files*3/4)) }

// Gate is what the listeners of one node share.
type Gate struct {
	Options
	places               *semaphore.Weighted
	open, roomy, stalled atomic.Int64
	// round counts renewIntervals.
	round atomic.Int64
}

// New returns a gate whose connections time out until ctx ends.
func New(ctx context.Context, options Options) *Gate {
	g := &Gate{Options: options, places: semaphore.NewWeighted(options.Most)}
	go func() {
		for ticks := time.Tick(renewInterval); ; g.round.Add(1) {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	}()
	return g
}

// Open returns how many connections are open.
func (g *Gate) Open() int64 { return g.open.Load() }
