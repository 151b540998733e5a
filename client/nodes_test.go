//go:build nodes

// These tests run against the nodes and tags that e2e/clients sets up.

package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

func setting(name string) string {
	value := os.Getenv("TEST_" + name)
	if value == "" {
		panic("this test needs real nodes: run scripts/test")
	}
	return value
}

func withToken(addresses ...string) Options {
	return Options{Nodes: addresses, Token: "\uFEFF" + setting("TOKEN") + "\r\n"}
}

func matches(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Fatalf("%q does not match %s", got, pattern)
	}
}

func TestNodesGiveEveryKindOfIDSinglyAndInBatches(t *testing.T) {
	c, ctx := connect(t, withToken(setting("NODE")+"/")), context.Background()
	tickets, ticket := must(c.Segments(ctx, "ticket", 3)), must(c.Segment(ctx, "ticket"))
	equal(t, tickets, []int64{ticket - 3, ticket - 2, ticket - 1})

	flakes := append(must(c.Snowflakes(ctx, "any", 100_000)), must(c.Snowflake(ctx, "any")))
	equal(t, slices.IsSorted(flakes), true)
	equal(t, len(slices.Compact(flakes)), 100_001)

	equal(t, must(c.Formatted(ctx, "invoice")), "INV-000001")
	equal(t, must(c.FormattedBatch(ctx, "invoice", 2)), []string{"INV-000002", "INV-000003"})
	equal(t, must(c.Sequence("订单 ?#%+").Next(ctx)), 1)

	matches(t, must(c.UUID(ctx, UUIDKind{})), `^\w{8}-\w{4}-7\w{3}-\w{4}-\w{12}$`)
	matches(t, must(c.UUIDs(ctx, UUIDKind{Random: true, Compact: true}, 2))[1], `^\w{12}4\w{19}$`)
}

func TestNodesRefusalsAreTyped(t *testing.T) {
	c, ctx := connect(t, withToken(setting("NODE"))), context.Background()
	is(t, errorOf(c.Segment(ctx, "nothing")), ErrUnknownTag)
	is(t, errorOf(c.Sequence("nothing").Next(ctx)), ErrUnknownTag)
	is(t, errorOf(c.Sequence("ticket").Next(ctx)), ErrConflict)
	is(t, errorOf(c.Segment(ctx, "padded")), ErrConflict)
	is(t, errorOf(c.Segments(ctx, "order", 0)), ErrInvalidRequest)
	is(t, errorOf(c.Segment(ctx, "../order")), ErrInvalidRequest)

	var refusal *Error
	equal(t, errors.As(errorOf(connect(t, nodes(setting("NODE"))).Snowflake(ctx, "a")), &refusal), true)
	equal(t, refusal.Code, ErrUnauthorized)
	matches(t, refusal.Detail, "token")
}

func TestNodesLeaseEveryIDOfACappedTag(t *testing.T) {
	narrow, ctx := connect(t, withToken(setting("NODE"))).Sequence("narrow"), context.Background()
	for id := int64(1); id <= 2500; id++ {
		equal(t, must(narrow.Next(ctx)), id)
	}
	is(t, errorOf(narrow.Next(ctx)), ErrExhausted)
}

func TestNodesWithTLSNeedAnAuthorityThatIsTrusted(t *testing.T) {
	options, ctx, roots := withToken(setting("TLS_NODE")), context.Background(), x509.NewCertPool()
	is(t, errorOf(connect(t, options).UUID(ctx, UUIDKind{})), ErrUnavailable)
	roots.AppendCertsFromPEM(must(os.ReadFile(setting("TLS_CA"))))
	options.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	is(t, errorOf(connect(t, options).UUID(ctx, UUIDKind{})), nil)
}

func TestNodesLoseOneUnderLoadWithNoFailedCallAndStrictOrderKept(t *testing.T) {
	c, ctx := connect(t, withToken(setting("DOOMED_NODE"), setting("NODE"))), context.Background()
	var stop atomic.Bool
	var rounds atomic.Int64
	var mu sync.Mutex
	var highestTicket int64
	returned := func(ticket int64) int64 {
		mu.Lock()
		defer mu.Unlock()
		highestTicket = max(highestTicket, ticket)
		return highestTicket
	}
	count := takeAtOnce(t, 16, func() (ids []int64) {
		for batch := make([]int64, 50); !stop.Load(); rounds.Add(1) {
			before := returned(0)
			ticket := must(c.Segment(ctx, "ticket"))
			if returned(ticket); ticket <= before {
				t.Errorf("the strict ID %d is below %d, which was returned before the call", ticket, before)
			}
			ids = append(ids, must(batch, c.Sequence("busy").Fill(ctx, batch))...)
			ids = append(ids, must(c.Segments(ctx, "busy", 3))...)
			ids = append(ids, -ticket, must(c.Snowflake(ctx, "any")), must(c.Sequence("busy").Next(ctx)))
		}
		return ids
	})
	eventually(t, func() bool { return rounds.Load() > 300 })
	is(t, must(os.FindProcess(must(strconv.Atoi(setting("DOOMED_PID"))))).Kill(), nil)
	atKill := rounds.Load()
	eventually(t, func() bool { return rounds.Load() > atKill+300 })
	stop.Store(true)
	total := count()
	equal(t, total, rounds.Load()*56)
}
