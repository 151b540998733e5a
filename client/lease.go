package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	leastLease = 1000
	mostLease  = 100_000_000
	// growth bounds how much larger a lease is than the one before, so that a
	// short burst does not burn the ID space.
	growth = 3
	// heldWhenDue is the share of a lease that is left when the next is due.
	heldWhenDue = 0.9

	firstPause   = 20 * time.Millisecond
	longestPause = 500 * time.Millisecond
	// rideOut is how long callers wait through an outage. In a longer one they
	// are better off hearing of it.
	rideOut = 5 * time.Second
	// refusalLife is how long a refusal answers for the nodes, so that callers
	// of an exhausted tag do not each cost a request.
	refusalLife = 500 * time.Millisecond
)

// leases is what a Sequence remembers of its leases.
type leases struct {
	attempt *attempt // nil when no lease is under way

	refusal   error
	refusedAt time.Time

	lastSize   int64
	lastAt     time.Time // when the last lease was asked for
	lastIssued int64     // the sequence's count at that time
}

// attempt is one try of every node. Its err is what waiting callers are told.
type attempt struct {
	done chan struct{}
	err  error
}

func (a *attempt) wait(ctx context.Context) error {
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dueAt is how many IDs are left when the next lease is due.
func (l *leases) dueAt() int64 { return int64(heldWhenDue * float64(l.lastSize)) }

// nextSize returns a size that holds cover's worth of the recent rate.
func (l *leases) nextSize(issued int64, cover time.Duration) int64 {
	covering := float64(issued-l.lastIssued) * float64(cover) / float64(max(time.Since(l.lastAt), 1)) / heldWhenDue
	return max(int64(min(covering, growth*float64(l.lastSize))), leastLease)
}

// refusal returns why the nodes need not be asked just now, if they need not.
func (s *Sequence) refusal() error {
	if s.client.ctx.Err() != nil {
		return ErrClosed
	}
	if time.Since(s.leases.refusedAt) < refusalLife {
		return s.leases.refusal
	}
	return nil
}

// startLease returns the attempt under way, which it starts if need be.
func (s *Sequence) startLease() *attempt {
	if s.leases.attempt == nil {
		s.leases.attempt = &attempt{done: make(chan struct{})}
		go s.leaseUntilAnswered()
	}
	return s.leases.attempt
}

func (s *Sequence) leaseUntilAnswered() {
	began := time.Now()
	for pause := firstPause; !s.tryLease(began); pause = min(2*pause, longestPause) {
		select {
		case <-time.After(pause):
		case <-s.client.ctx.Done():
		}
	}
}

// tryLease makes one attempt, and reports whether it got a lease or a refusal.
func (s *Sequence) tryLease(began time.Time) bool {
	l := &s.leases
	s.lock()
	askedAt, issued := time.Now(), s.issued
	size := min(max(l.nextSize(issued, s.client.options.Cover), s.needed-s.left), mostLease)
	s.unlock()

	leased, err := s.client.lease(s.tag, size)

	s.lock()
	defer s.unlock()
	ended := l.attempt
	defer close(ended.done)
	l.attempt = nil
	switch {
	case s.client.ctx.Err() != nil:
		ended.err = ErrClosed
	case err == nil:
		l.lastSize, l.lastAt, l.lastIssued = leased.End-leased.Start, askedAt, issued
		s.held, s.left = append(s.held, leased), s.left+l.lastSize
	case errors.Is(err, ErrUnavailable):
		if time.Since(began) >= rideOut {
			ended.err = err
		}
		l.attempt = &attempt{done: make(chan struct{})}
	default:
		ended.err, l.refusal, l.refusedAt = err, err, time.Now()
	}
	return l.attempt == nil
}

// lease returns from 1 to size IDs.
func (c *Client) lease(tag string, size int64) (leased span, err error) {
	path, err := leaseRoute(tag).path(size)
	if err != nil {
		return leased, err
	}
	err = c.call(c.ctx, path, "application/json", func(body string) error {
		leased = span{Start: -1}
		err := json.Unmarshal([]byte(body), &leased)
		if err != nil || leased.Start < 0 || leased.End <= leased.Start || leased.End-leased.Start > size {
			return fmt.Errorf("%.80q is no lease of up to %d IDs", body, size)
		}
		return nil
	})
	return leased, err
}
