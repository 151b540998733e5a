package api

import (
	"crypto/subtle"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/problem"
)

// Tokens are the bearer tokens that the node knows. Only Admin must be set.
type Tokens struct {
	Admin, Read string
	Clients     []string
}

// access is a set of rights.
type rights int

const (
	clientAccess rights = 1 << iota
	readAccess
	adminAccess
)

// accessOf compares the request's token with every known one, in constant time.
func (t *Tokens) accessOf(c *gin.Context) rights {
	scheme, token, _ := strings.Cut(firstHeader(c, "Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return 0
	}
	is := func(known string) rights { return rights(subtle.ConstantTimeCompare([]byte(token), []byte(known))) }
	granted := is(t.Admin)*(clientAccess|readAccess|adminAccess) | is(t.Read)*readAccess
	for _, known := range t.Clients {
		granted |= is(known) * clientAccess
	}
	return granted
}

func (a *API) require(needed rights) gin.HandlerFunc {
	token := map[rights]string{
		clientAccess: "one of client_tokens",
		readAccess:   "the read token or the admin token",
		adminAccess:  "the admin token",
	}[needed]
	return func(c *gin.Context) {
		switch granted := a.Tokens.accessOf(c); {
		case granted&needed != 0:
			return
		case granted == 0:
			a.fail(c.Writer, problem.New(problem.Unauthorized, "the token is missing or unknown; send %s as \"Authorization: Bearer …\"", token))
		default:
			a.fail(c.Writer, problem.New(problem.Forbidden, "this token does not open this route, which needs %s", token))
		}
		c.Abort()
	}
}

// firstHeader is Header.Get for a name in canonical form.
func firstHeader(c *gin.Context, name string) string {
	if values := c.Request.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
