package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
)

// manyTags measures a start, the admin API and the command line on a large table.
func (b *bench) manyTags() {
	const tags = 100_000
	n := b.newNode()
	defer n.Stop()
	empty := n.server().residentMB()
	n.insertTags(tags)
	small := b.newNode()
	defer small.Stop()
	small.insertTags(tags / 10)

	anyTag := func() string { return "tag-" + strconv.Itoa(rand.IntN(tags)) }
	get := func(path func() string) *probe {
		return timed(func() { must(n.Call(http.MethodGet, path(), "").Err()) })
	}
	command := func(n node, args ...string) *probe {
		return timed(func() {
			if status, output := n.Run(args...); status != 0 {
				must(fmt.Errorf("frond %v: %s", args, output))
			}
		})
	}
	boot := timed(func() {
		n.Start()
		n.WaitReady()
		must(n.Call(http.MethodGet, segmentPath+anyTag(), "").Err())
	})
	rows := []struct {
		name   string
		probe  *probe
		target target
	}{
		{"start, to ready and a first ID", &probe{unit: "ms", measure: func() float64 { n.Stop(); return boot.measure() }}, atMost(2000)},
		{"first page of the list", get(func() string { return "/api/admin/tags" }), atMost(100)},
		{"a page from the middle", get(func() string { return "/api/admin/tags?after=" + anyTag() }), atMost(100)},
		{"a page of 1,000", get(func() string { return "/api/admin/tags?limit=1000" }), atMost(100)},
		{"a search", get(func() string { return "/api/admin/tags?q=shop+" + strconv.Itoa(rand.IntN(tags)) }), atMost(100)},
		{"a tag's first ID", get(func() string { return segmentPath + anyTag() }), target{}},
		{"adding a tag", timed(func() { must(n.AddTag(fmt.Sprintf(`{"biz_tag": "new-%x"}`, rand.Uint64())).Err()) }), target{}},
		{"/metrics", get(func() string { return "/metrics" }), target{}},
		{"frond tag show", command(n, "tag", "show", "order"), target{}},
		{"frond decode", command(n, "decode", "1256557484213448722"), target{}},
	}
	for _, row := range rows {
		b.measure(row.probe)
		b.show(row.name, row.probe, row.target)
	}
	all, tenth := command(n, "tag", "list"), command(small, "tag", "list")
	b.measure(all, tenth)
	b.compare("frond tag list, 100,000 tags", all, "10,000", tenth, atMost(12))
	b.showValue("resident memory, less that with one tag", n.server().residentMB()-empty, "MB", atMost(16))
}
