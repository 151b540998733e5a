package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// longestAttempt bounds the last node's answer, and any node's body.
	longestAttempt = 5 * time.Second
	// mostAnswerBytes is above the largest batch of the longest IDs.
	mostAnswerBytes = 64 << 20
)

// call posts to each node in turn until one gives an answer of the media type
// that parse accepts, or a refusal that no other node would lift. Repeating a
// request is safe: at worst it leaves a gap.
func (c *Client) call(ctx context.Context, path, mediaType string, parse func(body string) error) error {
	if c.ctx.Err() != nil {
		return ErrClosed
	}
	nodes, first := c.options.Nodes, c.current.Load()
	var failures []error
	for i := range int64(len(nodes)) {
		index, patience := (first+i)%int64(len(nodes)), c.options.Patience
		if len(failures) == len(nodes)-1 {
			patience = max(patience, longestAttempt)
		}
		body, err := c.post(ctx, nodes[index]+path, mediaType, patience)
		if err == nil {
			err = parse(body)
		}
		switch {
		case err == nil || sameOnEveryNode(err):
			c.current.CompareAndSwap(first, index)
			return err
		case ctx.Err() != nil:
			// A caller with less patience than ours would otherwise meet the
			// same hung node for ever.
			if errors.Is(ctx.Err(), context.DeadlineExceeded) || errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
				c.current.CompareAndSwap(first, (index+1)%int64(len(nodes)))
			}
			return ctx.Err()
		}
		failures = append(failures, err)
	}
	return allFailed(failures)
}

func (c *Client) post(ctx context.Context, target, mediaType string, patience time.Duration) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.AfterFunc(patience, func() { cancel(errors.New("no answer in time")) })
	defer limit.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, nil)
	if err != nil {
		return "", err
	}
	// A nil value sends nothing, and lets net/http repeat the request on a new
	// connection when the node has closed an idle one.
	request.Header["Idempotency-Key"] = nil
	if c.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	response, err := c.options.HTTP.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	limit.Reset(longestAttempt)
	switch {
	case response.StatusCode != http.StatusOK:
		return "", readRefusal(response)
	case !strings.HasPrefix(response.Header.Get("Content-Type"), mediaType):
		return "", notFrond(response)
	}
	var body strings.Builder
	body.Grow(int(min(max(response.ContentLength, 0), mostAnswerBytes)))
	_, err = io.CopyBuffer(&body, io.LimitReader(response.Body, mostAnswerBytes), make([]byte, min(body.Cap()+64, 32<<10)))
	return body.String(), err
}
