// Package client gets IDs from a Frond cluster.
//
// A [Sequence] leases ranges of a plain tag and serves them from memory, at the
// cost of an atomic addition. The other methods ask a node, and concurrent calls
// for single IDs share one request. All try the next node when one fails or
// hangs, and all are safe for concurrent use.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
)

// Options configure a Client. Only Nodes is required.
type Options struct {
	// Nodes are addresses such as "http://10.0.0.1:8080". The scheme defaults to http.
	Nodes []string
	// Token is a token that may get IDs, and lease them for a Sequence.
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
	singles singles

	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex
	sequences map[string]*Sequence
}

// New checks the options. It makes no request.
func New(options Options) (*Client, error) {
	options.Token = strings.TrimSpace(strings.TrimPrefix(options.Token, "\uFEFF"))
	switch {
	case len(options.Nodes) == 0:
		return nil, errors.New("frond: Options.Nodes is empty")
	case options.Patience < 0 || options.Cover < 0:
		return nil, errors.New("frond: Options.Patience and Options.Cover must not be negative")
	case strings.ContainsFunc(options.Token, unicode.IsControl):
		return nil, errors.New("frond: Options.Token must be one line of text")
	}
	c := &Client{options: options, sequences: map[string]*Sequence{}}
	c.singles = singles{fetch: c.get, waiting: map[route][]*single{}}
	c.options.Nodes = nil
	for _, node := range options.Nodes {
		base, err := baseURL(node)
		if err != nil {
			return nil, err
		}
		c.options.Nodes = append(c.options.Nodes, base)
	}
	c.options.Patience, c.options.Cover = cmp.Or(options.Patience, time.Second), cmp.Or(options.Cover, time.Minute)
	if options.HTTP == nil {
		// The standard client keeps two idle connections a host, and would open
		// one for almost every concurrent request.
		c.options.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute}}
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

// baseURL returns a node's address in the form that requests start with.
func baseURL(node string) (string, error) {
	base := strings.TrimSpace(node)
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	parsed, err := url.Parse(base)
	if err != nil || parsed.Host == "" || strings.ContainsAny(base, "?#,") || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", fmt.Errorf("frond: the node %q must be one host:port, or one http:// or https:// address", node)
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}

// Close ends the background leases and drops the IDs held. Later calls fail with
// [ErrClosed].
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel()
	for _, s := range c.sequences {
		s.drop()
	}
	c.options.HTTP.CloseIdleConnections()
}
