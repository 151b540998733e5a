package segment

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/cluster"
)

// verdictLife is how long after a failed call began etcd counts as away. Probes
// renew the verdict while it is true.
const verdictLife = 3 * time.Second

// outage decides whether etcd is away, which lets a node go on within its headroom.
//
// Only etcd can tell that the database was restored in place, so a node gives it
// up reluctantly. One failed call proves nothing, as this process may have been
// frozen during it. It takes a second failure, of a call that began after the
// first ended, and the verdict expires, so that a node which thaws does not act
// on an old one.
type outage struct {
	mu           sync.Mutex
	firstFailure time.Time
	until        time.Time
	answered     bool // the latest call
}

// record counts a call's outcome.
func (o *outage) record(began, ended time.Time, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch o.answered = !unanswered(err); {
	case o.answered:
		o.firstFailure, o.until = time.Time{}, time.Time{}
	case o.firstFailure.IsZero():
		o.firstFailure = ended
	case !began.Before(o.firstFailure):
		o.until = began.Add(verdictLife)
	}
}

func (o *outage) holds(now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return now.Before(o.until)
}

// inDoubt reports whether etcd is neither known to answer nor taken to be away.
func (o *outage) inDoubt(now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.answered && !now.Before(o.until)
}

// unanswered is false for a refusal that is about what etcd holds.
func unanswered(err error) bool {
	return err != nil && !errors.Is(err, cluster.ErrNotJoined) && problem.Retryable(err)
}

// probe asks etcd, and counts the outcome.
func (a *Allocator) probe(ctx context.Context) (revision int64, err error) {
	began := time.Now()
	if revision, err = a.Fence.Probe(ctx); ctx.Err() == nil {
		a.outage.record(began, time.Now(), err)
	}
	return revision, err
}
