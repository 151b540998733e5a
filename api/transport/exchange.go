package transport

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"
)

// exchange is the adapter: one http.Request and its http.ResponseWriter. It is
// pooled, and keeps its strings while the bytes behind them stay the same, so a
// request like the last one allocates nothing.
type exchange struct {
	ctx *fasthttp.RequestCtx

	request http.Request
	target  url.URL // as parsed; the handler gets a copy
	url     url.URL
	names   []string // of the request headers that are copied
	keys    [][]byte // the same, as fasthttp takes them
	values  []string
	body    body

	header http.Header
}

type body struct{ bytes.Reader }

func (*body) Close() error { return nil }

func newExchange(names []string) *exchange {
	x := &exchange{names: names, values: make([]string, len(names)), header: http.Header{}}
	for _, name := range names {
		x.keys = append(x.keys, []byte(name))
	}
	x.request = http.Request{URL: &x.url, Header: http.Header{}, Body: &x.body, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1}
	return x
}

func (x *exchange) begin(ctx *fasthttp.RequestCtx) { x.ctx = ctx }

// readRequest fills in the request, and reports whether its target is well formed.
func (x *exchange) readRequest() bool {
	from, r := &x.ctx.Request.Header, &x.request
	if uri := from.RequestURI(); string(uri) != r.RequestURI {
		text := string(uri)
		target, ok := parseTarget(text)
		if !ok {
			return false
		}
		r.RequestURI, x.target = text, target
	}
	x.url = x.target
	if method := from.Method(); string(method) != r.Method {
		r.Method = string(method)
	}
	for i, name := range x.names {
		value := from.PeekCanonical(x.keys[i])
		if string(value) == x.values[i] {
			continue
		}
		if x.values[i] = string(value); len(value) == 0 {
			delete(r.Header, name)
		} else {
			r.Header[name] = x.values[i : i+1 : i+1]
		}
	}
	content := x.ctx.Request.Body()
	x.body.Reset(content)
	r.ContentLength = int64(len(content))
	return true
}

// parseTarget reads the target as net/http does. fasthttp's own path has its
// dots and double slashes resolved, which would turn one tag into another.
func parseTarget(text string) (url.URL, bool) {
	path, query, _ := strings.Cut(text, "?")
	if strings.HasPrefix(path, "/") && !strings.Contains(path, "%") && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return url.URL{Path: path, RawQuery: query}, true
	}
	parsed, err := url.ParseRequestURI(text)
	if err != nil {
		return url.URL{}, false
	}
	return *parsed, true
}

func (x *exchange) Header() http.Header { return x.header }

func (x *exchange) WriteHeader(status int) { x.ctx.Response.SetStatusCode(status) }

func (x *exchange) Write(p []byte) (int, error) {
	x.ctx.Response.AppendBody(p)
	return len(p), nil
}

// end hands the response's headers to fasthttp.
func (x *exchange) end() {
	to := &x.ctx.Response.Header
	if !x.ctx.Request.Header.IsHTTP11() {
		to.SetProtocol([]byte("HTTP/1.0"))
	}
	x.ctx = nil
	if len(x.header) == 0 {
		return
	}
	for name, values := range x.header {
		for _, value := range values {
			to.Add(name, value)
		}
	}
	clear(x.header)
}
