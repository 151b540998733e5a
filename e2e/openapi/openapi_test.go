// Package openapi holds real nodes to the OpenAPI document that they serve.
package openapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// checker validates exchanges, and remembers which operations they covered.
type checker struct {
	t        *testing.T
	document *openapi3.T
	router   routers.Router
	// succeeded and refused are sets of operation IDs.
	succeeded, refused map[string]bool
}

func newChecker(t *testing.T, node *testbed.Node) *checker {
	reply := node.Call(http.MethodGet, "/openapi.yaml", "")
	require.NoError(t, reply.Err())
	document, err := openapi3.NewLoader().LoadFromData([]byte(reply.Body))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
	document.Servers = nil // the router cannot match a relative one
	router, err := legacy.NewRouter(document)
	require.NoError(t, err)
	return &checker{t: t, document: document, router: router, succeeded: map[string]bool{}, refused: map[string]bool{}}
}

// caller sends requests to one node with the same headers.
type caller struct {
	*checker
	node          *testbed.Node
	token, accept string
}

func (c *checker) admin(node *testbed.Node) caller {
	return caller{checker: c, node: node, token: testbed.AdminToken}
}

func (c caller) as(token string) caller {
	c.token = token
	return c
}

// expect sends a request written as "METHOD /path [body]" and returns the
// answer's body. The document must list the status and describe the answer, and
// must allow any request that succeeds.
func (c caller) expect(status int, line string) string {
	t := c.t
	t.Helper()
	label := fmt.Sprintf("%.120s", line)
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	request, err := http.NewRequest(method, c.node.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", c.accept)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.node.HTTP.Transport.RoundTrip(request) // follows no redirect
	require.NoError(t, err, label)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err, label)
	assert.Equal(t, status, response.StatusCode, "%s: %s", label, answer)

	route, parameters, err := c.router.FindRoute(request)
	require.NoError(t, err, label)
	request.Body = io.NopCloser(strings.NewReader(body))
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}}
	if status < http.StatusBadRequest {
		assert.NoError(t, openapi3filter.ValidateRequest(t.Context(), input), label)
		c.succeeded[route.Operation.OperationID] = true
	} else {
		c.refused[route.Operation.OperationID] = true
	}
	if status != http.StatusRequestEntityTooLarge && status != http.StatusRequestHeaderFieldsTooLarge {
		assert.NotNil(t, route.Operation.Responses.Status(status), "%s: status %d is not listed", label, status)
	}
	assert.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input,
		Status:                 response.StatusCode,
		Header:                 response.Header,
		Body:                   io.NopCloser(bytes.NewReader(answer)),
	}), label)
	return string(answer)
}

func (c caller) expectAll(status int, lines ...string) {
	c.t.Helper()
	for _, line := range lines {
		c.expect(status, line)
	}
}

func TestResponsesMatchTheServedDocument(t *testing.T) {
	bed := testbed.New(t)
	binary := bed.BuildFrond()
	standalone := bed.StartNode(binary, testbed.Env{"FROND_READ_TOKEN": readToken, "FROND_CLIENT_TOKENS": clientToken})
	standalone.WaitReady()
	c := newChecker(t, standalone)

	useTags(c.admin(standalone))
	takeIDs(c.admin(standalone))
	operate(c.admin(standalone))
	useWrongTokens(c.admin(standalone))
	useCluster(c, bed, binary)

	for _, path := range c.document.Paths.Map() {
		for _, operation := range path.Operations() {
			id := operation.OperationID
			assert.True(t, c.succeeded[id], "no success of %s was validated", id)
			if listsRefusals := operation.Responses.Len() > 2; listsRefusals {
				assert.True(t, c.refused[id], "no refusal of %s was validated", id)
			}
		}
	}
}
