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
	// Need is what waiting callers have asked for.
	Need int64
	// Want is the size that would hold the cover's worth of the recent rate.
	// The source may hold it within limits of its own.
	Want int64
}

// Size returns Want held within least and most, or Need if that is more.
func (d Demand) Size(least, most int64) int64 {
	return max(d.Need, min(max(d.Want, least), most), 1)
}

// nextStep sizes a range, given the size of the last one and how many IDs were
// issued in the time since that was asked for.
func nextStep(last, issued int64, elapsed, cover time.Duration) int64 {
	covering := float64(issued) * float64(cover) / float64(max(elapsed, 1)) / leastHeld
	return int64(min(covering, growth*float64(last), largestWant))
}
