package resp

import (
	"context"
	"errors"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/idtext"
	"github.com/frond-id/frond/service/issuer"
)

// pipeline is commands for one ID of a tag each, which have been read and not yet
// answered. Those for one tag make one request, and so on a strict tag one commit.
// They are all INCR or all FROND.NEXT, so a tag's IDs rise in the order asked.
type pipeline struct {
	asText  bool
	queue   []int // each command's index in shares
	shares  []share
	shareOf map[string]int // by tag, for all shares but the first
	ranges  []buffer.Range
}

// share is a pipeline's commands for one tag.
type share struct {
	tag string
	// wanted is the commands not yet answered, and held ≤ wanted the IDs taken for them.
	wanted, held int64
	numbers      idtext.Cursor
	texts        idtext.Batch
	err          error
}

// enqueue puts off a command for one ID until settle.
func (t *turn) enqueue(tag []byte, asText bool) {
	if asText != t.asText {
		t.settle()
		t.asText = asText
	}
	at := 0
	if len(t.shares) == 0 {
		t.shares = append(t.shares, share{tag: t.keyOf(tag)})
	} else if string(tag) != t.shares[0].tag {
		if at = t.shareOf[string(tag)]; at == 0 {
			at, t.shares = len(t.shares), append(t.shares, share{tag: string(tag)})
			t.shareOf[t.shares[at].tag] = at
		}
	}
	t.shares[at].wanted++
	t.queue = append(t.queue, at)
}

// keyOf keeps no key that is longer than a tag's name can be.
func (t *turn) keyOf(key []byte) string {
	if len(key) > 512 {
		return string(key)
	}
	if string(key) != t.key {
		t.key = string(key)
	}
	return t.key
}

// settle answers the commands that were put off.
func (t *turn) settle() {
	for _, at := range t.queue {
		s := &t.shares[at]
		if t.failed {
			break
		}
		if s.held == 0 && s.err == nil {
			t.take(s)
		}
		switch {
		case s.err != nil:
			t.refuse(s.err)
			continue
		case t.asText:
			t.ids(s.texts, 1)
		default:
			t.number(':', s.numbers.Advance(1).Start)
		}
		s.wanted, s.held = s.wanted-1, s.held-1
	}
	if len(t.shares) > 1 {
		clear(t.shareOf)
	}
	clear(t.shares)
	t.queue, t.shares, t.ranges = t.queue[:0], t.shares[:0], t.ranges[:0]
}

// take asks for all that s wants. A tag near its end gives what it has left, as
// it would to the same commands one by one.
func (t *turn) take(s *share) {
	ctx, ids := context.Background(), t.server.Issuer
	for count := s.wanted; ; count /= 2 {
		if t.asText {
			s.texts, s.err = ids.Batch(ctx, t.caller, issuer.Order{Key: s.tag}, count)
		} else {
			from := len(t.ranges)
			var ranges []buffer.Range
			if ranges, s.err = ids.Numbers(ctx, t.caller, s.tag, count, t.ranges); s.err == nil {
				t.ranges, s.numbers = ranges, ranges[from:]
			}
		}
		if s.err == nil || count == 1 || !errors.Is(s.err, problem.Exhausted) {
			s.held = count
			return
		}
	}
}
