package segment

import (
	"sync"
	"time"
)

const (
	// verdictLife is how long after a failed call began etcd counts as
	// unreachable. Probes renew the verdict while it is true.
	verdictLife = 3 * time.Second
	// publishGrace is how long other nodes get to publish their marks after an
	// outage, before this one trusts a new database server.
	publishGrace = 3 * time.Second
)

// reach decides whether etcd is unreachable, which is what allows a node to go
// on under its local fence.
//
// One failed call proves nothing: this process may have been frozen during it,
// while etcd was well and the database was rewound. So it takes a second
// failure of a call that began after the first ended, and the verdict expires,
// so that a node which thaws does not act on an old one.
type reach struct {
	mu               sync.Mutex
	firstFailure     time.Time
	unreachableUntil time.Time
	backAt           time.Time
	err              error
}

func (r *reach) record(began, ended time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		if r.err != nil {
			r.backAt = ended
		}
		r.firstFailure, r.unreachableUntil, r.err = time.Time{}, time.Time{}, nil
	case r.firstFailure.IsZero():
		r.firstFailure = ended
	case !began.Before(r.firstFailure):
		r.unreachableUntil, r.err = began.Add(verdictLife), err
	}
}

func (r *reach) unreachable(now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return now.Before(r.unreachableUntil)
}

// settled reports whether etcd is reachable and has been for a while.
func (r *reach) settled(now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !now.Before(r.unreachableUntil) && now.Sub(r.backAt) >= publishGrace
}
