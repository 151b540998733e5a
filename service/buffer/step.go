package buffer

import "time"

const (
	// growth bounds how much larger a range is than the one before, so that a
	// short burst does not burn the ID space. It is also the least factor at
	// which a busy buffer always holds as many IDs as it has issued: a tenth
	// into a range R it holds 0.9R and has issued at most R/2 + 0.1R.
	growth = 3
	// leastHeld is the share of a range that is left when the next is fetched.
	leastHeld = 0.9
	// largestWant keeps the sizing arithmetic inside an int64.
	largestWant = 1 << 60
)

// Demand is what a buffer asks of its source.
type Demand struct {
	// ForCallers is false for a buffer that is only being warmed.
	ForCallers bool

	waiters []*waiter
	held    int64
	// want is the size that would hold the cover's worth of the recent rate.
	want int64
	// ahead is set if a range is due whether or not anyone waits, and exact if
	// nothing may be taken ahead.
	ahead, exact bool
}

// Limits bound what is fetched ahead of need: a range, and all that is then held.
type Limits struct{ Least, Most, MostHeld int64 }

// Size returns how many of the room's IDs to fetch: what is wanted, within the
// limits, or what callers wait for if that is more. A request that cannot be met
// whole counts for nothing, so the size may be 0.
func (d Demand) Size(limits Limits, room int64) int64 {
	// What is held does not lessen the need, as others may take it meanwhile.
	var need int64
	for _, w := range d.waiters {
		if !w.gone.Load() && need+w.least-d.held <= room {
			need += w.count
			w.counted.Store(d.exact)
		}
	}
	if d.exact || need == 0 && !d.ahead {
		return need
	}
	ahead := min(max(d.want, limits.Least), max(limits.Most, 1), max(limits.MostHeld, 1)-d.held+need)
	return min(max(need, ahead), room)
}

// nextStep sizes a range, given the size of the last one and how many IDs were
// issued in the time since that was asked for.
func nextStep(last, issued int64, elapsed, cover time.Duration) int64 {
	covering := float64(issued) * float64(cover) / float64(max(elapsed, 1)) / leastHeld
	return int64(min(covering, growth*float64(last), largestWant))
}
