package transport

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/frond-id/frond/api/gate"
)

// echo answers with all that a handler can see of its request.
type echo struct{ hold chan struct{} }

func (echo) RequestHeaders() []string { return []string{"Accept", "Authorization"} }

func (echo) Refuse(w http.ResponseWriter, status int) { w.WriteHeader(status) }

func (e echo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	preset := NewPreset("text/plain", "no-store")
	switch r.URL.Path {
	case "/empty":
		w.WriteHeader(http.StatusNoContent)
	case "/send":
		preset.Send(w, []byte("17"))
	case "/stream":
		preset.Stream(w, strings.NewReader(strings.Repeat("0123456789", 10_000)))
	case "/hold":
		e.hold <- struct{}{}
		<-e.hold
		fallthrough
	default:
		w.Header()["Cache-Control"] = []string{"no-store", "private"}
		fmt.Fprintf(w, "%s %q %q %q %q %q", r.Method, r.URL.Path, r.URL.RawQuery, r.Header.Get("Accept"), r.Header.Get("Authorization"), body)
	}
}

func start(t testing.TB, handler Handler) (*Server, string) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := NewServer(gate.New(t.Context(), gate.Options{IdleTimeout: time.Minute, Most: 100}).Listen(tcp, nil), handler)
	go server.Serve()
	t.Cleanup(func() { _ = server.Shutdown(context.Background()) }) // some tests have done so
	return server, tcp.Addr().String()
}

// converse sends raw bytes, and describes each answer up to the end of the connection.
func converse(t testing.TB, addr, raw string) (answers []string) {
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err = io.WriteString(conn, raw)
	require.NoError(t, err)

	request := &http.Request{Method: strings.Fields(raw + " GET")[0]}
	for reader := bufio.NewReader(conn); ; {
		if _, err := reader.Peek(1); err != nil {
			require.NotErrorIs(t, err, context.DeadlineExceeded)
			return answers
		}
		response, err := http.ReadResponse(reader, request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		if response.StatusCode >= http.StatusBadRequest { // each words its refusals in its own way
			return append(answers, fmt.Sprint(response.StatusCode))
		}
		answers = append(answers, fmt.Sprintf("%s %d %q close=%t %s", response.Proto, response.StatusCode, response.Header["Cache-Control"], response.Close, body))
	}
}

func TestListenerAnswersAsNetHTTPDoes(t *testing.T) {
	_, ours := start(t, echo{})
	theirs := httptest.NewServer(echo{})
	defer theirs.Close()

	const host, last = " HTTP/1.1\r\nHost: a\r\n", " HTTP/1.1\r\nHost: a\r\nConnection: close\r\n"
	requests := map[string]string{
		"headers in any case":      "GET /a?count=2" + last + "aCCept:  application/json \r\nauthorization: Bearer x\r\n\r\n",
		"repeated header":          "GET /a" + last + "Accept: first\r\nAccept: second\r\n\r\n",
		"HEAD":                     "HEAD /a" + host + "\r\nHEAD /stream" + last + "\r\n",
		"HTTP/1.0":                 "GET /a HTTP/1.0\r\n\r\n",
		"HTTP/1.0 kept alive":      "GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET /stream HTTP/1.0\r\n\r\n",
		"pipelining":               "GET /a" + host + "Accept: x\r\n\r\nPOST /b" + host + "Content-Length: 2\r\n\r\nhiGET /stream" + host + "\r\nGET /empty" + host + "\r\nGET /a" + last + "\r\n",
		"chunked body":             "POST /a" + host + "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\n\r\nGET /b" + last + "\r\n",
		"Expect: 100-continue":     "POST /a" + last + "Expect: 100-continue\r\nContent-Length: 2\r\n\r\nhi",
		"POST without a length":    "POST /a" + host + "\r\nGET /b" + last + "\r\n",
		"GET with a body":          "GET /a" + host + "Content-Length: 2\r\n\r\nhiGET /b" + last + "\r\n",
		"form body stays as it is": "POST /a" + last + "Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 2\r\n\r\nhi",
		"unknown method":           "BREW /a" + last + "\r\n",
		"no Host":                  "GET /a HTTP/1.1\r\n\r\n",
		"two lengths":              "POST /a" + last + "Content-Length: 2\r\nContent-Length: 3\r\n\r\nhi!",
		"negative length":          "POST /a" + last + "Content-Length: -1\r\n\r\n",
		"broken chunk":             "POST /a" + last + "Transfer-Encoding: chunked\r\n\r\nzz\r\nhi\r\n0\r\n\r\n",
		"not HTTP":                 "hello\r\n\r\n",
	}
	for _, target := range []string{
		"/%E8%AE%A2%E5%8D%95", "/订单", "/a%2Fb", "/a%20b+c", "/a%25", "/a%zz", "/a%", "/a/../b", "/a/./b/.", "/%2e%2e/a", "//a//b", "/a.b.c",
		"/a;b", "/a#b", "/a?", "/a?b?c", "/a?x=%zz", "/a?x=1#y", "/a\\b", "/send", "/a\x7f", "http://b/a?c=d", "a",
	} {
		requests["target "+target] = "GET " + target + last + "\r\n"
	}
	for name, raw := range requests {
		t.Run(name, func(t *testing.T) {
			want := converse(t, theirs.Listener.Addr().String(), raw)
			require.NotEmpty(t, want)
			assert.Equal(t, want, converse(t, ours, raw))
		})
	}
}

func TestRequestsPastTheLimitsAreRefusedWithAnAnswer(t *testing.T) {
	_, addr := start(t, echo{})
	const head = "POST /empty HTTP/1.1\r\nHost: a\r\nConnection: close\r\n"
	padded := func(total int) string { return head + "X: " + strings.Repeat("x", total-len(head)-7) + "\r\n\r\n" }
	sized := func(n int) string {
		return fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", head, n, strings.Repeat("x", n))
	}
	chunk := "8000\r\n" + strings.Repeat("x", 0x8000) + "\r\n"

	assert.Contains(t, converse(t, addr, padded(MostHeaderBytes))[0], "204")
	assert.Contains(t, converse(t, addr, sized(MostBodyBytes))[0], "204")
	assert.Equal(t, []string{"431"}, converse(t, addr, padded(MostHeaderBytes+1)))
	assert.Equal(t, []string{"413"}, converse(t, addr, sized(MostBodyBytes+1)))
	assert.Equal(t, []string{"413"}, converse(t, addr, sized(8<<20)))
	assert.Equal(t, []string{"413"}, converse(t, addr, head+"Transfer-Encoding: chunked\r\n\r\n"+strings.Repeat(chunk, 3)+"0\r\n\r\n"))
}

func TestShutdownLetsARequestInFlightFinish(t *testing.T) {
	handler := echo{hold: make(chan struct{})}
	server, addr := start(t, handler)
	stopped := make(chan error, 1)
	go func() {
		<-handler.hold
		go func() { stopped <- server.Shutdown(context.Background()) }()
		time.Sleep(2 * drainGrace)
		assert.Empty(t, stopped, "Shutdown returned with a request in flight")
		handler.hold <- struct{}{}
	}()
	answers := converse(t, addr, "GET /hold HTTP/1.1\r\nHost: a\r\n\r\n")
	require.Len(t, answers, 1)
	assert.Contains(t, answers[0], `200 ["no-store" "private"] close=true`)
	require.NoError(t, <-stopped)
}

func FuzzTargetIsReadAsNetHTTPReadsIt(f *testing.F) {
	for _, target := range []string{"/a?b", "/%41?%", "//a", "*", "http://a/b", "/a\x00", "?", "/a?\x7f"} {
		f.Add(target)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := parseTarget(text)
		want, err := url.ParseRequestURI(text)
		require.Equal(t, err == nil, ok)
		if ok {
			assert.Equal(t, [2]string{want.Path, want.RawQuery}, [2]string{got.Path, got.RawQuery})
		}
	})
}

// A pooled exchange must show nothing of the request before, least of all its token.
func FuzzExchangeKeepsNothingOfTheRequestBefore(f *testing.F) {
	f.Add("POST /a?b HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer x\r\nContent-Length: 2\r\n\r\nhi", "GET /c HTTP/1.1\r\nHost: a\r\nAccept: y\r\n\r\n")
	f.Add("GET /%zz HTTP/1.1\r\nHost: a\r\n\r\n", "GET /%zz HTTP/1.1\r\nHost: a\r\n\r\n")
	f.Fuzz(func(t *testing.T, before, raw string) {
		answer := func(x *exchange, raw string) string {
			var ctx fasthttp.RequestCtx
			if ctx.Request.ReadLimitBody(bufio.NewReader(strings.NewReader(raw)), MostBodyBytes) != nil {
				return "unreadable"
			}
			x.begin(&ctx)
			if x.readRequest() && x.request.URL.Path != "/hold" {
				echo{}.ServeHTTP(x, &x.request)
			}
			x.end()
			return fmt.Sprintf("%d %q %s", ctx.Response.StatusCode(), ctx.Response.Header.PeekAll("Cache-Control"), ctx.Response.Body())
		}
		used := newExchange(echo{}.RequestHeaders())
		answer(used, before)
		assert.Equal(t, answer(newExchange(echo{}.RequestHeaders()), raw), answer(used, raw))
	})
}

// endless streams more than any buffer holds, and counts what was taken from it.
type endless struct {
	echo
	written atomic.Int64
}

func (e *endless) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	NewPreset("text/plain", "no-store").Stream(w, e)
}

func (e *endless) Len() int { return 1 << 30 }

func (e *endless) WriteTo(w io.Writer) (int64, error) {
	for chunk := make([]byte, 32<<10); ; {
		n, err := w.Write(chunk)
		if total := e.written.Add(int64(n)); err != nil {
			return total, err
		}
	}
}

func TestCallerWhoNeverReadsHasLittleMadeForIt(t *testing.T) {
	body := &endless{}
	_, addr := start(t, body)
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	require.NoError(t, err)
	require.Eventually(t, func() bool { return body.written.Load() > 0 }, 10*time.Second, time.Millisecond)
	assert.Never(t, func() bool { return body.written.Load() > 1<<20 }, 500*time.Millisecond, 10*time.Millisecond)
}
