package api

import (
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/access"
)

const callerKey = "caller"

// identify returns whom to treat a request as from, on a route that needs one of rights.
func (a *API) identify(c *gin.Context, rights access.Rights) *access.Caller {
	var secret string
	if !a.Keyring.Anonymous().Can(rights) {
		if scheme, token, _ := strings.Cut(firstHeader(c, "Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			secret = strings.TrimSpace(token)
		}
	}
	return a.Keyring.Caller(secret, rights)
}

// require refuses a caller who has none of rights.
func (a *API) require(rights access.Rights) gin.HandlerFunc {
	return func(c *gin.Context) { a.admit(c, a.identify(c, rights), rights) }
}

// requireReadOrNamedGet guards the counter behind a scrambled ID. Get is enough
// only where it was granted on named tags: client_tokens have it on all, and
// anonymous callers may.
func (a *API) requireReadOrNamedGet(c *gin.Context) {
	caller, rights := a.identify(c, access.Read), access.Read
	if caller.Label != "" {
		rights |= access.Get
	}
	a.admit(c, caller, rights)
}

func (a *API) admit(c *gin.Context, caller *access.Caller, rights access.Rights) {
	c.Set(callerKey, caller)
	if err := caller.Require(rights); err != nil {
		a.fail(c.Writer, caller, err)
		c.Abort()
	}
}

// callerOf returns the caller that require let through, or else the anonymous one.
func (a *API) callerOf(c *gin.Context) *access.Caller {
	if caller, known := c.Get(callerKey); known {
		return caller.(*access.Caller)
	}
	return a.Keyring.Anonymous()
}

// firstHeader is Header.Get for a name in canonical form.
func firstHeader(c *gin.Context, name string) string {
	if values := c.Request.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
