package client_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/client"
	"github.com/frond-id/frond/internal/testbed"
)

// The examples, which take no arguments, find a real node here.
var node *testbed.Node

func TestMain(m *testing.M) {
	testbed.Main(func(bed *testbed.Bed) int {
		node = bed.StartNode(bed.BuildFrond(), testbed.Env{"FROND_CLIENT_TOKENS": "shop-token"})
		for _, tag := range []string{
			`{"biz_tag": "order"}`, `{"biz_tag": "user", "max_id": 5000}`, `{"biz_tag": "订单 ?#%"}`, `{"biz_tag": "busy"}`,
			`{"biz_tag": "narrow", "max_value": 2500, "step": 10, "max_step": 300}`, `{"biz_tag": "ticket", "strict": true}`,
			`{"biz_tag": "invoice", "strict": true, "format": {"prefix": "INV-", "digits": 6}}`, `{"biz_tag": "padded", "format": {"digits": 6}}`,
		} {
			if err := node.AddTag(tag).Err(); err != nil {
				panic(err)
			}
		}
		return m.Run()
	})
}

func connect(t *testing.T, nodes ...string) *client.Client {
	c, err := client.New(client.Options{Nodes: nodes, Token: "shop-token"})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// fake returns the address of something that is not a healthy node.
func fake(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func refuse(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %q, "detail": "no"}`, code)
	}
}

func TestSequencesOfSeveralClientsRiseAndNeverMeet(t *testing.T) {
	var ledger testbed.Ledger
	var takers sync.WaitGroup
	for range 3 {
		busy := connect(t, node.Addr).Sequence("busy")
		for range 3 {
			takers.Go(func() {
				var ids []int64
				for range 200 {
					id, err := busy.Next(t.Context())
					batch := make([]int64, 499)
					if !assert.NoError(t, err) || !assert.NoError(t, busy.Fill(t.Context(), batch)) {
						return
					}
					ids = append(append(ids, id), batch...)
				}
				assert.True(t, slices.IsSorted(ids))
				ledger.Record("client", ids)
			})
		}
	}
	takers.Wait()
	require.NoError(t, ledger.Check())
	assert.EqualValues(t, 9*200*500, ledger.Count())
}

func TestSequenceGivesEveryIDOfACappedTagThenExhausted(t *testing.T) {
	narrow := connect(t, node.Addr).Sequence("narrow")
	for want := int64(1); want <= 2500; want++ {
		id, err := narrow.Next(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, id)
	}
	_, err := narrow.Next(t.Context())
	assert.ErrorIs(t, err, client.ErrExhausted)
}

func TestSequenceServesFromMemoryWithoutAllocating(t *testing.T) {
	link := testbed.New(t).NewLink(node.Addr)
	odd := connect(t, link.Addr).Sequence("订单 ?#%")
	_, err := odd.Next(t.Context())
	require.NoError(t, err)
	link.Cut()
	assert.Zero(t, testing.AllocsPerRun(900, func() { _, err = odd.Next(t.Context()) }))
	assert.NoError(t, err)
}

func TestEveryKindOfIDComesSinglyAndInBatches(t *testing.T) {
	c, ctx := connect(t, node.URL+"/"), t.Context()
	tickets, err := c.Segments(ctx, "ticket", 3)
	require.NoError(t, err)
	ticket, err := c.Segment(ctx, "ticket")
	require.NoError(t, err)
	assert.Equal(t, []int64{ticket - 3, ticket - 2, ticket - 1}, tickets)

	flakes, err := c.Snowflakes(ctx, "any", 100_000)
	require.NoError(t, err)
	flake, err := c.Snowflake(ctx, "any")
	require.NoError(t, err)
	assert.True(t, slices.IsSorted(append(flakes, flake)))
	assert.Len(t, slices.Compact(flakes), 100_000)

	padded, err := c.FormattedBatch(ctx, "padded", 2)
	require.NoError(t, err)
	assert.Regexp(t, `^\[0000\d\d 0000\d\d]$`, fmt.Sprint(padded))

	uuid, err := c.UUID(ctx, client.UUIDKind{})
	require.NoError(t, err)
	assert.Regexp(t, `^\w{8}-\w{4}-7\w{3}-\w{4}-\w{12}$`, uuid)
	uuids, err := c.UUIDs(ctx, client.UUIDKind{Random: true, Compact: true}, 2)
	require.NoError(t, err)
	assert.Regexp(t, `^\w{12}4\w{19}$`, uuids[1])
}

func errorOf[T int64 | []int64](_ T, err error) error { return err }

func TestErrorsAreTyped(t *testing.T) {
	c, ctx := connect(t, node.Addr), t.Context()
	assert.ErrorIs(t, errorOf(c.Segment(ctx, "nothing")), client.ErrUnknownTag)
	assert.ErrorIs(t, errorOf(c.Sequence("nothing").Next(ctx)), client.ErrUnknownTag)
	assert.ErrorIs(t, errorOf(c.Sequence("ticket").Next(ctx)), client.ErrConflict)
	assert.ErrorIs(t, errorOf(c.Segment(ctx, "padded")), client.ErrConflict)
	assert.ErrorIs(t, errorOf(c.Segments(ctx, "order", 0)), client.ErrInvalidRequest)
	assert.ErrorIs(t, errorOf(c.Segment(ctx, "../order")), client.ErrInvalidRequest)
	assert.ErrorIs(t, errorOf(connect(t, fake(t, refuse(501, "not_configured"))).Snowflake(ctx, "a")), client.ErrNotConfigured)
	assert.ErrorIs(t, errorOf(connect(t, testbed.New(t).FreeAddr()).Snowflake(ctx, "a")), client.ErrUnavailable)

	stranger, err := client.New(client.Options{Nodes: []string{node.Addr}})
	require.NoError(t, err)
	var refusal *client.Error
	require.ErrorAs(t, errorOf(stranger.Snowflake(ctx, "a")), &refusal)
	assert.Equal(t, client.ErrUnauthorized, refusal.Code)

	held := c.Sequence("busy")
	require.NoError(t, errorOf(held.Next(ctx)))
	c.Close()
	assert.ErrorIs(t, errorOf(held.Next(ctx)), client.ErrClosed)
	assert.ErrorIs(t, errorOf(c.Sequence("order").Next(ctx)), client.ErrClosed)
	assert.ErrorIs(t, errorOf(c.Snowflake(ctx, "a")), client.ErrClosed)
}

func TestClientMovesOnFromABadNodeAndStaysWithAGoodOne(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"hangs":       hang,
		"unavailable": refuse(503, "unavailable"),
		"off":         refuse(501, "not_configured"),
		"proxy error": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Bad Gateway", http.StatusBadGateway) },
		"login page":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "<html>") },
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "20")
			fmt.Fprintln(w, "12")
		},
	} {
		t.Run(name, func(t *testing.T) {
			calls := make(chan struct{}, 10)
			bad := fake(t, func(w http.ResponseWriter, r *http.Request) {
				calls <- struct{}{}
				handler(w, r)
			})
			dead := testbed.New(t).FreeAddr()
			require.NoError(t, errorOf(connect(t, bad, dead, node.Addr).Sequence("busy").Next(t.Context())))
			c := connect(t, bad, dead, node.Addr)
			for range 3 {
				flake, err := c.Snowflake(t.Context(), "a")
				require.NoError(t, err)
				require.Greater(t, flake, int64(1<<60))
			}
			assert.Len(t, calls, 2, "one call from each client")
		})
	}
}

func TestContextEndsAWaitAndAHungNodeIsLeft(t *testing.T) {
	c := connect(t, fake(t, hang), node.Addr)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, errorOf(connect(t, fake(t, hang)).Sequence("busy").Next(ctx)), context.DeadlineExceeded)

	ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, errorOf(c.Snowflake(ctx, "a")), context.DeadlineExceeded)
	ctx, cancel = context.WithTimeout(t.Context(), 900*time.Millisecond)
	defer cancel()
	assert.NoError(t, errorOf(c.Snowflake(ctx, "a")))
}

func TestClientImportsNoneOfTheServersLibraries(t *testing.T) {
	modules, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output()
	require.NoError(t, err)
	assert.Regexp(t, `^(github.com/frond-id/frond\n)+$`, string(modules))
}
