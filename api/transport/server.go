// Package transport serves an http.Handler from fasthttp. net/http spends about
// a third of an ID request's CPU on work that such a request has no use for.
package transport

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/frond-id/frond/api/gate"
)

// Limits of one request.
const (
	MostHeaderBytes = 16 << 10
	MostBodyBytes   = 64 << 10
)

const (
	// writeBufferBytes lets a batch of a thousand segment IDs leave in one write.
	writeBufferBytes = 16 << 10
	// drainGrace is how long a stop waits for open connections to make one more
	// request, whose answer closes them. Closing one that looks idle would lose
	// a request that is on its way.
	drainGrace = 500 * time.Millisecond
)

// Handler is an http.Handler that tells the listener what it needs. Its request
// has no context, Host or RemoteAddr, and is valid only during the call.
type Handler interface {
	http.Handler
	// RequestHeaders names the request headers that it reads, in canonical form.
	// The others are not copied.
	RequestHeaders() []string
	// Refuse answers a request that could not be read, with the status given.
	Refuse(w http.ResponseWriter, status int)
}

// Server is the HTTP front's listener.
type Server struct {
	handler  Handler
	listener *gate.Listener
	// roomy keeps a connection's buffers between its requests, and frugal does not.
	roomy, frugal fasthttp.Server
	exchanges     sync.Pool
	draining      atomic.Bool
}

// NewServer returns a server for listener.
func NewServer(listener *gate.Listener, handler Handler) *Server {
	s := &Server{handler: handler, listener: listener}
	s.exchanges.New = func() any { return newExchange(handler.RequestHeaders()) }
	for _, fast := range []*fasthttp.Server{&s.roomy, &s.frugal} {
		*fast = fasthttp.Server{
			Handler: s.serve, ErrorHandler: s.refuse, Logger: silent{}, ReduceMemoryUsage: fast == &s.frugal,
			ReadBufferSize: MostHeaderBytes, WriteBufferSize: writeBufferBytes, MaxRequestBodySize: MostBodyBytes,
			NoDefaultServerHeader: true, NoDefaultContentType: true, DisablePreParseMultipartForm: true,
			LazyRequestTime: true,
		}
	}
	return s
}

// Serve returns once Shutdown has begun.
func (s *Server) Serve() {
	s.listener.Serve(func(conn *gate.Conn) {
		fast := &s.roomy
		if conn.Frugal() {
			fast = &s.frugal
		}
		_ = fast.ServeConn(conn) // the caller's fault, and answered where it could be
	})
}

// Drain makes every answer from now on close its connection.
func (s *Server) Drain() { s.draining.Store(true) }

// Shutdown stops accepting, and returns when no request is in flight.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	return s.listener.Shutdown(ctx, drainGrace)
}

func (s *Server) serve(ctx *fasthttp.RequestCtx) {
	x := s.exchanges.Get().(*exchange)
	x.begin(ctx)
	if x.readRequest() {
		s.handler.ServeHTTP(x, &x.request)
	} else {
		s.handler.Refuse(x, http.StatusBadRequest)
		ctx.SetConnectionClose()
	}
	x.end()
	s.exchanges.Put(x)
	if s.draining.Load() {
		ctx.SetConnectionClose()
	}
}

func (s *Server) refuse(ctx *fasthttp.RequestCtx, err error) {
	status := http.StatusBadRequest
	if _, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLarge {
		status = http.StatusRequestHeaderFieldsTooLarge
	} else if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		status = http.StatusRequestEntityTooLarge
	} else if _, broken := errors.AsType[*net.OpError](err); broken || errors.Is(err, os.ErrDeadlineExceeded) {
		// No one is there to answer, and a probe that only connects is no error.
		ctx.SetStatusCode(http.StatusRequestTimeout)
		return
	}
	ctx.Conn().(*gate.Conn).Linger()
	x := newExchange(nil)
	x.begin(ctx)
	s.handler.Refuse(x, status)
	x.end()
}

// silent drops fasthttp's log, which would quote what callers sent, tokens included.
type silent struct{}

func (silent) Printf(string, ...any) {}
