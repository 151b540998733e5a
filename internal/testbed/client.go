package testbed

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Client calls a node, or a proxy in front of nodes, with AdminToken. Its
// methods return errors and fail nobody, so any goroutine may use them.
type Client struct {
	// URL has no trailing slash.
	URL  string
	HTTP *http.Client
}

// NewClient returns a client of the HTTP server at addr.
func (b *Bed) NewClient(addr string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 1000}
	b.owner.Cleanup(transport.CloseIdleConnections)
	return &Client{URL: "http://" + addr, HTTP: &http.Client{Transport: transport, Timeout: 15 * time.Second}}
}

// Reply is the outcome of one request. Without an answer, Status is 0 and Body
// says what went wrong.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Call sends one request, with body as JSON unless it is empty.
func (c *Client) Call(method, path, body string) Reply {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Reply{Body: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+AdminToken)
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	var answer strings.Builder
	answer.Grow(int(max(response.ContentLength, 0)))
	if _, err := io.Copy(&answer, response.Body); err != nil {
		return Reply{Body: err.Error()}
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: answer.String()}
}

// AddTag posts a tag's JSON to the admin API.
func (c *Client) AddTag(tag string) Reply { return c.Call(http.MethodPost, "/api/admin/tags", tag) }

// Take asks a get route for count IDs. It uses POST, which net/http does not
// silently send again when a connection breaks under it.
func (c *Client) Take(path string, count int) Reply {
	if count != 1 {
		path += "?count=" + strconv.Itoa(count)
	}
	return c.Call(http.MethodPost, path, "")
}

// Err is nil for a 2xx answer.
func (r Reply) Err() error {
	if r.Status/100 == 2 {
		return nil
	}
	return fmt.Errorf("status %d: %s", r.Status, r.Body)
}

// Code is the code of a problem, or empty if the body is not one.
func (r Reply) Code() string {
	var problem struct {
		Code string `json:"code"`
	}
	_ = json.Unmarshal([]byte(r.Body), &problem)
	return problem.Code
}

// IDs parses the answer of a get route whose IDs are numbers.
func (r Reply) IDs() ([]int64, error) {
	if err := r.Err(); err != nil {
		return nil, err
	}
	ids := make([]int64, 0, strings.Count(r.Body, "\n")+1)
	for line := range strings.Lines(r.Body) {
		id, err := strconv.ParseInt(strings.TrimSuffix(line, "\n"), 10, 64)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}
