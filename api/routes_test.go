package api

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"

	"github.com/frond-id/frond/metrics"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/issuer"
	"github.com/frond-id/frond/service/node"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/uuid"
)

// sevens gives 7 for every tag but the missing one, and panics on a batch.
type sevens struct {
	issuer.Tags
	missing string
}

func (s sevens) AppendNext(_ context.Context, dst []byte, name string) ([]byte, error) {
	if name == s.missing {
		return nil, problem.UnknownTagNamed(name)
	}
	return append(dst, '7'), nil
}

func (sevens) Lease(context.Context, string, int64) (buffer.Range, error) {
	return buffer.Range{Start: 7, End: 8}, nil
}

func routesOver(tags issuer.Tags, tokens access.Tokens) func(route, token string) *httptest.ResponseRecorder {
	layout, _ := snowflake.Named("leaf")
	m, stopping := metrics.New(), &node.Node{Layout: layout}
	stopping.Drain()
	routes := New(Options{
		Node: stopping, Issuer: &issuer.Issuer{Tags: tags, UUIDs: uuid.NewGenerator(time.Now), Metrics: m},
		Keyring: access.NewKeyring(tokens), Metrics: m, Log: zap.NewNop(),
	})
	return func(route, token string) *httptest.ResponseRecorder {
		method, target, _ := strings.Cut(route, " ")
		request, answer := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		routes.ServeHTTP(answer, request)
		return answer
	}
}

func TestF12RoutesAreFoundAsProxiesAndBaseURLsAskForThem(t *testing.T) {
	call := routesOver(sevens{}, access.Tokens{})
	for route, want := range map[string]int{
		"GET //api/segment/get/a": 200, "POST ///api/segment/get/%41/": 200, "GET //api/uuid/get/": 200, "GET //livez": 200,
		"OPTIONS /livez": 200, "OPTIONS /readyz": 503, "OPTIONS /": 503,
		"GET /api/segment/get/": 404, "GET /api/segment/get/a/b": 404, "GET /api/segment/get/a//": 404, "GET /api/uuid/get/a": 404,
		"HEAD /api/segment/get/a": 405, "GET /api/segment/lease/a?size=1": 405, "GET /api/segment/get/a?count=2": 500,
	} {
		assert.Equal(t, want, call(route, "").Code, route)
	}
}

func TestTokenOpensItsOwnRightsAndTags(t *testing.T) {
	tokens := access.Tokens{Read: "read", Named: []access.Token{
		{Name: "shop", Secrets: []string{"get"}, Can: access.Get, Tags: []string{"shop.*"}},
		{Name: "shop", Secrets: []string{"rest"}, Can: access.Lease | access.Manage, Tags: []string{"shop.*"}},
	}}
	call := routesOver(sevens{}, tokens)
	for route, want := range map[string][]int{
		"GET /api/segment/get/shop.a":           {401, 403, 200, 403},
		"GET /api/segment/get/shop.a?count=x":   {401, 403, 400, 403},
		"GET /api/segment/get/bank":             {401, 403, 404, 403},
		"GET /api/segment/get/bank?count=2":     {401, 403, 404, 403},
		"GET /api/uuid/get":                     {401, 403, 200, 403},
		"POST /api/segment/lease/shop.a?size=1": {401, 403, 403, 200},
		"POST /api/segment/lease/bank?size=1":   {401, 403, 403, 404},
		"GET /api/snowflake/decode/1":           {401, 200, 200, 200},
	} {
		var got []int
		for _, token := range []string{"", "read", "get", "rest"} {
			got = append(got, call(route, token).Code)
		}
		assert.Equal(t, want, got, route)
	}
	assert.Equal(t, 403, call("GET /metrics", "rest").Code)

	absent := routesOver(sevens{missing: "bank"}, access.Tokens{})("GET /api/segment/get/bank", "")
	assert.Equal(t, absent, call("GET /api/segment/get/bank", "get"), "a hidden tag looks like one that does not exist")
}

func TestOnlyANamedTokenDecodesAFormattedIDWithGet(t *testing.T) {
	const route, letThrough = "GET /api/admin/tags/shop.a/decode/7", 501 // these routes have no database
	call := routesOver(sevens{}, access.Tokens{Read: "read", Clients: []string{"client"}, Named: []access.Token{
		{Name: "shop", Secrets: []string{"get"}, Can: access.Get, Tags: []string{"shop.*"}},
		{Name: "shop", Secrets: []string{"lease"}, Can: access.Lease, Tags: []string{"shop.*"}},
	}})
	for token, want := range map[string]int{"": 401, "client": 403, "lease": 403, "get": letThrough, "read": letThrough} {
		assert.Equal(t, want, call(route, token).Code, token)
	}
	open := routesOver(sevens{}, access.Tokens{Read: "read"})
	assert.Equal(t, []int{401, letThrough}, []int{open(route, "").Code, open(route, "read").Code})
}
