package api

import (
	"cmp"
	"embed"
	"net/http"
	"path"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/problem"
)

//go:embed openapi.yaml console
var files embed.FS

// routePages adds the routes that need no token.
func (a *API) routePages() {
	getOrHead := []string{http.MethodGet, http.MethodHead}
	// HAProxy's default check is OPTIONS, and its default path is /.
	probes, ready := append(getOrHead, http.MethodOptions), func(c *gin.Context) { a.answerProbe(c, a.Node.Ready()) }
	a.engine.Match(probes, "/livez", func(c *gin.Context) { a.answerProbe(c, nil) })
	a.engine.Match(probes, "/readyz", ready)
	a.engine.OPTIONS("/", ready)
	a.engine.Match(getOrHead, "/openapi.yaml", a.route(func(c *gin.Context) error { return sendFile(c, "openapi.yaml") }))
	a.engine.Match(getOrHead, "/console/*file", a.route(func(c *gin.Context) error {
		return sendFile(c, "console/"+cmp.Or(strings.TrimPrefix(c.Param("file"), "/"), "index.html"))
	}))
	for _, old := range []string{"/", "/cache", "/db", "/console"} {
		a.engine.Match(getOrHead, old, func(c *gin.Context) { c.Redirect(http.StatusFound, "/console/") })
	}
}

// answerProbe does not count its refusal, which is no failed request.
func (a *API) answerProbe(c *gin.Context, err error) {
	if err != nil {
		writeProblem(c.Writer, documentOf(err))
		return
	}
	a.text.Send(c.Writer, []byte("ok"))
}

func sendFile(c *gin.Context, name string) error {
	data, err := files.ReadFile(name)
	if err != nil {
		return problem.New(problem.NotFound, "the console has no file %.200q", c.Param("file"))
	}
	// The system's own table of types may be wrong, and a module does not load
	// under a wrong one.
	contentType := map[string]string{
		".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
		".svg": "image/svg+xml", ".yaml": "application/yaml",
	}[path.Ext(name)]
	c.Header("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Data(http.StatusOK, cmp.Or(contentType, "application/octet-stream"), data)
	return nil
}
