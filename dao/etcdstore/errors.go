package etcdstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/status"
)

var (
	// ErrCredentials is the cause of a refusal that comes from a wrong user,
	// password, role or certificate.
	ErrCredentials = errors.New("the settings or the rights must change")
	// ErrFull is the cause of a refusal that comes from etcd's quota.
	ErrFull = errors.New("etcd has raised its NOSPACE alarm")
)

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func unsent(err error) bool {
	_, is := errors.AsType[unsentError](err)
	return is
}

// mentions looks at the text of a failure to connect, which is all that gRPC keeps of it.
func mentions(err error, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(err.Error(), text) })
}

func unreachable(err error) bool { return unsent(err) && !mentions(err, "tls:", "x509:") }

// withoutEffect reports whether a failed request is known to have changed nothing.
func withoutEffect(err error) bool { return unsent(err) || errors.Is(err, rpctypes.ErrNoLeader) }

// endpointsFault reports whether another endpoint might have done better.
func endpointsFault(err error) bool {
	refusal, answered := errors.AsType[rpctypes.EtcdError](err)
	return !answered || refusal.Code() == codes.Unavailable
}

func errFull() error {
	return problem.New(problem.Unavailable, "%s", status.Capacity{Full: true}.Warning()).Because(ErrFull)
}

// explain turns a failure into one that callers may see.
func explain(err error) error {
	retryable := func(detail string) error { return problem.New(problem.Unavailable, "%s", detail).Because(err) }
	wrongSetting := func(detail string) error {
		return problem.New(problem.Unavailable, "%s", detail).Because(fmt.Errorf("%w: %w", err, ErrCredentials))
	}
	switch {
	case err == nil:
		return nil
	case isAny(err, rpctypes.ErrAuthFailed, rpctypes.ErrUserEmpty):
		return wrongSetting("etcd refuses this node's user or password; check etcd.user and etcd.password")
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		return wrongSetting("this node's etcd user lacks a right; grant its role readwrite on etcd.prefix")
	case errors.Is(err, rpctypes.ErrNoSpace):
		return errFull()
	case errors.Is(err, rpctypes.ErrCorrupt):
		return retryable("etcd has bad data: it has raised its CORRUPT alarm; replace the damaged member")
	case errors.Is(err, rpctypes.ErrNoLeader):
		return retryable("etcd has no leader; bring a majority of its members back in touch")
	case mentions(err, "x509:"):
		return wrongSetting("this node does not trust etcd's certificate; check its dates and names, and etcd.tls_ca")
	case mentions(err, "remote error: tls:"):
		return wrongSetting("etcd refuses this node's certificate, or wants one; check etcd.tls_cert and etcd.tls_key")
	case mentions(err, "does not look like a TLS handshake", "handshake failed: EOF", "handshake failed: read"):
		return retryable("etcd does not answer: the address hangs up on TLS; if it does not speak TLS, use http:// in etcd.endpoints")
	case mentions(err, "error reading server preface"):
		return retryable("etcd does not answer: the address hangs up on new connections; if it wants TLS or a certificate, use https:// in etcd.endpoints and set etcd.tls_…")
	case isAny(err, rpctypes.ErrTooManyRequests, rpctypes.ErrTimeout, rpctypes.ErrTimeoutWaitAppliedIndex, context.DeadlineExceeded):
		return retryable("etcd is slow or frozen: it has the request, and does not answer in time; look at its disk and load, or try another node")
	case isAny(err, rpctypes.ErrLeaderChanged, rpctypes.ErrTimeoutDueToLeaderFail):
		return retryable("etcd is changing its leader; try again")
	case !endpointsFault(err):
		return retryable("etcd refused a request; the node's log says why")
	}
	return retryable("etcd does not answer; restore it, or try another node")
}
