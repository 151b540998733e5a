package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/issuer"
)

// routeNumbers adds the routes that manage tags and take IDs apart.
func (a *API) routeNumbers(decoders, readers, managers gin.IRoutes) {
	decoders.GET("/api/snowflake/decode/:id", a.route(a.decodeSnowflake))
	decoders.GET("/api/snowflake/bounds", a.route(a.showBounds))
	decoders.Match([]string{http.MethodGet, http.MethodPost}, "/decodeSnowflakeId", a.decodeAsLeaf)
	a.engine.GET("/api/admin/tags/:key/decode/*id", a.requireReadOrNamedGet, a.onTags(a.decodeFormatted)) // an ID may hold slashes

	readers.GET("/api/admin/tags", a.onTags(a.listTags))
	readers.GET("/api/admin/tags/:key", a.onTags(a.showTag))
	readers.GET("/api/admin/removed/:key", a.onTags(a.showRemoved))
	readers.GET("/api/admin/decode", a.onTags(a.findFormatted))
	readers.POST("/api/admin/sample", a.route(a.showSample))

	managers.POST("/api/admin/tags", a.onTags(a.addTag))
	managers.PUT("/api/admin/tags/:key", a.onTags(a.putTag))
	managers.PATCH("/api/admin/tags/:key", a.onTags(a.changeTag))
	managers.DELETE("/api/admin/tags/:key", a.onTags(a.removeTag))
	managers.POST("/api/admin/apply", a.onTags(a.applyTags))
}

// onTags adapts a handler that needs the database.
func (a *API) onTags(handle func(*gin.Context) error) gin.HandlerFunc {
	return a.route(func(c *gin.Context) error {
		if a.Admin == nil {
			return issuer.SegmentsOff()
		}
		return handle(c)
	})
}
