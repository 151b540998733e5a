package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// Code is the stable name of a kind of refusal. It is an error itself, so that
// errors.Is(err, client.ErrExhausted) asks for the kind.
type Code string

func (c Code) Error() string { return string(c) }

// The kinds of refusal, for errors.Is.
const (
	// ErrUnavailable means that no node could answer just now.
	ErrUnavailable Code = "unavailable"
	ErrUnknownTag  Code = "unknown_tag"
	// ErrExhausted means that the tag or the layout has too few IDs left.
	ErrExhausted Code = "exhausted"
	// ErrConflict means that the tag's kind does not fit the method called.
	ErrConflict       Code = "conflict"
	ErrInvalidRequest Code = "invalid_request"
	ErrUnauthorized   Code = "unauthorized"
	ErrForbidden      Code = "forbidden"
	// ErrNotConfigured means that this kind of ID is off on every node.
	ErrNotConfigured Code = "not_configured"

	errInternal Code = "internal"
)

// ErrClosed is the error of a client that has been closed.
var ErrClosed = errors.New("frond: the client is closed")

// Error is a refusal.
type Error struct {
	Code Code `json:"code"`
	// Detail names the cause and the way out.
	Detail string `json:"detail"`
	// Cause holds each node's failure, when none could answer.
	Cause error `json:"-"`
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return e.Detail
	}
	return e.Detail + ": " + e.Cause.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Is reports whether target is this refusal's code.
func (e *Error) Is(target error) bool { return target == e.Code }

// readRefusal returns the error in a response that is not a success.
func readRefusal(response *http.Response) error {
	var refusal Error
	if err := json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&refusal); err != nil || refusal.Code == "" {
		return notFrond(response)
	}
	return &refusal
}

// notFrond describes an answer from something else, such as a proxy.
func notFrond(response *http.Response) error {
	return fmt.Errorf("%s answered with status %d, and not as Frond does", response.Request.URL.Host, response.StatusCode)
}

// sameOnEveryNode reports whether err is a refusal that no other node would lift.
func sameOnEveryNode(err error) bool {
	var refusal *Error
	return errors.As(err, &refusal) && !slices.Contains([]Code{ErrUnavailable, ErrNotConfigured, errInternal}, refusal.Code)
}

// allFailed sums up one failure for each node.
func allFailed(failures []error) error {
	if !slices.ContainsFunc(failures, func(err error) bool { return !errors.Is(err, ErrNotConfigured) }) {
		return failures[0]
	}
	return &Error{Code: ErrUnavailable, Detail: "no node could answer", Cause: errors.Join(failures...)}
}
