// Package problem is the vocabulary of refusals that the services, the HTTP
// API and the client share.
package problem

import (
	"errors"
	"fmt"
	"time"
)

// StoreWait is how long a caller waits for a store. It leaves room for the
// answer to arrive within the documented three seconds.
const StoreWait = 2800 * time.Millisecond

// Code is the stable name of a kind of refusal. It is an error itself, so that
// errors.Is(err, problem.Exhausted) asks for the kind.
type Code string

// The codes of the HTTP API.
const (
	InvalidRequest   Code = "invalid_request"
	Unauthorized     Code = "unauthorized"
	Forbidden        Code = "forbidden"
	UnknownTag       Code = "unknown_tag"
	NotFound         Code = "not_found"
	MethodNotAllowed Code = "method_not_allowed"
	TagExists        Code = "tag_exists"
	Conflict         Code = "conflict"
	Exhausted        Code = "exhausted"
	TooLarge         Code = "too_large"
	Internal         Code = "internal"
	NotConfigured    Code = "not_configured"
	Unavailable      Code = "unavailable"
)

func (c Code) Error() string { return string(c) }

// Error is a refusal with its reason.
type Error struct {
	Code Code
	// Detail names the cause and the way out. Callers see it, so it holds no
	// DSN, password or SQL.
	Detail string
	// Field is the request's field at fault, such as format.digits, if one is.
	Field string
	// Cause is for the log only.
	Cause error
	// Lasting marks an Unavailable that only an operator can end.
	Lasting bool
}

// New returns a refusal whose detail is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Because records what went wrong underneath.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

// In names the request's field that is at fault.
func (e *Error) In(field string) *Error {
	e.Field = field
	return e
}

// ForOperator marks the refusal as one that trying again will not end.
func (e *Error) ForOperator() *Error {
	e.Lasting = true
	return e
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

// From returns the refusal in err. An error of any other type may hold text
// that callers must not see, and becomes a general Unavailable.
func From(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return New(Unavailable, "a store did not answer; try again, or try another node").Because(err)
}

// Detail returns what a caller may be told of err, and "" for nil.
func Detail(err error) string {
	if err == nil {
		return ""
	}
	return From(err).Detail
}

// Retryable reports whether trying again soon may succeed.
func Retryable(err error) bool {
	refusal := From(err)
	return refusal.Code == Unavailable && !refusal.Lasting
}

// UnknownTagNamed refuses a name that is no tag.
func UnknownTagNamed(name string) *Error {
	return New(UnknownTag, "there is no tag %.140q; names match exactly, and `frond tag add` adds one", name)
}
