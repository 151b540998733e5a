package clock

import (
	"slices"
	"time"
)

// Patience is how long a leap must last to be believed, with no other clock to ask.
const Patience = time.Minute

// follower is what is believed of one clock. Both are offsets, and
//
//	believed ≤ read
type follower struct {
	read, believed time.Duration
	// leaptAt is the monotonic time of the clock's latest leap.
	leaptAt time.Duration
}

// follow returns what is believed after a reading at the monotonic time now.
// others gives the other clocks, and is asked only after a leap.
func (f follower) follow(read, leastLeap, now time.Duration, others func() []time.Duration) follower {
	if read-f.read > leastLeap {
		f.leaptAt = now
	}
	if f.read = read; read-f.believed <= leastLeap || f.confirmed(now, others()) {
		f.believed = read
	}
	return f
}

// confirmed reports whether the cluster's clock is nearer to the leap than to
// the time without it.
func (f follower) confirmed(now time.Duration, others []time.Duration) bool {
	if len(others) == 0 {
		return now-f.leaptAt >= Patience
	}
	cluster := median(f.read, others)
	return (cluster - f.read).Abs() < (cluster - f.believed).Abs()
}

// median returns the cluster's clock, by which subject is to be judged. Of two
// in the middle it is the one farther from subject: no clock vouches for itself.
func median(subject time.Duration, others []time.Duration) time.Duration {
	earlier, later := middle(subject, others)
	if (later - subject).Abs() > (earlier - subject).Abs() {
		return later
	}
	return earlier
}

// middle returns the middle two of all the clocks, which are one for an odd count.
func middle(subject time.Duration, others []time.Duration) (earlier, later time.Duration) {
	all := append([]time.Duration{subject}, others...)
	slices.Sort(all)
	return all[(len(all)-1)/2], all[len(all)/2]
}
