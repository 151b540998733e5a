package openapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	readToken   = "openapi-read"
	clientToken = "openapi-client"
)

func useTags(c caller) {
	c.expectAll(201,
		`POST /api/admin/tags {"biz_tag":"order","max_id":"9007199254740993","step":10,"max_step":1000,"description":"Orders"}`,
		`POST /api/admin/tags {"biz_tag":"tiny","max_id":1,"max_value":3}`,
		`POST /api/admin/tags {"biz_tag":"invoice","strict":true}`,
		`POST /api/admin/tags {"biz_tag":"ticket","format":{"digits":6}}`,
		`POST /api/admin/tags {"biz_tag":"sale","format":{"prefix":"SO","date":"YYYYMMDD","time_zone":"Asia/Shanghai","digits":10,"scramble":true}}`,
		`POST /api/admin/tags {"biz_tag":"spare"}`,
		`PUT /api/admin/tags/bill {"max_id":413,"format":{"template":"B/{YY}{MM}/{N}{C}","reset":"year","start":"2","alphabet":"base32","time_zone":"UTC","digits":4}}`)
	c.expectAll(200,
		"GET /api/admin/tags",
		"GET /api/admin/tags?limit=2&after=demo",
		"GET /api/admin/tags?q=nothing",
		"GET /api/admin/tags/sale",
		`PATCH /api/admin/tags/spare {"max_id":500,"step":20,"max_step":40,"max_value":"9000","description":"x"}`,
		`PATCH /api/admin/tags/spare {"max_step":null,"max_value":null}`,
		"GET /api/admin/tags/sale/decode/"+c.expect(200, "GET /api/segment/get/sale"),
		"GET /api/admin/tags/ticket/decode/000017",
		"GET /api/admin/tags?sort=space_used",
		"GET /api/admin/decode?id=000017", "GET /api/admin/decode?id=none",
		`POST /api/admin/sample {"format":{"template":"{N}{C}","digits":4}}`,
		`PUT /api/admin/tags/spare?confirm=true {"max_value":1}`,
		`POST /api/admin/apply {"tags":[{"biz_tag":"spare"},{"biz_tag":"more"}]}`,
		`POST /api/admin/apply?dry_run=true {"tags":[{"biz_tag":"spare"},{"biz_tag":"invoice"}]}`)
	c.expect(204, "DELETE /api/admin/tags/spare")
	c.expect(200, "GET /api/admin/removed/spare")
	c.expectAll(400,
		"GET /api/admin/decode",
		`POST /api/admin/sample {"format":{"template":"{DD}{N}","digits":4}}`,
		`POST /api/admin/apply {}`,
		`POST /api/admin/tags {"biz_tag":`,
		`POST /api/admin/tags {"biz_tag":"x","colour":"green"}`,
		"GET /api/admin/tags?limit=1001",
		`PATCH /api/admin/tags/order {"step":0}`,
		"GET /api/admin/tags/sale/decode/17")
	c.expectAll(404,
		"GET /api/admin/tags/spare",
		`PATCH /api/admin/tags/spare {"step":1}`,
		"DELETE /api/admin/tags/spare",
		"GET /api/admin/tags/spare/decode/1",
		"GET /api/admin/removed/order")
	c.expectAll(409,
		`PUT /api/admin/tags/order {"max_value":1}`,
		`POST /api/admin/tags {"biz_tag":"order"}`,
		`PATCH /api/admin/tags/order {"max_id":"1"}`,
		`PATCH /api/admin/tags/order {"strict":true}`,
		"GET /api/admin/tags/order/decode/1")
	c.expect(413, `POST /api/admin/tags {"biz_tag":"`+strings.Repeat("x", 65<<10)+`"}`)
}

func takeIDs(c caller) {
	c = c.as(clientToken)
	for _, method := range []string{"GET ", "POST "} {
		for _, path := range []string{
			"/api/segment/get/order", "/api/segment/get/invoice", "/api/segment/get/sale", "/api/snowflake/get/any", "/api/uuid/get",
		} {
			for _, c.accept = range []string{"*/*", "application/json"} {
				for _, query := range []string{"", "?format=text", "?count=1", "?count=3", "?format=json", "?format=json&count=1"} {
					c.expect(200, method+path+query)
				}
			}
			c.expectAll(400, method+path+"?count=0", method+path+"?count=100001", method+path+"?format=xml")
			c.as("").expect(401, method+path)
		}
		c.expect(200, method+"/decodeSnowflakeId?snowflakeId=1256557484213448722")
		c.expect(400, method+"/decodeSnowflakeId?snowflakeId=abc")
		c.expect(404, method+"/api/segment/get/none")
		c.expect(409, method+"/api/segment/get/tiny?count=4")
	}
	c.expectAll(200,
		"GET /api/uuid/get?version=4&compact=true",
		"POST /api/segment/lease/order?size=100",
		"GET /api/snowflake/bounds?from=2027-01-01T00:00:00Z&to=1900000000000",
		"GET /api/snowflake/decode/1256557484213448722")
	c.expectAll(400,
		"GET /api/uuid/get?version=1",
		"POST /api/segment/lease/order",
		"POST /api/segment/lease/order?size=100000001",
		"GET /api/snowflake/bounds",
		"GET /api/snowflake/decode/-1")
	c.expect(404, "POST /api/segment/lease/none?size=1")
	c.expect(409, "POST /api/segment/lease/invoice?size=1")
	c.as(strings.Repeat("x", 17<<10)).expect(431, "GET /api/uuid/get")
}

func operate(c caller) {
	c.as(readToken).expectAll(200,
		"GET /api/admin/status", "GET /api/admin/status?tag=order&tag=sale", "GET /api/admin/status?tag=none",
		"GET /api/admin/workers", "GET /metrics")
	c.as("").expectAll(200, "GET /livez", "GET /readyz", "GET /openapi.yaml", "GET /console/")
	c.as("").expectAll(302, "GET /", "GET /cache", "GET /db")
}

func useWrongTokens(c caller) {
	changes := []string{
		`POST /api/admin/tags {"biz_tag":"x"}`, `PATCH /api/admin/tags/order {"step":1}`, "DELETE /api/admin/tags/order",
		"PUT /api/admin/tags/x {}", `POST /api/admin/apply {"tags":[]}`,
	}
	reads := []string{
		"GET /api/admin/removed/spare", "GET /api/admin/decode?id=1", "POST /api/admin/sample {}",
		"GET /api/admin/tags", "GET /api/admin/tags/order", "GET /api/admin/tags/ticket/decode/000017",
		"GET /api/admin/status", "GET /api/admin/workers", "GET /metrics",
	}
	takes := []string{"GET /api/segment/get/order", "POST /api/segment/lease/order?size=1"}
	decodes := []string{"GET /api/snowflake/decode/1", "GET /decodeSnowflakeId?snowflakeId=1", "GET /api/snowflake/bounds?from=0"}
	c.as(readToken).expectAll(200, decodes...)
	for _, lines := range [][]string{changes, reads, takes, decodes} {
		c.as("wrong").expectAll(401, lines...)
	}
	c.as(readToken).expectAll(403, changes...)
	c.as(readToken).expectAll(403, takes...)
	c.as(clientToken).expectAll(403, reads...)
}

// useCluster covers what a standalone node never says: slots, every field of a
// layout, kinds that are off, and stores that are down.
func useCluster(c *checker, bed *testbed.Bed, binary string) {
	mysql, etcd := bed.StartMySQL(), bed.StartEtcd(testbed.EtcdSpec{})
	database := bed.NewDatabase(mysql).Env()
	slots := etcd.NewPrefix().Env().With(testbed.Env{
		"FROND_SNOWFLAKE_LAYOUT":        "twitter",
		"FROND_SNOWFLAKE_DATACENTER":    "3",
		"FROND_SNOWFLAKE_BUSINESS_BITS": "2",
		"FROND_SNOWFLAKE_SEQUENCE_BITS": "10",
		"FROND_SNOWFLAKE_BUSINESS":      "order=1",
	})
	start := func(envs ...testbed.Env) caller { return c.admin(bed.StartNode(binary, envs...)) }
	whole, segmentOnly, snowflakeOnly := start(database, slots), start(bed.NewDatabase(mysql).Env()), start(etcd.NewPrefix().Env())
	for _, each := range []caller{whole, segmentOnly, snowflakeOnly, start(database, slots)} {
		each.node.WaitReady()
	}
	require.Eventually(c.t, func() bool {
		return strings.Count(whole.node.Call(http.MethodGet, "/api/admin/workers", "").Body, `"clock_skew_ms"`) == 2
	}, time.Minute, 100*time.Millisecond, "the skew of both workers is measured")

	whole.expect(201, `POST /api/admin/tags {"biz_tag":"order"}`)
	whole.expectAll(200,
		"GET /api/segment/get/order",
		"GET /api/snowflake/decode/"+whole.expect(200, "GET /api/snowflake/get/order"),
		"GET /api/admin/workers")
	whole.expect(404, "GET /api/snowflake/get/unlisted")

	needDatabase := []string{
		"GET /api/segment/get/order", "POST /api/segment/lease/order?size=1",
		"GET /api/admin/tags", `POST /api/admin/tags {"biz_tag":"x"}`,
		"GET /api/admin/tags/order", `PATCH /api/admin/tags/order {"step":1}`, "DELETE /api/admin/tags/order",
		"GET /api/admin/tags/order/decode/1", "PUT /api/admin/tags/x {}", `POST /api/admin/apply {"tags":[{"biz_tag":"x"}]}`,
		"GET /api/admin/removed/x", "GET /api/admin/decode?id=1",
	}
	needEtcd := []string{"GET /api/snowflake/get/order", "GET /api/admin/workers"}
	snowflakeOnly.expectAll(501, needDatabase...)
	segmentOnly.expectAll(501, needEtcd...)

	mysql.Kill()
	etcd.Kill()
	stranded := start(database, slots)
	stranded.expectAll(503, needDatabase...)
	stranded.expectAll(503, needEtcd...)
	stranded.expect(503, "GET /readyz")
	whole.expect(503, "GET /api/segment/get/order?count=100000")
	for _, each := range []caller{whole, segmentOnly, snowflakeOnly, stranded} {
		each.expect(200, "GET /api/admin/status")
	}
}
