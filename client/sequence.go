package client

import (
	"context"
	"sync"
	"sync/atomic"
)

// Sequence serves a plain tag's IDs from leased ranges. It leases the next range
// in the background when a tenth of the current one is gone, sized by its rate.
//
//	        current range                      next range
//	|-issued-|==window==|-------------|   |--------------------------|
//	                    ^ 10%: the window ends here until the next range is asked for
//
// Its IDs rise while the client stays with one node. Between programs they rise
// only as a trend; where order matters, use a strict tag.
type Sequence struct {
	window atomic.Pointer[window]

	client *Client
	tag    string

	mu     sync.Mutex
	held   []span // the window is the start of the first
	left   int64  // IDs in held
	issued int64  // not counting the open window
	needed int64  // what waiting callers ask for
	leases leases
}

// span is the IDs from Start up to, but without, End.
type span struct {
	Start int64 `json:"start,string"`
	End   int64 `json:"end,string"`
}

// window is what callers take without the lock. ID before+i belongs to whoever
// moves taken to i, for i ≤ size.
type window struct {
	before, size int64
	_            [48]byte // keeps the contended counter off the line that is only read
	taken        atomic.Int64
	_            [56]byte
}

// Sequence returns the client's one sequence for a tag. It makes no request.
// Keep the result: the lookup takes a lock, and Next does not.
func (c *Client) Sequence(tag string) *Sequence {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, exists := c.sequences[tag]
	if !exists {
		s = &Sequence{client: c, tag: tag}
		s.window.Store(&window{})
		c.sequences[tag] = s
	}
	return s
}

// Next returns the next ID. It looks at ctx only if it has to wait for a node.
func (s *Sequence) Next(ctx context.Context) (int64, error) {
	return s.nextOr(ctx, (*Sequence).nextLocked)
}

// nextOr takes an ID without the lock, or else calls slow. The compiler prices a
// call to an argument low enough to inline this and Next into the caller's loop,
// which saves a quarter of the cost of an ID.
func (s *Sequence) nextOr(ctx context.Context, slow func(*Sequence, context.Context) (int64, error)) (id int64, err error) {
	w := s.window.Load()
	if id = w.taken.Add(1); id <= w.size {
		return w.before + id, nil
	}
	id, err = slow(s, ctx)
	return
}

func (s *Sequence) nextLocked(ctx context.Context) (int64, error) {
	var id [1]int64
	err := s.fillLocked(ctx, id[:])
	return id[0], err
}

// Fill fills ids with the next IDs. On an error it takes none.
func (s *Sequence) Fill(ctx context.Context, ids []int64) error {
	if s.fillFromWindow(ids) {
		return nil
	}
	return s.fillLocked(ctx, ids)
}

func (s *Sequence) fillFromWindow(ids []int64) bool {
	w, count := s.window.Load(), int64(len(ids))
	for i := w.taken.Load(); count <= w.size-i; i = w.taken.Load() {
		if w.taken.CompareAndSwap(i, i+count) {
			countFrom(w.before+i+1, ids)
			return true
		}
	}
	return false
}

// fillLocked waits for as many leases as it takes, since a node may cut them short.
func (s *Sequence) fillLocked(ctx context.Context, ids []int64) error {
	count := int64(len(ids))
	s.mu.Lock()
	// Shutting a window that another caller has just opened would send that one
	// here again, and the two would go on in turns.
	if s.fillFromWindow(ids) {
		s.mu.Unlock()
		return nil
	}
	s.shut()
	defer s.unlock()
	for s.left < count {
		if err := s.refusal(); err != nil {
			return err
		}
		s.needed += count
		attempt := s.startLease()
		s.unlock()
		err := attempt.wait(ctx)
		s.lock()
		s.needed -= count
		if err != nil && s.left < count {
			return err
		}
	}
	for len(ids) > 0 {
		first := s.held[0]
		n := min(int64(len(ids)), first.End-first.Start)
		countFrom(first.Start, ids[:n])
		s.consume(n)
		ids = ids[n:]
	}
	return nil
}

func countFrom(first int64, ids []int64) {
	for i := range ids {
		ids[i] = first + int64(i)
	}
}

// consume gives up the first n IDs of the first range.
func (s *Sequence) consume(n int64) {
	s.left, s.issued = s.left-n, s.issued+n
	if s.held[0].Start += n; s.held[0].Start == s.held[0].End {
		s.held = s.held[1:]
	}
}

// drop forgets the IDs held.
func (s *Sequence) drop() {
	s.lock()
	defer s.unlock()
	s.held, s.left = nil, 0
}

// lock takes the lock and shuts the window, after which held is exact.
func (s *Sequence) lock() {
	s.mu.Lock()
	s.shut()
}

func (s *Sequence) shut() {
	w := s.window.Load()
	if used := min(w.taken.Swap(w.size), w.size); used > 0 {
		s.consume(used)
	}
}

// unlock starts the lease that is due and opens a new window.
func (s *Sequence) unlock() {
	defer s.mu.Unlock()
	untilDue := s.left - s.leases.dueAt()
	if untilDue <= 0 && s.refusal() == nil {
		s.startLease()
	}
	w := &window{}
	if len(s.held) > 0 {
		w.before, w.size = s.held[0].Start-1, s.held[0].End-s.held[0].Start
	}
	if untilDue > 0 {
		// One short, so that the caller who makes the lease due starts it.
		w.size = min(w.size, untilDue-1)
	}
	s.window.Store(w)
}
