package client

import (
	"errors"
	"slices"

	"github.com/frond-id/frond/problem"
)

// Error is a refusal. Its Code is one of the constants below, and its Detail
// names the cause and the way out.
type Error = problem.Error

// The kinds of refusal, for errors.Is.
const (
	// ErrUnavailable means that no node could answer just now.
	ErrUnavailable = problem.Unavailable
	ErrUnknownTag  = problem.UnknownTag
	// ErrExhausted means that the tag or the layout has too few IDs left.
	ErrExhausted = problem.Exhausted
	// ErrConflict means that the tag's kind does not fit the method called.
	ErrConflict       = problem.Conflict
	ErrInvalidRequest = problem.InvalidRequest
	ErrUnauthorized   = problem.Unauthorized
	ErrForbidden      = problem.Forbidden
	// ErrNotConfigured means that this kind of ID is off on every node.
	ErrNotConfigured = problem.NotConfigured
)

// ErrClosed is the error of a client that has been closed.
var ErrClosed = errors.New("frond: the client is closed")

// allFailed sums up one failure for each node.
func allFailed(failures []error) error {
	if !slices.ContainsFunc(failures, func(err error) bool { return !errors.Is(err, ErrNotConfigured) }) {
		return failures[0]
	}
	return problem.New(ErrUnavailable, "no node could answer").Because(errors.Join(failures...))
}
