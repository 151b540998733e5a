package buffer

import "sync"

// Refills runs the fetches that no caller waits for, a few at a time and in the
// order they fell due. Thousands at once would leave no connection to the
// database for the fetches that callers do wait for.
type Refills struct {
	mu    sync.Mutex
	queue []*Buffer
	// spare is how many more may run, and 0 while any is queued.
	spare int
}

// NewRefills returns a queue for the buffers of one node.
func NewRefills(atOnce int) *Refills { return &Refills{spare: atOnce} }

func (r *Refills) add(b *Buffer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spare == 0 {
		r.queue = append(r.queue, b)
		return
	}
	r.spare--
	go func() {
		for ; b != nil; b = r.next() {
			b.refill()
		}
	}()
}

func (r *Refills) next() (b *Buffer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) == 0 {
		r.queue, r.spare = nil, r.spare+1
		return nil
	}
	b, r.queue = r.queue[0], r.queue[1:]
	return b
}
