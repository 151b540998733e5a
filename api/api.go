// Package api is Frond's HTTP interface: Gin routes over the services.
package api

import (
	"net/http"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/frond-id/frond/api/transport"
	"github.com/frond-id/frond/metrics"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/issuer"
	"github.com/frond-id/frond/service/node"
)

// noStore keeps a cache from giving two callers one ID.
const noStore = "no-store"

// Options are the parts behind the routes.
type Options struct {
	Node *node.Node
	// Admin is nil where segment IDs are off.
	Admin   *admin.Admin
	Issuer  *issuer.Issuer
	Keyring *access.Keyring
	Metrics *metrics.Metrics
	Log     *zap.Logger
}

// API is the routes. It implements transport.Handler.
type API struct {
	Options

	engine          *gin.Engine
	text, json      *transport.Preset
	scratch, chunks sync.Pool
}

// New returns the routes.
func New(options Options) *API {
	gin.SetMode(gin.ReleaseMode)
	a := &API{
		Options: options, engine: gin.New(),
		text: transport.NewPreset("text/plain;charset=UTF-8", noStore), json: transport.NewPreset("application/json", noStore),
		scratch: sync.Pool{New: func() any { return new([scratchBytes]byte) }},
		chunks:  sync.Pool{New: func() any { return new([chunkBytes]byte) }},
	}
	a.engine.RedirectTrailingSlash, a.engine.HandleMethodNotAllowed, a.engine.ForwardedByClientIP = false, true, false
	a.engine.NoRoute(a.route(func(c *gin.Context) error {
		return problem.New(problem.NotFound, "there is no route %.200q; /openapi.yaml lists the routes", c.Request.URL.Path)
	}))
	a.engine.NoMethod(a.route(func(c *gin.Context) error {
		return problem.New(problem.MethodNotAllowed, "this route takes %s", c.Writer.Header().Get("Allow"))
	}))

	a.routeIDs()
	a.routeAdmin()
	a.routePages()
	return a
}

// RequestHeaders implements transport.Handler.
func (a *API) RequestHeaders() []string { return []string{"Accept", "Authorization"} }

// ServeHTTP forgives the extra slash that a base URL ending in one gives.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer a.recoverPanic(w)
	for strings.HasPrefix(r.URL.Path, "//") {
		r.URL.Path, r.URL.RawPath = r.URL.Path[1:], strings.TrimPrefix(r.URL.RawPath, "/")
	}
	a.engine.ServeHTTP(w, r)
}

func (a *API) routeAdmin() {
	needing := func(rights access.Rights) gin.IRoutes { return a.engine.Group("", a.require(rights)) }
	decoders, readers, admins := needing(access.Get|access.Read), needing(access.Read), needing(access.Manage)
	a.routeNumbers(decoders, readers, admins)
	readers.GET("/api/admin/status", a.route(a.showStatus))
	readers.GET("/api/admin/workers", a.route(a.listWorkers))
	readers.GET("/metrics", a.route(a.showMetrics()))
}

// route adapts a handler that returns its refusal.
func (a *API) route(handle func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		c.Header("Cache-Control", noStore)
		if err := handle(c); err != nil {
			a.fail(c.Writer, a.callerOf(c), err)
		}
	}
}

func (a *API) showMetrics() func(*gin.Context) error {
	handler := a.Metrics.Handler(a.Node)
	return func(c *gin.Context) error {
		if !a.callerOf(c).SeesAll() {
			return problem.New(problem.Forbidden, "the metrics cover every tag, so they need a token that sees all; /api/admin/status shows this token's own")
		}
		handler.ServeHTTP(c.Writer, c.Request)
		return nil
	}
}

func (a *API) recoverPanic(w http.ResponseWriter) {
	if cause := recover(); cause != nil {
		a.Log.Error("a handler panicked", zap.Any("panic", cause), zap.Stack("stack"))
		a.fail(w, a.Keyring.Anonymous(), problem.New(problem.Internal, "the node failed on this request; its log has the cause"))
	}
}
