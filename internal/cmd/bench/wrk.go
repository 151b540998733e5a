package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const connections = 64

// load is a closed-loop load from wrk.
type load struct {
	path        string
	headers     []string
	connections int
	// count is the IDs a request. With it the probe is in IDs a second.
	count int
	// tags spreads the requests over that many tags, tag-0 and up, and replaces path.
	tags int
}

// browserHeaders is what Chrome sends with a fetch.
func browserHeaders() []string {
	return []string{
		"Accept: */*", "Accept-Encoding: gzip, deflate, br, zstd", "Accept-Language: en-US,en;q=0.9", "Connection: keep-alive",
		"Cookie: session=6f1d2c9e8b7a4f3e9d0c1b2a39485766; theme=dark", "Referer: https://shop.example/checkout",
		"Sec-Fetch-Dest: empty", "Sec-Fetch-Mode: cors", "Sec-Fetch-Site: same-origin",
		"User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
		`sec-ch-ua: "Chromium";v="140", "Not=A?Brand";v="24"`, "sec-ch-ua-mobile: ?0", `sec-ch-ua-platform: "Linux"`,
	}
}

// spreadScript steps through the tags by a prime, so that neighbours in time are
// not neighbours in memory.
const spreadScript = `
local requests, at = {}, 0
function init(args)
  for i = 0, tonumber(args[1]) - 1 do requests[i + 1] = wrk.format(nil, "` + segmentPath + `tag-" .. i) end
end
function request()
  at = (at + 7919) % #requests
  return requests[at + 1]
end`

// throughput returns a probe of s under l. Any failed request ends the run.
func (b *bench) throughput(s server, l load) *probe {
	line := []string{"wrk", "-t1", "-c" + strconv.Itoa(cmp.Or(l.connections, connections)), fmt.Sprintf("-d%.0fs", b.span.Seconds()), "--timeout", "10s"}
	for _, header := range l.headers {
		line = append(line, "-H", header)
	}
	p, url := &probe{unit: "requests/s"}, "http://"+s.addr+l.path
	if l.count > 0 {
		separator := "?"
		if strings.Contains(url, "?") {
			separator = "&"
		}
		p.unit, url = "IDs/s", url+separator+"count="+strconv.Itoa(l.count)
	}
	if line = append(line, url); l.tags > 0 {
		script := filepath.Join(b.NewDir("wrk"), "spread.lua")
		must(os.WriteFile(script, []byte(spreadScript), 0o600))
		line = append(line, "-s", script, "--", strconv.Itoa(l.tags))
	}

	p.measure = func() float64 {
		before := s.cpuMicros()
		output, err := commandOn(loadCore, line...).CombinedOutput()
		report := string(output)
		if err != nil || strings.Contains(report, "Non-2xx") || strings.Contains(report, "Socket errors") {
			must(fmt.Errorf("%s: requests failed:\n%s", url, report))
		}
		p.cpu = append(p.cpu, (s.cpuMicros()-before)/number(`(\d+) requests in`, report))
		return number(`Requests/sec:\s+(\S+)`, report) * float64(max(l.count, 1))
	}
	return p
}

// warm runs probes once without keeping the result.
func warm(probes ...*probe) {
	for _, p := range probes {
		p.measure()
		p.cpu = nil
	}
}
