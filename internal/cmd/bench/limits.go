package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/frond-id/frond/internal/testbed"
)

// memoryCap ends a node that maps more writable memory than this.
const memoryCap = 1 << 30

// podMB is the memory limit in deploy/kubernetes, and asInKubernetes what the files there set for it.
const podMB = 256

func asInKubernetes() testbed.Env { return testbed.Env{"GOMEMLIMIT": "200MiB"} }

// limits measures a node under hostile load, each on a new node under memoryCap.
func (b *bench) limits() {
	for _, run := range []func(node){b.atTheLimits, b.unknownTags, b.idleConnections, b.stalledReaders} {
		n := b.startNode(b.NewDatabase(b.mysql), asInKubernetes())
		must(unix.Prlimit(n.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
		must(n.Take(orderPath, 1).Err())
		run(n)
		n.Stop()
	}
	b.idleSecureConnections()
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
	slowest := b.slowestOther(n.Addr, func() {
		for n.metric(`frond_errors_total\{code="unknown_tag"\}`) < 1e6 {
			must(commandOn(loadCore, "wrk", "-t1", "-c64", "-d5s", "-s", script, n.URL).Run())
		}
	})
	b.showValue("a million unknown tags: slowest other", slowest, "ms", atMost(1000))
	b.showValue("  MySQL statements", (statements()-before)/time.Since(began).Seconds(), "a second", atMost(50))
	b.showValue("  peak memory", n.server().peakMB(), "MB", atMost(64))
}

const oneRequest = "GET " + orderPath + " HTTP/1.1\r\nHost: a\r\n\r\n"

// nearlyFull returns a few connections fewer than the node's limit.
func (n node) nearlyFull() int { return int(n.metric("frond_connections_limit")) - 8 }

func (b *bench) idleConnections(n node) {
	conns := openMany(n.Addr, nil, n.nearlyFull(), oneRequest)
	defer closeAll(conns)
	for _, conn := range conns {
		_, err := conn.Read(make([]byte, 1))
		must(err)
	}
	b.showValue(fmt.Sprint(len(conns), " idle connections: peak memory"), n.server().peakMB(), "MB", atMost(podMB))
	slowest := b.slowestOther(n.Addr, func() {
		for _, part := range strings.SplitAfter("GET / HTTP/1.1\r\nX: "+strings.Repeat("x ", 8), " ") {
			for _, conn := range conns[:2500] {
				_, _ = io.WriteString(conn, part) // the node cuts most of them
			}
			time.Sleep(300 * time.Millisecond)
		}
	})
	b.showValue("2,500 of them trickling: slowest other", slowest, "ms", atMost(1000))
	b.showValue("  peak memory", n.server().peakMB(), "MB", atMost(podMB))
}

func (b *bench) idleSecureConnections() {
	n, certificates := b.startNode(b.NewDatabase(b.mysql), asInKubernetes()), b.NewCertificates()
	n.Stop()
	n.UseTLS(certificates)
	n.Start()
	defer n.Stop()
	secure := certificates.ClientConfig()
	secure.ServerName = "localhost"
	conns := openMany(n.Addr, secure, n.nearlyFull(), oneRequest)
	defer closeAll(conns)
	b.showValue(fmt.Sprint(len(conns), " idle TLS connections: peak memory"), n.server().peakMB(), "MB", atMost(podMB))
}

func (b *bench) stalledReaders(n node) {
	under := func(s server) *probe {
		return &probe{unit: "ms", measure: func() float64 {
			var conns []net.Conn
			defer func() { closeAll(conns) }()
			return b.slowestOther(s.addr, func() {
				conns = openMany(s.addr, nil, 1000, strings.Repeat("GET /api/uuid/get?count=100000 HTTP/1.1\r\nHost: a\r\n\r\n", 10))
				time.Sleep(2 * time.Second)
			})
		}}
	}
	frond, bare := under(n.server()), under(b.startBaseline("bulk"))
	b.measure(frond, bare)
	b.compare("1,000 callers who never read: slowest other", frond, "bare fasthttp", bare, atMost(1.5))
	b.showValue("  peak memory", n.server().peakMB(), "MB", atMost(160))
}

// slowestOther runs disturb, and returns the milliseconds of the slowest answer
// that another caller got meanwhile.
func (b *bench) slowestOther(addr string, disturb func()) (slowest float64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		disturb()
	}()
	other := b.NewClient(addr)
	defer other.HTTP.CloseIdleConnections()
	for take := timed(func() { must(other.Take(orderPath, 1000).Err()) }); ; {
		select {
		case <-done:
			return slowest
		case <-time.After(20 * time.Millisecond):
			slowest = max(slowest, take.measure())
		}
	}
}

func openMany(addr string, secure *tls.Config, count int, first string) []net.Conn {
	conns := make([]net.Conn, count)
	for i := range conns {
		conn, err := net.Dial("tcp", addr)
		if must(err); secure != nil {
			conn = tls.Client(conn, secure)
		}
		_, err = io.WriteString(conn, first)
		must(err)
		conns[i] = conn
	}
	return conns
}

func closeAll(conns []net.Conn) {
	for _, conn := range conns {
		_ = conn.Close() // the node may have cut it
	}
}
