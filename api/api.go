// Package api is Frond's HTTP interface: Gin routes over the services.
package api

import (
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/frond-id/frond/api/transport"
	"github.com/frond-id/frond/metrics"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/node"
	"github.com/frond-id/frond/service/uuid"
)

// noStore keeps a cache from giving two callers one ID.
const noStore = "no-store"

// Options are the parts behind the routes.
type Options struct {
	Node *node.Node
	// Admin is nil where segment IDs are off.
	Admin   *admin.Admin
	UUIDs   *uuid.Generator
	Tokens  Tokens
	Metrics *metrics.Metrics
	Log     *zap.Logger
}

// API is the routes. It implements transport.Handler.
type API struct {
	*gin.Engine
	Options

	born            time.Time // for monotonic time, which takes one clock reading
	text, json      *transport.Preset
	scratch, chunks sync.Pool
}

// New returns the routes.
func New(options Options) *API {
	gin.SetMode(gin.ReleaseMode)
	a := &API{
		Engine: gin.New(), Options: options, born: time.Now(),
		text: transport.NewPreset("text/plain;charset=UTF-8", noStore), json: transport.NewPreset("application/json", noStore),
		scratch: sync.Pool{New: func() any { return new([scratchBytes]byte) }},
		chunks:  sync.Pool{New: func() any { return new([chunkBytes]byte) }},
	}
	a.RedirectTrailingSlash, a.HandleMethodNotAllowed, a.ForwardedByClientIP = false, true, false
	a.Use(a.recoverPanic)
	a.NoRoute(a.route(func(c *gin.Context) error {
		return problem.New(problem.NotFound, "there is no route %.200q; /openapi.yaml lists the routes", c.Request.URL.Path)
	}))
	a.NoMethod(a.route(func(c *gin.Context) error {
		return problem.New(problem.MethodNotAllowed, "this route takes %s", c.Writer.Header().Get("Allow"))
	}))

	a.routeIDs()
	a.routeAdmin()
	a.routePages()
	return a
}

// RequestHeaders implements transport.Handler.
func (a *API) RequestHeaders() []string { return []string{"Accept", "Authorization"} }

func (a *API) routeIDs() {
	clients := a.Group("")
	if len(a.Tokens.Clients) > 0 {
		clients.Use(a.require(clientAccess))
	}
	getOrPost := []string{http.MethodGet, http.MethodPost}
	for _, slash := range []string{"", "/"} {
		clients.Match(getOrPost, "/api/segment/get/:key"+slash, a.issue(&a.Metrics.Segment, a.getSegment))
		clients.Match(getOrPost, "/api/snowflake/get/:key"+slash, a.issue(&a.Metrics.Snowflake, a.getSnowflake))
		clients.Match(getOrPost, "/api/uuid/get"+slash, a.issue(&a.Metrics.UUID, a.getUUID))
		clients.POST("/api/segment/lease/:key"+slash, a.issue(&a.Metrics.Lease, a.lease))
	}
	clients.GET("/api/snowflake/decode/:id", a.route(a.decodeSnowflake))
	clients.Match(getOrPost, "/decodeSnowflakeId", a.decodeAsLeaf)
}

func (a *API) routeAdmin() {
	readers, admins := a.Group("", a.require(readAccess)), a.Group("", a.require(adminAccess))
	readers.GET("/api/admin/tags", a.onTags(a.listTags))
	readers.GET("/api/admin/tags/:key", a.onTags(a.showTag))
	readers.GET("/api/admin/tags/:key/decode/:id", a.onTags(a.decodeFormatted))
	readers.GET("/api/admin/status", a.route(a.showStatus))
	readers.GET("/api/admin/workers", a.route(a.listWorkers))
	readers.GET("/metrics", gin.WrapH(a.Metrics.Handler(a.Node)))
	admins.POST("/api/admin/tags", a.onTags(a.addTag))
	admins.PATCH("/api/admin/tags/:key", a.onTags(a.changeTag))
	admins.DELETE("/api/admin/tags/:key", a.onTags(a.removeTag))
}

// route adapts a handler that returns its refusal.
func (a *API) route(handle func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		c.Header("Cache-Control", noStore)
		if err := handle(c); err != nil {
			a.fail(c.Writer, err)
		}
	}
}

// issue adapts a handler that returns how many IDs it issued, and times it.
func (a *API) issue(kind *metrics.Kind, handle func(*gin.Context) (int64, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		began := time.Since(a.born)
		issued, err := handle(c)
		kind.Observe(issued, time.Since(a.born)-began)
		if err != nil {
			a.fail(c.Writer, err)
		}
	}
}

func (a *API) recoverPanic(c *gin.Context) {
	defer func() {
		if cause := recover(); cause != nil {
			a.Log.Error("a handler panicked", zap.String("route", c.FullPath()), zap.Any("panic", cause), zap.Stack("stack"))
			c.Abort()
			a.fail(c.Writer, problem.New(problem.Internal, "the node failed on this request; its log has the cause"))
		}
	}()
	c.Next()
}
