package snowflake

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
)

// mostBorrowedMs is how far sustained use may outrun the monotonic clock.
const mostBorrowedMs = 50

// Generator issues IDs within the span that a Holder grants it. Its time is the
// wall clock or its last timestamp, whichever is later, so a clock set back
// costs no sleep and no error.
type Generator struct {
	layout Layout
	now    func() time.Time
	born   time.Time // for monotonic time
	lanes  map[string]int
	codes  []int64

	span atomic.Pointer[span] // nil while there is none

	// starved tells the holder that a caller has met the span's limit.
	starved chan struct{}
	mu      sync.Mutex
	changed chan struct{} // closed and replaced by each grant
	refusal error         // why the span is missing or cannot grow, if known
}

// NewGenerator returns a generator without a span. business maps keys to codes
// where the layout has business bits, and now tells the time.
func NewGenerator(layout Layout, business map[string]int64, now func() time.Time) *Generator {
	g := &Generator{
		layout: layout, now: now, born: time.Now(), codes: []int64{0},
		starved: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	if layout.BusinessBits > 0 {
		g.codes, g.lanes = slices.Compact(slices.Sorted(maps.Values(business))), map[string]int{}
		for key, code := range business {
			g.lanes[key] = slices.Index(g.codes, code)
		}
	}
	return g
}

// Next returns one ID.
func (g *Generator) Next(ctx context.Context, key string) (int64, error) {
	bits, first, err := g.claim(ctx, key, 1)
	return g.id(bits, first), err
}

// Take appends ranges of count IDs in all to dst. On an error it takes none.
func (g *Generator) Take(ctx context.Context, key string, count int64, dst []buffer.Range) ([]buffer.Range, error) {
	bits, first, err := g.claim(ctx, key, count)
	if err != nil {
		return dst, err
	}
	for end := first + count; first < end; {
		n := min(end, first|(1<<g.layout.SequenceBits-1)+1) - first
		id := g.id(bits, first)
		dst = append(dst, buffer.Range{Start: id, End: id + n})
		first += n
	}
	return dst, nil
}

func (g *Generator) id(bits, state int64) int64 {
	return state>>g.layout.SequenceBits<<g.layout.timeShift() | bits | state&(1<<g.layout.SequenceBits-1)
}

// claim takes count consecutive states from key's lane.
func (g *Generator) claim(ctx context.Context, key string, count int64) (bits, first int64, err error) {
	index, listed := g.lanes[key]
	if g.lanes != nil && !listed {
		return 0, 0, problem.New(problem.UnknownTag, "the key %.140q has no business code; add it to snowflake.business", key)
	}
	sequenceBits := g.layout.SequenceBits
	var giveUp <-chan time.Time
	for {
		wallTick := g.now().UnixMilli() - g.layout.EpochMs
		s, needTick := g.span.Load(), wallTick
		if s != nil && wallTick < 1<<g.layout.TimeBits {
			l := &s.lanes[index]
			last := l.state.Load()
			if last == sealed {
				continue // the span has just been replaced
			}
			var pause time.Duration
			first, pause = g.follow(l, last, count, wallTick)
			needTick = (first + count - 1) >> sequenceBits
			if max(wallTick, last) < 0 {
				needTick = wallTick
			} else if needTick <= s.limit.Load() {
				if pause > problem.StoreWait {
					return 0, 0, problem.New(problem.Unavailable,
						"the layout gives %d IDs a millisecond, and callers are waiting for more than that allows; ask for fewer", 1<<sequenceBits)
				}
				if !l.state.CompareAndSwap(last, first+count-1) {
					continue
				}
				time.Sleep(pause)
				return l.bits, first, nil
			}
		}
		if giveUp == nil {
			giveUp = time.After(problem.StoreWait)
		}
		if err := g.await(ctx, giveUp, s, needTick); err != nil {
			return 0, 0, err
		}
	}
}

// follow returns the first of count states after last, and how long their taker
// must wait so that borrowing does not outrun the monotonic clock.
//
// Each millisecond's first ID has a random sequence, so that the sequence does
// not count requests and id % shards is even. A tick from the wall clock starts
// in its lower half. A lane that is ahead of the clock skips as much, unless it
// is borrowing: then it needs every state.
func (g *Generator) follow(l *lane, last, count, wallTick int64) (first int64, pause time.Duration) {
	bits := g.layout.SequenceBits
	first, lastTick := last+1, last>>bits
	if wallTick > lastTick {
		first = wallTick<<bits | rand.Int64N(1<<(bits-1))
	} else if (last+count)>>bits == wallTick {
		return first, 0
	}
	monoMs, pace := time.Since(g.born).Milliseconds(), l.pace.Load()
	if wallTick < lastTick && lastTick < monoMs+pace {
		first += rand.Int64N(1 << (bits - 1))
	}
	// Time that passed while the lane stood still is no credit for later.
	if now := max(min(pace, lastTick-monoMs), wallTick-monoMs); now != pace {
		pace = now
		l.pace.Store(pace)
	}
	return first, time.Duration((first+count-1)>>bits-(monoMs+pace)-mostBorrowedMs) * time.Millisecond
}

// await waits for a span other than s, or for s to reach needTick.
func (g *Generator) await(ctx context.Context, giveUp <-chan time.Time, s *span, needTick int64) error {
	switch needMs := needTick + g.layout.EpochMs; {
	case needMs > g.layout.LastMs():
		return problem.New(problem.Exhausted, "the snowflake layout ran out at %s; if the clock is right, move to a new layout", FormatMs(g.layout.LastMs()))
	case needTick < 0:
		return problem.New(problem.Unavailable, "the clock reads %s, which is before the layout's epoch; set the clock right", FormatMs(needMs))
	}
	g.mu.Lock()
	changed, refusal := g.changed, g.refusal
	g.mu.Unlock()
	if current := g.span.Load(); current != s || s != nil && needTick <= s.limit.Load() {
		return nil
	}
	select {
	case g.starved <- struct{}{}:
	default:
	}
	if refusal != nil {
		return refusal
	}
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-giveUp:
		return problem.New(problem.Unavailable, "this node does not yet own a worker slot for the present time; try again, or try another node")
	}
}

// open starts a span on slot above floorMs. Its limit is the floor until grant.
func (g *Generator) open(slot, floorMs int64) {
	floorTick := min(max(floorMs-g.layout.EpochMs, -1), 1<<g.layout.TimeBits-1)
	g.span.Store(newSpan(g.layout, slot, g.codes, floorTick, time.Since(g.born).Milliseconds()))
}

// grant sets the span's limit, and the refusal for callers who pass it. Without
// a refusal they wait for the next grant.
func (g *Generator) grant(limitMs int64, refusal error) {
	if s := g.span.Load(); s != nil {
		s.limit.Store(min(limitMs, g.layout.LastMs()) - g.layout.EpochMs)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.changed)
	g.changed, g.refusal = make(chan struct{}), refusal
}

// close ends the span, and returns its exact last timestamp.
func (g *Generator) close() (lastMs int64, wasOpen bool) {
	s := g.span.Swap(nil)
	if s == nil {
		return 0, false
	}
	return s.seal(g.layout.SequenceBits) + g.layout.EpochMs, true
}

// lastMs returns the span's latest timestamp, and 0 without a span.
func (g *Generator) lastMs() int64 {
	if s := g.span.Load(); s != nil {
		return s.lastTick(g.layout.SequenceBits) + g.layout.EpochMs
	}
	return 0
}
