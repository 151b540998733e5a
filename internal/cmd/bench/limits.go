package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// memoryCap ends a node that maps more writable memory than this.
const memoryCap = 1 << 30

// limits measures a node under hostile load, each on a new node under memoryCap.
func (b *bench) limits() {
	for _, run := range []func(node){b.atTheLimits, b.unknownTags, b.idleConnections, b.stalledReaders} {
		n := b.newNode()
		must(unix.Prlimit(n.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
		must(n.Take(orderPath, 1).Err())
		run(n)
		n.Stop()
	}
}

func (s server) peakMB() float64 { return number(`VmHWM:\s+(\d+)`, s.procFile("status")) / 1024 }

// atTheLimits times requests at a tenth of each limit, at it, and far past it.
func (b *bench) atTheLimits(n node) {
	call := func(status int, method, path, body string) *probe {
		return timed(func() {
			if reply := n.Call(method, path, body); reply.Status != status {
				must(fmt.Errorf("%.60s: status %d, not %d: %.200s", path, reply.Status, status, reply.Body))
			}
		})
	}
	for _, limit := range []struct {
		name    string
		most    int
		refusal int
		probe   func(status, size int) *probe
	}{
		{"count", 100_000, 400, func(status, size int) *probe {
			return call(status, http.MethodGet, fmt.Sprint("/api/uuid/get?count=", size), "")
		}},
		{"lease size", 100_000_000, 400, func(status, size int) *probe {
			return call(status, http.MethodPost, fmt.Sprint("/api/segment/lease/order?size=", size), "")
		}},
		{"headers", 16_000, 431, func(status, size int) *probe {
			return call(status, http.MethodGet, orderPath+"?pad="+strings.Repeat("x", size), "")
		}},
		{"body", 65_000, 413, func(status, size int) *probe {
			return call(status, http.MethodPatch, "/api/admin/tags/order", "{"+strings.Repeat(" ", size)+"}")
		}},
	} {
		tenth, full, past := limit.probe(200, limit.most/10), limit.probe(200, limit.most), limit.probe(limit.refusal, limit.most*100)
		warm(full)
		b.measure(tenth, full, past)
		b.compare(limit.name+" at its limit", full, "a tenth of it", tenth, atMost(15))
		b.show(limit.name+" at 100 times its limit, refused", past, atMost(50))
	}
	b.showValue("peak memory", n.server().peakMB(), "MB", atMost(64))
}

const unknownScript = `
local at = 0
function request()
  at = at + 1
  return wrk.format(nil, "` + segmentPath + `" .. os.time() .. "-" .. at)
end`

func (b *bench) unknownTags(n node) {
	script := filepath.Join(b.NewDir("wrk"), "unknown.lua")
	must(os.WriteFile(script, []byte(unknownScript), 0o600))
	statements := func() (count float64) {
		var name string
		must(n.db.Root.QueryRow("SHOW GLOBAL STATUS LIKE 'Questions'").Scan(&name, &count))
		return count
	}
	before, began := statements(), time.Now()
	b.whileServing(n, "a million unknown tags", func() {
		for n.metric(`frond_errors_total\{code="unknown_tag"\}`) < 1e6 {
			must(commandOn(loadCore, "wrk", "-t1", "-c64", "-d5s", "-s", script, n.URL).Run())
		}
	})
	b.showValue("  MySQL statements", (statements()-before)/time.Since(began).Seconds(), "a second", atMost(50))
	b.showValue("  peak memory", n.server().peakMB(), "MB", atMost(64))
}

func (b *bench) idleConnections(n node) {
	conns := openMany(n, 5000, "GET "+orderPath+" HTTP/1.1\r\nHost: a\r\n\r\n")
	b.whileServing(n, "5,000 connections, half trickling", func() {
		for _, part := range strings.SplitAfter("GET / HTTP/1.1\r\nX: "+strings.Repeat("x ", 8), " ") {
			for _, conn := range conns[:len(conns)/2] {
				_, err := io.WriteString(conn, part)
				must(err)
			}
			time.Sleep(300 * time.Millisecond)
		}
	})
	b.showValue("  peak memory", n.server().peakMB(), "MB", atMost(320))
	closeAll(conns)
}

func (b *bench) stalledReaders(n node) {
	conns := openMany(n, 1000, strings.Repeat("GET /api/uuid/get?count=100000 HTTP/1.1\r\nHost: a\r\n\r\n", 10))
	b.whileServing(n, "1,000 callers who never read 37 MB", func() { time.Sleep(5 * time.Second) })
	b.showValue("  peak memory", n.server().peakMB(), "MB", atMost(160))
	closeAll(conns)
}

// whileServing runs disturb, and reports the slowest answer that another caller
// got meanwhile.
func (b *bench) whileServing(n node, name string, disturb func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		disturb()
	}()
	other, slowest := b.NewClient(n.Addr), 0.0
	for take := timed(func() { must(other.Take(orderPath, 1000).Err()) }); ; {
		select {
		case <-done:
			b.showValue(name+": slowest other", slowest, "ms", atMost(1000))
			return
		case <-time.After(20 * time.Millisecond):
			slowest = max(slowest, take.measure())
		}
	}
}

func openMany(n node, count int, first string) []net.Conn {
	conns := make([]net.Conn, count)
	for i := range conns {
		conn, err := net.Dial("tcp", n.Addr)
		must(err)
		_, err = io.WriteString(conn, first)
		must(err)
		conns[i] = conn
	}
	return conns
}

func closeAll(conns []net.Conn) {
	for _, conn := range conns {
		must(conn.Close())
	}
}
