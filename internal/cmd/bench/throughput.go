package main

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	scrambledTag = `{"biz_tag": "sale", "format": {"prefix": "SO", "date": "YYYYMMDD", "time_zone": "Asia/Shanghai", "digits": 12, "scramble": true}}`
	datedTag     = `{"biz_tag": "bill", "format": {"prefix": "B", "date": "YYMMDD", "time_zone": "UTC", "digits": 12}}`
	templatedTag = `{"biz_tag": "note", "format": {"template": "N/{YY}{MM}{DD}/{N}-{C}", "time_zone": "UTC", "digits": 12}}`
	uuidPath     = "/api/uuid/get"
)

// singles measures one ID a request.
func (b *bench) singles() {
	n := b.newNode(scrambledTag, datedTag, templatedTag)
	tokens := make([]string, 1000)
	for i := range tokens {
		tokens[i] = "till-6f1d2c9e8b7a4f3e9d0c-" + strconv.Itoa(i)
	}
	guarded := b.startNode(b.NewDatabase(b.mysql), testbed.Env{"FROND_CLIENT_TOKENS": strings.Join(tokens, ",")})
	defer n.Stop()
	defer guarded.Stop()
	var all []*probe
	add := func(s server, path string, headers ...string) *probe {
		all = append(all, b.throughput(s, load{path: path, headers: headers}))
		return all[len(all)-1]
	}

	baseline, bare := add(b.gin, orderPath), add(b.fasthttp, orderPath)
	type kind struct {
		name, path string
		ofBare     target
		text, json *probe
	}
	kinds := []kind{
		{name: "plain", path: orderPath, ofBare: atLeast(0.95)},
		{name: "snowflake", path: snowflakePath, ofBare: atLeast(0.95)},
		{name: "UUID", path: uuidPath, ofBare: atLeast(0.95)},
		{name: "scrambled", path: segmentPath + "sale", ofBare: atLeast(0.9)},
		{name: "dated", path: segmentPath + "bill"},
		{name: "templated", path: segmentPath + "note"},
	}
	for i, k := range kinds {
		kinds[i].text, kinds[i].json = add(n.server(), k.path), add(n.server(), k.path+"?format=json")
	}
	browserBaseline, browserBare := add(b.gin, orderPath, browserHeaders()...), add(b.fasthttp, orderPath, browserHeaders()...)
	browser := add(n.server(), orderPath+"?format=json", browserHeaders()...)
	const token = "Authorization: Bearer till-6f1d2c9e8b7a4f3e9d0c-999"
	withToken := add(guarded.server(), orderPath, token)
	b.measure(all...)

	b.show("baseline: Gin on net/http", baseline, target{})
	b.compare("bare fasthttp", bare, "baseline", baseline, target{})
	for _, k := range kinds {
		b.compare(k.name, k.text, "baseline", baseline, atLeast(1.5))
		b.compare(k.name+", JSON", k.json, "baseline", baseline, atLeast(1.5))
	}
	b.compare("plain, JSON, a browser's headers", browser, "baseline with them", browserBaseline, atLeast(1.5))
	b.compare("plain, one of 1,000 tokens", withToken, "baseline", baseline, atLeast(1.5))
	for _, k := range kinds {
		b.compare(k.name, k.text, "bare fasthttp", bare, k.ofBare)
		b.compare(k.name+", JSON", k.json, "bare fasthttp", bare, k.ofBare)
	}
	b.compare("plain, JSON, a browser's headers", browser, "bare fasthttp with them", browserBare, atLeast(0.95))
	b.compare("plain, one of 1,000 tokens", withToken, "bare fasthttp", bare, target{})
	b.compare("a template with a check character", kinds[5].text, "dated", kinds[4].text, atLeast(0.9))

	// What is left is the node's background work, spread over the requests.
	for _, k := range kinds[:4] {
		before := n.metric("go_memstats_mallocs_total")
		requests := k.text.measure() * b.span.Seconds()
		b.showValue(k.name+", allocations in the whole node", (n.metric("go_memstats_mallocs_total")-before)/requests, "a request", atMost(0.1))
	}
}

// batches measures many IDs a request, and memory under that load.
func (b *bench) batches() {
	n := b.newNode(scrambledTag, datedTag)
	defer n.Stop()
	frond := n.server()
	baseline := b.throughput(b.gin, load{path: orderPath})
	snowflakes := b.throughput(frond, load{path: snowflakePath, count: 1000})
	rows := []struct {
		name   string
		load   load
		target target
		probe  *probe
	}{
		{name: "plain", load: load{path: orderPath, count: 10}},
		{name: "plain", load: load{path: orderPath, count: 1000}, target: atLeast(750)},
		{name: "plain", load: load{path: orderPath, count: 100_000}, target: atLeast(750)},
		{name: "plain, JSON", load: load{path: orderPath + "?format=json", count: 1000}},
		{name: "dated", load: load{path: segmentPath + "bill", count: 1000}},
		{name: "scrambled", load: load{path: segmentPath + "sale", count: 1000}},
		{name: "UUID version 7", load: load{path: uuidPath, count: 1000}},
		{name: "UUID version 4", load: load{path: uuidPath + "?version=4", count: 1000}},
	}
	all := []*probe{baseline, snowflakes}
	for i := range rows {
		rows[i].probe = b.throughput(frond, rows[i].load)
		all = append(all, rows[i].probe)
	}
	warm(all...)
	early := frond.residentMB()
	b.measure(all...)

	b.show("baseline: Gin on net/http", baseline, target{})
	for _, row := range rows {
		b.compare(row.name+", count="+strconv.Itoa(row.load.count), row.probe, "baseline", baseline, row.target)
	}
	layout := &probe{values: slices.Repeat([]float64{4_096_000}, b.rounds)}
	b.compare("snowflake, count=1000", snowflakes, "the layout's limit", layout, atLeast(0.98))
	b.showValue("resident memory after these loads", frond.residentMB(), "MB", atMost(64))
	b.showValue("its growth since the first round", frond.residentMB()/early, "x", atMost(1.15))
}

// scale measures many tags and many connections.
func (b *bench) scale() {
	const tags, crowd = 10_000, 2000
	wide, crowded := b.newNode(`{"biz_tag": "invoice", "strict": true}`), b.newNode()
	defer wide.Stop()
	defer crowded.Stop()
	wide.insertTags(tags)
	for i := range tags {
		must(wide.Call(http.MethodGet, segmentPath+"tag-"+strconv.Itoa(i), "").Err())
	}
	// A script costs wrk some time, so each side of the comparison has one.
	one, spread, spreadBaseline := b.throughput(wide.server(), load{tags: 1}), b.throughput(wide.server(), load{tags: tags}), b.throughput(b.gin, load{tags: tags})
	few := b.throughput(crowded.server(), load{path: orderPath})
	many, manyBaseline := b.throughput(crowded.server(), load{path: orderPath, connections: crowd}), b.throughput(b.gin, load{path: orderPath, connections: crowd})
	manyBare := b.throughput(b.fasthttp, load{path: orderPath, connections: crowd})
	// Each tag's second range is fetched after its hundredth ID, and lasts the run.
	var slowest float64
	for wide.metric(`frond_fetch_duration_seconds_count\{result="ok"\}`) < 2*tags {
		warm(spread)
		slowest = max(slowest, timed(func() { _ = wide.Take(segmentPath+"invoice", 1) }).measure())
	}
	b.measure(one, spread, spreadBaseline, few, many, manyBaseline, manyBare)

	b.compare("10,000 tags", spread, "one tag", one, atLeast(0.9))
	b.compare("10,000 tags", spread, "baseline", spreadBaseline, atLeast(1.4))
	b.showValue("a strict ID while they all refill, at worst", slowest, "ms", atMost(100))
	b.showValue("resident memory with 10,000 tags in use", wide.server().residentMB(), "MB", target{})
	b.compare("2,000 connections", many, "64 connections", few, target{})
	b.compare("2,000 connections", many, "baseline with as many", manyBaseline, atLeast(1.4))
	b.compare("2,000 connections", many, "bare fasthttp with as many", manyBare, target{})
	b.showValue("resident memory after 2,000 connections", crowded.server().residentMB(), "MB", target{})
}

// outage measures a warm node while a store is frozen.
func (b *bench) outage() {
	n := b.newNode()
	defer n.Stop()
	warm(b.throughput(n.server(), load{path: orderPath, count: 100}))
	type store interface {
		Freeze()
		Thaw()
	}
	for _, route := range []struct{ name, path string }{{"plain", orderPath}, {"snowflake", snowflakePath}} {
		frozen := func(s store) *probe {
			p := b.throughput(n.server(), load{path: route.path})
			measure := p.measure
			p.measure = func() float64 {
				s.Freeze()
				defer s.Thaw()
				return measure()
			}
			return p
		}
		healthy, noMySQL, noEtcd := b.throughput(n.server(), load{path: route.path}), frozen(b.mysql), frozen(b.etcd)
		b.measure(healthy, noMySQL, noEtcd)
		b.compare(route.name+", MySQL frozen", noMySQL, "healthy", healthy, atLeast(0.9))
		b.compare(route.name+", etcd frozen", noEtcd, "healthy", healthy, atLeast(0.9))
	}
}

// strict measures group commit.
func (b *bench) strict() {
	n := b.newNode(`{"biz_tag": "invoice", "strict": true}`)
	defer n.Stop()
	const path = segmentPath + "invoice"
	alone, together := b.throughput(n.server(), load{path: path, connections: 1}), b.throughput(n.server(), load{path: path})
	batched := b.throughput(n.server(), load{path: path, count: 1000})
	b.measure(alone, together, batched)
	b.show("strict, one connection", alone, target{})
	b.compare("strict, 64 connections", together, "one connection", alone, atLeast(20))
	b.show("strict, count=1000", batched, target{})
}
