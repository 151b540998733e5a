package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/valyala/fasthttp"

	"github.com/frond-id/frond/api/gate"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/uuid"
)

const (
	baselineCommand = "serve-baseline"
	listenVariable  = "BASELINE_LISTEN"

	serverCore, loadCore = 0, 1

	segmentPath   = "/api/segment/get/"
	orderPath     = segmentPath + "order"
	snowflakePath = "/api/snowflake/get/order"
)

// serveBaseline serves a counter, with nothing else in the way, and never returns.
func serveBaseline(kind string) {
	var counter atomic.Int64
	address := os.Getenv(listenVariable)
	if kind == "fasthttp" {
		must(fasthttp.ListenAndServe(address, func(ctx *fasthttp.RequestCtx) {
			var scratch [20]byte
			ctx.SetBody(strconv.AppendInt(scratch[:0], counter.Add(1), 10))
		}))
	}
	if kind == "bulk" {
		listener, err := net.Listen("tcp", address)
		must(err)
		must(fasthttp.Serve(boundedSends{listener}, serveUUIDs))
	}
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.GET(segmentPath+":key", func(c *gin.Context) { c.String(http.StatusOK, strconv.FormatInt(counter.Add(1), 10)) })
	must(http.ListenAndServe(address, engine))
}

// boundedSends gives connections the send buffer that a node's have. Without it,
// 1,000 callers who never read would take 4 GB of the kernel's memory.
type boundedSends struct{ net.Listener }

func (l boundedSends) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return conn, conn.(*net.TCPConn).SetWriteBuffer(gate.SendBufferBytes)
}

// serveUUIDs makes as many UUIDs as count says, as fast as the caller takes them.
func serveUUIDs(ctx *fasthttp.RequestCtx) {
	count := max(ctx.QueryArgs().GetUintOrZero("count"), 1)
	batch := uuid.NewGenerator(time.Now).Take(uuid.V7, false, count)
	ctx.SetBodyStream(struct{ io.Reader }{bufio.NewReaderSize(&uuidReader{batch, count}, 32<<10)}, batch.TextLen()+count)
}

type uuidReader struct {
	batch uuid.Batch
	left  int
}

func (r *uuidReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n := min(r.left, len(p)/len("01234567-0123-0123-0123-0123456789ab\n"))
	r.left -= n
	return len(r.batch.Append(p[:0], n, "\n")), nil
}

// server is something to put load on.
type server struct {
	addr string
	pid  int
}

func onCore(core int) []string { return []string{"taskset", "-c", strconv.Itoa(core)} }

func commandOn(core int, line ...string) *exec.Cmd {
	line = append(onCore(core), line...)
	return exec.Command(line[0], line[1:]...)
}

func (b *bench) startBaseline(kind string) server {
	self, err := os.Executable()
	must(err)
	addr := b.FreeAddr()
	process := b.NewProcess(kind, func(string) *exec.Cmd {
		cmd := commandOn(serverCore, self, baselineCommand, kind)
		cmd.Env = append(os.Environ(), listenVariable+"="+addr)
		return cmd
	})
	process.Launch()
	for client := b.NewClient(addr); process.Running() && client.Call(http.MethodGet, orderPath, "").Err() != nil; {
		time.Sleep(20 * time.Millisecond)
	}
	return server{addr, process.PID()}
}

// node is a Frond node on the server's core, with a database of its own.
type node struct {
	*testbed.Node
	db testbed.Database
}

func (n node) server() server { return server{n.Addr, n.PID()} }

// startNode starts a node as shipped, with the plain tag "order" and the tags given.
func (b *bench) startNode(db testbed.Database, env testbed.Env, tags ...string) node {
	n := b.NewNode(b.binary, db.Env(), b.etcd.NewPrefix().Env(), env)
	n.Wrapper = onCore(serverCore)
	n.Start()
	n.WaitReady()
	for _, tag := range append(tags, `{"biz_tag": "order"}`) {
		must(n.AddTag(tag).Err())
	}
	return node{n, db}
}

func (b *bench) newNode(tags ...string) node {
	return b.startNode(b.NewDatabase(b.mysql), nil, tags...)
}

// insertTags adds the plain tags tag-0 to tag-(count-1) by SQL.
func (n node) insertTags(count int) {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprintf("('tag-%d', 1000, 'The tag of shop %[1]d')", i)
	}
	n.db.Exec("INSERT INTO leaf_alloc (biz_tag, step, description) VALUES " + strings.Join(rows, ","))
}

func (n node) metric(name string) float64 {
	reply := n.Call(http.MethodGet, "/metrics", "")
	must(reply.Err())
	return number(`(?m)^`+name+` (\S+)$`, reply.Body)
}

func (s server) procFile(name string) string {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.pid, name))
	must(err)
	return string(data)
}

func (s server) residentMB() float64 { return number(`VmRSS:\s+(\d+)`, s.procFile("status")) / 1024 }

// cpuMicros returns the user and system time used so far, which the kernel
// counts in hundredths of a second.
func (s server) cpuMicros() float64 {
	stat := s.procFile("stat")
	return (number(`\)(?: \S+){11} (\d+)`, stat) + number(`\)(?: \S+){12} (\d+)`, stat)) * 1e4
}

// number returns the first group of pattern in text.
func number(pattern, text string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		must(fmt.Errorf("no %s in:\n%s", pattern, text))
	}
	value, err := strconv.ParseFloat(match[1], 64)
	must(err)
	return value
}
