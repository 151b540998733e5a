package api

import (
	"encoding/json"
	"net/http"

	"github.com/frond-id/frond/api/transport"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
)

func statusOf(code problem.Code) int {
	switch code {
	case problem.InvalidRequest:
		return http.StatusBadRequest
	case problem.Unauthorized:
		return http.StatusUnauthorized
	case problem.Forbidden:
		return http.StatusForbidden
	case problem.UnknownTag, problem.NotFound:
		return http.StatusNotFound
	case problem.MethodNotAllowed:
		return http.StatusMethodNotAllowed
	case problem.TagExists, problem.Conflict, problem.Exhausted:
		return http.StatusConflict
	case problem.TooLarge:
		return http.StatusRequestEntityTooLarge
	case problem.NotConfigured:
		return http.StatusNotImplemented
	case problem.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

func documentOf(err error) problem.Document {
	refusal := problem.From(err)
	return problem.Document{Status: statusOf(refusal.Code), Code: refusal.Code, Detail: refusal.Detail, Field: refusal.Field}
}

// fail answers with err, and counts it.
func (a *API) fail(w http.ResponseWriter, caller *access.Caller, err error) {
	writeProblem(w, documentOf(a.Issuer.Refuse(caller, err)))
}

func (a *API) failWith(w http.ResponseWriter, document problem.Document) {
	a.Metrics.CountError(document.Code, "")
	writeProblem(w, document)
}

func writeProblem(w http.ResponseWriter, document problem.Document) {
	header := w.Header()
	header.Set("Content-Type", "application/problem+json")
	header.Set("Cache-Control", noStore)
	switch document.Status {
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	}
	document.Title = http.StatusText(document.Status)
	w.WriteHeader(document.Status)
	_ = json.NewEncoder(w).Encode(document) // a caller who has left needs no answer
}

// Refuse implements transport.Handler.
func (a *API) Refuse(w http.ResponseWriter, status int) {
	refusal := problem.New(problem.InvalidRequest, "the request is not well-formed HTTP/1.1; check its target, its Host header and the framing of its body")
	switch status {
	case http.StatusRequestHeaderFieldsTooLarge:
		refusal = problem.New(problem.TooLarge, "the request line and headers may have %d KiB at most", transport.MostHeaderBytes>>10)
	case http.StatusRequestEntityTooLarge:
		refusal = problem.New(problem.TooLarge, "the request body may have %d KiB at most", transport.MostBodyBytes>>10)
	}
	a.failWith(w, problem.Document{Status: status, Code: refusal.Code, Detail: refusal.Detail})
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}
