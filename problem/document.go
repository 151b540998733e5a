package problem

import (
	"encoding/json"
	"io"
	"net/http"
)

// Document is a refusal on the wire, as RFC 9457 lays it out.
type Document struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitempty"`
	// ErrorMsg repeats Detail where Leaf's clients look for it.
	ErrorMsg string `json:"errorMsg,omitempty"`
}

// Read returns the refusal in a response that is not a success. An answer from
// something other than Frond, such as a proxy, is an Unavailable.
func Read(response *http.Response) *Error {
	var document Document
	if err := json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&document); err != nil || document.Code == "" {
		return New(Unavailable, "%s answered with status %d, and not as Frond does", response.Request.URL.Host, response.StatusCode)
	}
	return &Error{Code: document.Code, Detail: document.Detail, Field: document.Field}
}
