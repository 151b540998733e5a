// Package transport serves an http.Handler from fasthttp. net/http spends about
// a third of an ID request's CPU on work that such a request has no use for.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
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

// Server is the listener.
type Server struct {
	handler   Handler
	fast      fasthttp.Server
	listener  net.Listener
	exchanges sync.Pool
	draining  atomic.Bool
}

// NewServer returns a server for a TCP listener. It serves HTTPS unless secure
// is nil.
func NewServer(tcp net.Listener, secure *tls.Config, handler Handler) *Server {
	s := &Server{handler: handler, listener: newListener(tcp)}
	if secure != nil {
		s.listener = tls.NewListener(s.listener, secure)
	}
	s.exchanges.New = func() any { return newExchange(handler.RequestHeaders()) }
	s.fast = fasthttp.Server{
		Handler: s.serve, ErrorHandler: s.refuse, Logger: silent{},
		ReadBufferSize: MostHeaderBytes, WriteBufferSize: writeBufferBytes, MaxRequestBodySize: MostBodyBytes,
		NoDefaultServerHeader: true, NoDefaultContentType: true, DisablePreParseMultipartForm: true,
		LazyRequestTime: true,
	}
	return s
}

// Serve returns nil once Shutdown has closed the listener.
func (s *Server) Serve() error { return s.fast.Serve(s.listener) }

// Drain makes every answer from now on close its connection.
func (s *Server) Drain() { s.draining.Store(true) }

// Shutdown stops accepting, and returns when no request is in flight.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	err := s.listener.Close()
	for began := time.Now(); s.fast.GetOpenConnectionsCount() > 0 && time.Since(began) < drainGrace; {
		time.Sleep(5 * time.Millisecond)
	}
	return errors.Join(err, s.fast.ShutdownWithContext(ctx))
}

func (s *Server) serve(ctx *fasthttp.RequestCtx) {
	connOf(ctx).renew()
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
	connOf(ctx).linger.Store(true)
	x := newExchange(nil)
	x.begin(ctx)
	s.handler.Refuse(x, status)
	x.end()
}

// silent drops fasthttp's log, which would quote what callers sent, tokens included.
type silent struct{}

func (silent) Printf(string, ...any) {}
