package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// send makes a request with exactly the headers given, as name and value in turn.
func (s *scene) send(node *testbed.Node, method, path string, headers ...string) testbed.Reply {
	s.t.Helper()
	request, err := http.NewRequest(method, node.URL+path, nil)
	require.NoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := node.HTTP.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return testbed.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

func TestLeafClientSeesWhatLeafSends(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.start(testbed.Env{"TZ": "Asia/Shanghai"})
	s.addTag(node, `{"biz_tag": "订单.v2"}`)
	s.addTag(node, `{"biz_tag": "padded", "format": {"digits": 3}}`)
	const text, asJSON = "text/plain;charset=UTF-8", "application/json"
	for _, c := range []struct{ method, path, accept, contentType, body string }{
		{"GET", "/api/segment/get/demo", "*/*", text, "1"},
		{"POST", "/api/segment/get/demo/", "text/plain, application/json", text, "2"},
		{"GET", "/api/segment/get/demo?_=17", "application/json, application/*+json", asJSON, "3"},
		{"GET", "/api/segment/get/demo?count=2", asJSON, text, "4\n5\n"},
		{"GET", "/api/segment/get/demo?format=json", "text/plain", asJSON, `{"id":"6"}`},
		{"GET", "/api/segment/get/demo?format=json&count=1", "", asJSON, `{"ids":["7"]}`},
		{"GET", "/api/segment/get/%E8%AE%A2%E5%8D%95.v2", "", text, "1"},
		{"GET", "/api/segment/get/padded", asJSON, text, "001"},
	} {
		reply := s.send(node, c.method, c.path, "Accept", c.accept)
		assert.Equal(t, []string{c.contentType, "no-store", c.body}, []string{reply.Header.Get("Content-Type"), reply.Header.Get("Cache-Control"), reply.Body}, c.path)
	}
	assert.Equal(t, `{"workerId":"619","sequenceId":"18","timestamp":"1588421624602(2020-05-02 20:13:44.602)"}`,
		s.send(node, "GET", "/decodeSnowflakeId?snowflakeId=1256557484213448722").Body)
	bad := s.send(node, "GET", "/decodeSnowflakeId?snowflakeId=abc")
	s.requireProblem(bad, http.StatusBadRequest, "invalid_request")
	assert.Contains(t, bad.Body, `"errorMsg":"snowflakeId`)
	assert.Contains(t, node.Log(), "curl "+node.URL+"/api/segment/get/demo")
	assert.Contains(t, node.Log(), "curl "+node.URL+"/api/snowflake/get/demo")
}

func TestEachLimitIsReachedAndThenRefused(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.startReady(1)[0]
	tagOf := func(name, description int) string {
		return fmt.Sprintf(`{"biz_tag": "%s", "description": "%s"}`, strings.Repeat("🌿", name), strings.Repeat("叶", description))
	}
	s.addTag(node, tagOf(128, 256))
	s.addTag(node, `{"biz_tag": "order", "max_id": 999950, "max_step": 100000000}`)
	s.addTag(node, `{"biz_tag": "sale", "format": {"prefix": "单", "digits": 18, "scramble": true}}`)
	assert.Equal(t, "1", s.send(node, "GET", segment(strings.Repeat("🌿", 128))).Body)

	for _, path := range []string{orders, segment("sale"), snowflake, "/api/uuid/get"} {
		var answer struct{ IDs []string }
		require.NoError(t, json.Unmarshal([]byte(s.send(node, "GET", path+"?count=100000&format=json").Body), &answer), path)
		distinct := map[string]bool{}
		for _, id := range answer.IDs {
			distinct[id] = true
		}
		assert.Len(t, distinct, 100_000, path)
	}
	var leased struct {
		Start int64 `json:",string"`
		End   int64 `json:",string"`
	}
	require.NoError(t, json.Unmarshal([]byte(s.send(node, "POST", "/api/segment/lease/order?size=100000000").Body), &leased))
	assert.EqualValues(t, 100_000_000, leased.End-leased.Start)

	for names, c := range map[string]struct {
		reply  testbed.Reply
		status int
	}{
		"128":       {node.AddTag(tagOf(129, 0)), 400},
		"256":       {node.AddTag(tagOf(1, 257)), 400},
		"100000,":   {s.send(node, "GET", orders+"?count=100001"), 400},
		"100000000": {s.send(node, "POST", "/api/segment/lease/order?size=100000001"), 400},
		"1000,":     {node.Call("GET", "/api/admin/tags?limit=1001", ""), 400},
		"64 KiB":    {node.AddTag(tagOf(1, 30_000)), 413},
		"16 KiB":    {s.send(node, "GET", orders, "Cookie", strings.Repeat("x", 16<<10)), 431},
	} {
		assert.Equal(t, c.status, c.reply.Status, names)
		assert.Equal(t, "application/problem+json", c.reply.Header.Get("Content-Type"), names)
		assert.Contains(t, c.reply.Body, names)
	}
	assert.Equal(t, leased.End, s.take(node, orders, 1)[0], "a refusal takes no ID")
}

func TestEachTokenOpensItsOwnRoutesAndIsNeverLogged(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.start(testbed.Env{"FROND_READ_TOKEN": "secret-read", "FROND_CLIENT_TOKENS": "secret-a, secret-b", "FROND_LOG_LEVEL": "debug"})
	tokens := []string{"", "secret-", "secret-b", "secret-read", testbed.AdminToken}
	for route, want := range map[string][]int{
		"GET /readyz":                          {200, 200, 200, 200, 200},
		"GET /api/segment/get/demo":            {401, 401, 200, 403, 200},
		"GET /api/snowflake/get/a/":            {401, 401, 200, 403, 200},
		"POST /api/uuid/get":                   {401, 401, 200, 403, 200},
		"POST /api/segment/lease/demo?size=1":  {401, 401, 200, 403, 200},
		"GET /api/snowflake/decode/1":          {401, 401, 200, 200, 200},
		"GET /decodeSnowflakeId?snowflakeId=1": {401, 401, 200, 200, 200},
		"GET /metrics":                         {401, 401, 403, 200, 200},
		"GET /api/admin/tags":                  {401, 401, 403, 200, 200},
		"GET /api/admin/status":                {401, 401, 403, 200, 200},
		"GET /api/admin/workers":               {401, 401, 403, 200, 200},
		"POST /api/admin/tags":                 {401, 401, 403, 403, 400},
		"PATCH /api/admin/tags/demo":           {401, 401, 403, 403, 400},
		"DELETE /api/admin/tags/none":          {401, 401, 403, 403, 404},
	} {
		method, path, _ := strings.Cut(route, " ")
		var got []int
		for _, token := range tokens {
			got = append(got, s.send(node, method, path, "Authorization", "bearer "+token).Status)
		}
		assert.Equal(t, want, got, route)
	}
	assert.NotRegexp(t, "secret-|"+testbed.AdminToken, node.Log())
}

func TestLayoutsShapeIDsAndTheirDecoding(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	s.env = s.env.With(testbed.Env{
		"FROND_SNOWFLAKE_LAYOUT": "twitter", "FROND_SNOWFLAKE_SEQUENCE_BITS": "10",
		"FROND_SNOWFLAKE_BUSINESS_BITS": "2", "FROND_SNOWFLAKE_BUSINESS": "order=1,user=3",
	})
	for _, datacenter := range []int64{2, 9} {
		node := s.start(testbed.Env{"FROND_SNOWFLAKE_DATACENTER": fmt.Sprint(datacenter)})
		node.WaitReady()
		id := s.take(node, "/api/snowflake/get/user", 1)[0]
		assert.Equal(t, datacenter<<7|31<<2|3, id>>10&0xfff, "each datacenter's pool starts at worker 31")

		decoded := s.send(node, "GET", fmt.Sprint("/api/snowflake/decode/", id)).Body
		assert.Contains(t, decoded, fmt.Sprintf(`"datacenter_id":%d,"worker_id":31,"business":3,"sequence":%d}`, datacenter, id&1023))
		_, offline := node.Run("decode", "--json", fmt.Sprint(id))
		assert.JSONEq(t, decoded, offline)
		s.requireProblem(s.send(node, "GET", "/api/snowflake/get/invoice"), http.StatusNotFound, "unknown_tag")
		assert.Contains(t, node.Log(), `"runs_out":"2080-07-10`)
	}
}
