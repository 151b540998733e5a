package api

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/issuer"
)

func (a *API) routeIDs() {
	getOrPost := []string{http.MethodGet, http.MethodPost}
	for _, slash := range []string{"", "/"} {
		a.engine.Match(getOrPost, "/api/segment/get/:key"+slash, a.get(issuer.Segment))
		a.engine.Match(getOrPost, "/api/snowflake/get/:key"+slash, a.get(issuer.Snowflake))
		a.engine.Match(getOrPost, "/api/uuid/get"+slash, a.get(issuer.UUID))
		a.engine.POST("/api/segment/lease/:key"+slash, a.lease)
	}
}

func (a *API) get(kind issuer.Kind) gin.HandlerFunc {
	return func(c *gin.Context) {
		caller, query, order := a.identify(c, access.Get), c.Request.URL.RawQuery, issuer.Order{Kind: kind, Key: c.Param("key")}
		shape, err := parseShape(query)
		if kind == issuer.UUID && err == nil {
			order.Version, order.Compact, err = parseUUIDKind(query)
		}
		switch {
		case err != nil:
			err = cmp.Or(caller.Require(access.Get), err)
		case shape.count == 0:
			err = a.sendOne(c, caller, order, shape)
		default:
			err = a.sendBatch(c, caller, order, shape)
		}
		if err != nil {
			a.fail(c.Writer, caller, err)
		}
	}
}

func (a *API) lease(c *gin.Context) {
	caller := a.identify(c, access.Lease)
	size, err := numberParam(c.Request.URL.RawQuery, "size", issuer.MostLease)
	if err == nil && size == 0 {
		err = invalid("size is required: how many IDs to lease, from 1 to %d", issuer.MostLease)
	}
	if err != nil {
		a.fail(c.Writer, caller, cmp.Or(caller.Require(access.Lease), err))
	} else if leased, err := a.Issuer.Lease(c.Request.Context(), caller, c.Param("key"), size); err != nil {
		a.fail(c.Writer, caller, err)
	} else {
		a.json.Send(c.Writer, fmt.Appendf(nil, `{"start":"%d","end":"%d"}`, leased.Start, leased.End))
	}
}
