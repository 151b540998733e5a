package main

import (
	"github.com/frond-id/frond/internal/testbed"
)

// postgres measures what depends on the database, on PostgreSQL beside MySQL.
func (b *bench) postgres() {
	server := b.StartPostgres()
	defer server.Kill()
	var fetch, alone, together [2]*probe
	for i, on := range []testbed.Server{b.mysql, server} {
		n := b.startNode(b.NewDatabase(on), nil, `{"biz_tag": "invoice", "strict": true}`, `{"biz_tag": "small", "step": 1, "max_step": 1}`)
		defer n.Stop()
		fetch[i] = b.fetchTime(n, "small")
		alone[i] = b.throughput(n.server(), load{path: segmentPath + "invoice", connections: 1})
		together[i] = b.throughput(n.server(), load{path: segmentPath + "invoice"})
	}
	warm(fetch[:]...)
	b.measure(fetch[0], fetch[1], alone[0], alone[1], together[0], together[1])
	for _, row := range []struct {
		name   string
		probes [2]*probe
		target target
	}{
		{"a fetch", fetch, atMost(1.2)},
		{"strict, one connection", alone, atLeast(0.84)},
		{"strict, 64 connections", together, atLeast(0.84)},
	} {
		b.show(row.name+", MySQL", row.probes[0], target{})
		b.compare(row.name+", PostgreSQL", row.probes[1], "MySQL", row.probes[0], row.target)
	}
}

// fetchTime returns a probe of the mean time of a fetch, as the node counts it,
// while one caller keeps a tag empty.
func (b *bench) fetchTime(n node, tag string) *probe {
	asking := b.throughput(n.server(), load{path: segmentPath + tag, connections: 1})
	read := func() (seconds, count float64) {
		return n.metric(`frond_fetch_duration_seconds_sum\{result="ok"\}`), n.metric(`frond_fetch_duration_seconds_count\{result="ok"\}`)
	}
	return &probe{unit: "ms", measure: func() float64 {
		secondsBefore, countBefore := read()
		asking.measure()
		seconds, count := read()
		return 1000 * (seconds - secondsBefore) / (count - countBefore)
	}}
}
