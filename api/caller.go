package api

import (
	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/access"
)

// callerOf returns who sent a request on a route that needs a right.
func (a *API) callerOf(c *gin.Context) *access.Caller {
	if a.Tokens.accessOf(c)&adminAccess != 0 {
		return access.NewCaller(access.AdminName, access.All, "*")
	}
	return access.NewCaller(access.ReadName, access.Read, "*")
}
