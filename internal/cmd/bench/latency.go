package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// latency measures the tail at a fixed rate.
func (b *bench) latency() {
	n := b.newNode()
	defer n.Stop()
	db := b.NewDatabase(b.mysql)
	link := b.NewLink(db.Addr)
	far := b.startNode(db.Via(link.Addr), nil, `{"biz_tag": "small", "step": 100}`, `{"biz_tag": "large", "step": 2000000000}`)
	defer far.Stop()
	link.Delay(20 * time.Millisecond)

	most := b.throughput(b.gin, load{path: orderPath})
	b.measure(most)
	rate := median(most.values) / 2
	baseline, bare := b.tail(b.gin, orderPath, rate), b.tail(b.fasthttp, orderPath, rate)
	plain, snowflake := b.tail(n.server(), orderPath, rate), b.tail(n.server(), snowflakePath, rate)
	refilling, stocked := b.tail(far.server(), segmentPath+"small", rate), b.tail(far.server(), segmentPath+"large", rate)
	warm(plain, refilling, stocked)
	b.measure(baseline, bare, plain, snowflake, refilling, stocked)

	b.showValue("rate: half the baseline's most", rate, "requests/s", target{})
	b.show("p99.9, baseline", baseline, target{})
	b.compare("p99.9, bare fasthttp", bare, "baseline", baseline, target{})
	b.compare("p99.9, plain", plain, "bare fasthttp", bare, atMost(1.5))
	b.compare("p99.9, snowflake", snowflake, "bare fasthttp", bare, atMost(1.5))
	b.compare("p99.9, step 100, database 20 ms away", refilling, "a tag that never refills", stocked, atMost(1.2))
}

// tail returns a probe of the 99.9th percentile of latency.
func (b *bench) tail(s server, path string, rate float64) *probe {
	return &probe{unit: "us", measure: func() float64 {
		latencies := make(chan []time.Duration)
		go func() {
			// The thread is never unlocked, so it ends with its affinity.
			runtime.LockOSThread()
			var cores unix.CPUSet
			cores.Set(loadCore)
			must(unix.SchedSetaffinity(0, &cores))
			latencies <- openLoop(s.addr, path, rate, b.span)
		}()
		sorted := <-latencies
		slices.Sort(sorted)
		return float64(sorted[len(sorted)*999/1000].Nanoseconds()) / 1000
	}}
}

// openLoop sends requests on a fixed schedule, and times each from when it was
// due, so that a stall counts against every request it delays. It polls without
// sleeping, because a timer is coarser than the latencies it measures.
func openLoop(addr, path string, rate float64, span time.Duration) []time.Duration {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	poll, err := unix.EpollCreate1(0)
	must(err)
	defer unix.Close(poll)
	request, answer := fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, addr), make([]byte, 4096)
	send := func(socket int) {
		_, err := unix.Write(socket, request)
		must(err)
	}
	// An answer this small leaves the server in one write, and so comes in one read.
	receive := func(socket int) {
		n, err := unix.Read(socket, answer)
		if must(err); !bytes.HasPrefix(answer[:n], []byte("HTTP/1.1 200")) {
			must(fmt.Errorf("%s answered %q", path, answer[:n]))
		}
	}

	var idle []int
	for range connections {
		socket := dial(addr)
		defer unix.Close(socket)
		send(socket)
		receive(socket)
		must(unix.EpollCtl(poll, unix.EPOLL_CTL_ADD, socket, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(socket)}))
		idle = append(idle, socket)
	}

	total, gap := int(rate*span.Seconds()), time.Duration(float64(time.Second)/rate)
	latencies, dueOf := make([]time.Duration, 0, total), make([]time.Duration, slices.Max(idle)+1)
	events := make([]unix.EpollEvent, connections)
	for began, sent := time.Now(), 0; len(latencies) < total; {
		if due := time.Duration(sent) * gap; sent < total && len(idle) > 0 && time.Since(began) >= due {
			dueOf[idle[0]] = due
			send(idle[0])
			idle, sent = append(idle[:0], idle[1:]...), sent+1
		}
		ready, err := unix.EpollWait(poll, events, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		must(err)
		for _, event := range events[:ready] {
			receive(int(event.Fd))
			latencies, idle = append(latencies, time.Since(began)-dueOf[event.Fd]), append(idle, int(event.Fd))
		}
	}
	return latencies
}

func dial(addr string) int {
	target := netip.MustParseAddrPort(addr)
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	must(err)
	must(unix.Connect(socket, &unix.SockaddrInet4{Port: int(target.Port()), Addr: target.Addr().As4()}))
	must(unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	return socket
}
