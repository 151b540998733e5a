// Package client gets IDs from a Frond cluster.
//
// A [Sequence] leases ranges of a plain tag and serves them from memory, at the
// cost of an atomic addition. The other methods make one request a call. All try
// the next node when one fails or hangs, and all are safe for concurrent use.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/problem"
)

const (
	// longestAttempt bounds the last node's answer, and any node's body.
	longestAttempt = 5 * time.Second
	// mostAnswerBytes is above the largest batch of the longest IDs.
	mostAnswerBytes = 16 << 20
)

// Options configure a Client. Only Nodes is required.
type Options struct {
	// Nodes are addresses such as "http://10.0.0.1:8080". The scheme defaults to http.
	Nodes []string
	// Token is one of the nodes' client tokens.
	Token string
	// Patience is how long a node has to start its answer before the next one is
	// tried. The default is a second.
	Patience time.Duration
	// Cover is how long an outage of all nodes a Sequence is sized for, at its
	// recent rate. What it holds when the program ends is lost, as a gap. The
	// default is a minute.
	Cover time.Duration
	// HTTP replaces the default client, for a private authority or a proxy.
	HTTP *http.Client
}

// Client talks to a cluster. It stays with one node while that answers.
type Client struct {
	options Options
	current atomic.Int64

	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex
	sequences map[string]*Sequence
}

// New checks the options. It makes no request.
func New(options Options) (*Client, error) {
	if len(options.Nodes) == 0 {
		return nil, errors.New("frond: Options.Nodes is empty")
	}
	if options.Patience < 0 || options.Cover < 0 {
		return nil, errors.New("frond: Options.Patience and Options.Cover must not be negative")
	}
	c := &Client{options: options, sequences: map[string]*Sequence{}}
	c.options.Nodes = nil
	for _, node := range options.Nodes {
		base, err := BaseURL(node)
		if err != nil {
			return nil, fmt.Errorf("frond: the node %q %w", node, err)
		}
		c.options.Nodes = append(c.options.Nodes, base)
	}
	c.options.Token = strings.TrimSpace(options.Token)
	c.options.Patience, c.options.Cover = cmp.Or(options.Patience, time.Second), cmp.Or(options.Cover, time.Minute)
	if options.HTTP == nil {
		// The standard client keeps two idle connections a host, and would open
		// one for almost every concurrent request. Nodes keep one for 75 s.
		c.options.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute}}
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

// BaseURL returns a node's address in the form that requests start with.
func BaseURL(node string) (string, error) {
	if node = strings.TrimSpace(node); !strings.Contains(node, "://") {
		node = "http://" + node
	}
	parsed, err := url.Parse(node)
	if err != nil || parsed.Host == "" || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", errors.New("must be host:port, or an http:// or https:// address")
	}
	return strings.TrimSuffix(parsed.String(), "/"), nil
}

// Close ends the background leases and drops the IDs held. Later calls fail with
// [ErrClosed].
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sequences {
		s.buffer.Close(ErrClosed)
	}
	c.cancel()
	c.options.HTTP.CloseIdleConnections()
}

// call posts to each node in turn until one gives an answer that parse accepts,
// or a refusal that no other node would lift. Repeating a request is safe: at
// worst it leaves a gap.
func (c *Client) call(ctx context.Context, path string, parse func(body string) error) error {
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
		body, err := c.post(ctx, nodes[index]+path, patience)
		if err == nil {
			err = parse(body)
		}
		refusal, refused := errors.AsType[*Error](err)
		switch {
		case err == nil:
			c.current.CompareAndSwap(first, index)
			return nil
		case refused && refusal.Code != ErrUnavailable && refusal.Code != ErrNotConfigured && refusal.Code != problem.Internal:
			return refusal
		case ctx.Err() != nil:
			// A caller with less patience than ours would otherwise meet the
			// same hung node for ever.
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				c.current.CompareAndSwap(first, (index+1)%int64(len(nodes)))
			}
			return ctx.Err()
		}
		failures = append(failures, err)
	}
	return allFailed(failures)
}

func (c *Client) post(ctx context.Context, target string, patience time.Duration) (string, error) {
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
	if response.StatusCode != http.StatusOK {
		return "", problem.Read(response)
	}
	var body strings.Builder
	body.Grow(int(min(max(response.ContentLength, 0), mostAnswerBytes)))
	_, err = io.CopyBuffer(&body, io.LimitReader(response.Body, mostAnswerBytes), make([]byte, min(body.Cap()+64, 32<<10)))
	return body.String(), err
}
