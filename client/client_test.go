package client

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestABadNodeIsLeftAndAGoodOneKept(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]http.HandlerFunc{
		"hangs":        hang,
		"unavailable":  refuse(503, ErrUnavailable),
		"broken":       refuse(500, errInternal),
		"off":          refuse(501, ErrNotConfigured),
		"proxy error":  func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Bad Gateway", http.StatusBadGateway) },
		"login page":   send("text/html", "<html>\n"),
		"half a lease": send("application/json", `{"end":"5"}`),
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "20")
			fmt.Fprintln(w, "0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			bad, ctx := newFakeNode(t).answer(fault), context.Background()
			options := nodes(bad.url, deadAddress(), newFakeNode(t).url)
			equal(t, must(connect(t, options).Sequence("order").Next(ctx)), 1)
			c := connect(t, options)
			equal(t, must(c.Snowflake(ctx, "a")), 1001)
			equal(t, must(c.Snowflake(ctx, "a")), 1002)
			equal(t, bad.requests(), []int64{1000, 1})
		})
	}
}

func TestWhenAllNodesFailTheErrorIsTyped(t *testing.T) {
	off, ctx := newFakeNode(t).answer(refuse(501, ErrNotConfigured)), context.Background()
	is(t, errorOf(connect(t, nodes(off.url)).Snowflake(ctx, "a")), ErrNotConfigured)
	is(t, errorOf(connect(t, nodes(off.url, deadAddress())).Snowflake(ctx, "a")), ErrUnavailable)
}

func TestACallerWithAShortDeadlineLeavesAHungNode(t *testing.T) {
	for name, call := range map[string]func(context.Context, *Client) error{
		"single": func(ctx context.Context, c *Client) error { return errorOf(c.Snowflake(ctx, "a")) },
		"batch":  func(ctx context.Context, c *Client) error { return errorOf(c.Snowflakes(ctx, "a", 2)) },
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, Options{Nodes: []string{newFakeNode(t).answer(hang).url, newFakeNode(t).url}, Patience: time.Hour})
			ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
			defer cancel()
			is(t, call(ctx, c), context.DeadlineExceeded)
			ctx, cancel = context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			is(t, call(ctx, c), nil)
		})
	}
}

func TestClosingDropsWhatIsHeld(t *testing.T) {
	c, ctx := connect(t, nodes(newFakeNode(t).url)), context.Background()
	orders := c.Sequence("order")
	must(orders.Next(ctx))
	c.Close()
	is(t, errorOf(orders.Next(ctx)), ErrClosed)
	is(t, errorOf(c.Sequence("other").Next(ctx)), ErrClosed)
	is(t, errorOf(c.Snowflake(ctx, "a")), ErrClosed)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, options := range []Options{
		{}, nodes(""), nodes("ftp://a"), nodes("a:port"), nodes("http://a?x"), nodes("a,b"),
		{Nodes: []string{"a"}, Token: "a\r\nb"}, {Nodes: []string{"a"}, Cover: -1},
	} {
		if _, err := New(options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}
