package client

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/frond-id/frond/service/buffer"
)

const (
	leastLease = 1000
	mostLease  = 100_000_000
)

// Sequence serves a plain tag's IDs from leased ranges. It leases the next range
// in the background when a tenth of the current one is gone, sized by its rate.
//
// Its IDs rise while the client stays with one node. Between programs they rise
// only as a trend; where order matters, use a strict tag.
type Sequence struct{ buffer *buffer.Buffer }

// Sequence returns the client's one sequence for a tag. It makes no request.
// Keep the result: the lookup takes a lock, and Next does not.
func (c *Client) Sequence(tag string) *Sequence {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, exists := c.sequences[tag]
	if exists {
		return s
	}
	wait := time.Duration(len(c.options.Nodes))*c.options.Patience + longestAttempt
	s = &Sequence{buffer.New(c.ctx, func(ctx context.Context, demand buffer.Demand) (buffer.Range, error) {
		return c.lease(ctx, tag, min(demand.Size(leastLease, mostLease), mostLease))
	}, buffer.Options{Cover: c.options.Cover, Wait: wait})}
	c.sequences[tag] = s
	return s
}

// Next returns the next ID. It looks at ctx only if it has to wait for a node.
func (s *Sequence) Next(ctx context.Context) (int64, error) {
	return s.buffer.NextOr(ctx, (*buffer.Buffer).Next)
}

// Fill fills ids with the next IDs. On an error it takes none.
func (s *Sequence) Fill(ctx context.Context, ids []int64) error {
	var scratch [2]buffer.Range
	ranges, err := s.buffer.Take(ctx, int64(len(ids)), scratch[:0])
	for _, r := range ranges {
		for i := range ids[:r.Len()] {
			ids[i] = r.Start + int64(i)
		}
		ids = ids[r.Len():]
	}
	return err
}

func (c *Client) lease(ctx context.Context, tag string, size int64) (leased buffer.Range, err error) {
	path, err := keyPath("/api/segment/lease/", tag)
	if err != nil {
		return leased, err
	}
	err = c.call(ctx, path+"?size="+strconv.FormatInt(size, 10), func(body string) error {
		var answer struct {
			Start int64 `json:"start,string"`
			End   int64 `json:"end,string"`
		}
		err := json.Unmarshal([]byte(body), &answer)
		if leased = buffer.Range(answer); err != nil || leased.Start < 0 || leased.End <= leased.Start || leased.Len() > size {
			return fmt.Errorf("%.80q is no lease of up to %d IDs", body, size)
		}
		return nil
	})
	return leased, err
}
