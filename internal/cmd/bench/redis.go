package main

import (
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/frond-id/frond/internal/testbed"
)

// redis measures INCR against a Redis that keeps nothing on disk.
func (b *bench) redis() {
	addr := b.FreeAddr()
	n := b.startNode(b.NewDatabase(b.mysql), testbed.Env{"FROND_REDIS_LISTEN": addr}, `{"biz_tag": "invoice", "strict": true}`)
	defer n.Stop()
	frond := server{addr, n.PID()}
	redis, stop := b.startRedis()
	defer stop()

	single, singleBase := b.commands(frond, 1, "INCR", "order"), b.commands(redis, 1, "INCR", "order")
	piped, pipedBase := b.commands(frond, 100, "INCR", "order"), b.commands(redis, 100, "INCR", "order")
	strict := b.commands(frond, 100, "INCR", "invoice")
	all := []*probe{single, singleBase, piped, pipedBase, strict}
	warm(all...)
	b.measure(all...)

	b.show("Redis, INCR", singleBase, target{})
	b.compare("INCR", single, "Redis", singleBase, atLeast(1))
	b.show("Redis, INCR, 100 in a pipeline", pipedBase, target{})
	b.compare("INCR, 100 in a pipeline", piped, "Redis", pipedBase, atLeast(2))
	b.show("INCR of a strict tag, 100 in a pipeline", strict, target{})
}

func (b *bench) startRedis() (_ server, stop func()) {
	addr, program := b.FreeAddr(), b.RedisProgram("redis-server")
	host, port, _ := net.SplitHostPort(addr)
	process := b.NewProcess("redis", func(string) *exec.Cmd {
		return commandOn(serverCore, program, "--bind", host, "--port", port, "--save", "", "--appendonly", "no")
	})
	for process.Launch(); process.Running() && b.RedisCLI(addr, "PING").Run() != nil; {
		time.Sleep(20 * time.Millisecond)
	}
	return server{addr, process.PID()}, process.Kill
}

// commands returns a probe of s under redis-benchmark, which takes a count and not
// a time. Each run sets the count of the next. An error reply ends the run.
func (b *bench) commands(s server, pipelined int, command ...string) *probe {
	host, port, _ := net.SplitHostPort(s.addr)
	p, count := &probe{unit: "commands/s"}, 200*connections*pipelined
	p.measure = func() float64 {
		before := s.cpuMicros()
		output, err := commandOn(loadCore, append([]string{
			b.RedisProgram("redis-benchmark"), "-h", host, "-p", port, "--csv",
			"-c", strconv.Itoa(connections), "-P", strconv.Itoa(pipelined), "-n", strconv.Itoa(count),
		}, command...)...).CombinedOutput()
		if err != nil || strings.Contains(string(output), "Error from server") {
			must(fmt.Errorf("%v failed:\n%s", command, output))
		}
		p.cpu = append(p.cpu, (s.cpuMicros()-before)/float64(count))
		rate := number(`","([\d.]+)"`, string(output))
		count = int(rate * b.span.Seconds())
		return rate
	}
	return p
}
