// Package resp serves IDs over the Redis protocol, RESP2 and RESP3.
package resp

import (
	"context"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/frond-id/frond/api/gate"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/issuer"
)

// Options are the parts behind the commands.
type Options struct {
	Issuer  *issuer.Issuer
	Keyring *access.Keyring
	Version string
	Log     *zap.Logger
}

// Server is the Redis front.
type Server struct {
	Options
	listener *gate.Listener
	turns    sync.Pool
	sessions atomic.Int64
}

// NewServer returns a server for listener.
func NewServer(listener *gate.Listener, options Options) *Server {
	s := &Server{Options: options, listener: listener}
	s.turns.New = func() any { return &turn{server: s, pipeline: pipeline{shareOf: map[string]int{}}} }
	return s
}

// Serve returns once Shutdown has begun.
func (s *Server) Serve() { s.listener.Serve(s.serve) }

// Shutdown stops accepting, answers the commands that have been read, and closes
// each connection. The protocol cannot announce that; clients connect again.
func (s *Server) Shutdown(ctx context.Context) error { return s.listener.Shutdown(ctx, 0) }

// session is what a connection keeps while it is idle.
type session struct {
	conn *gate.Conn
	id   int64
	// token is set by AUTH. It is looked up for each read, so that a token which
	// is withdrawn or narrowed is so on open connections too.
	token    *access.Digest
	protocol int64
	// key is the latest command's, so that another like it allocates nothing.
	key    string
	ending bool
}

// turn is the buffers that a connection borrows while it has commands to answer.
type turn struct {
	server *Server
	*session
	caller *access.Caller
	replies
	pipeline
	in   [MostCommandBytes]byte
	args [][]byte
}

func (s *Server) serve(conn *gate.Conn) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error("a Redis command panicked", zap.Any("panic", cause), zap.Stack("stack"))
			s.Issuer.Metrics.CountError(problem.Internal, "")
		}
	}()
	session := &session{conn: conn, id: s.sessions.Add(1), protocol: 2}
	for !session.ending && conn.Await() == nil {
		t := s.turns.Get().(*turn)
		t.session, t.to, t.failed = session, conn, false
		t.run()
		t.session, t.to = nil, nil
		s.turns.Put(t)
	}
}

// run reads and answers until no command is left half read.
func (t *turn) run() {
	for held, first := 0, true; !t.ending && (first || held > 0); first = false {
		n, err := t.conn.Read(t.in[held:])
		if t.identify() {
			held = copy(t.in[:], t.executeAll(t.in[:held+n]))
		}
		// The rest of a long pipeline is already here, and joins its head.
		if first && n == gate.HeadBytes && held > 0 && !t.ending {
			continue
		}
		t.settle()
		t.flush()
		t.ending = t.ending || err != nil || t.failed || t.server.listener.Stopping()
	}
	if t.ending {
		t.conn.Linger()
	}
}

// identify finds the caller. A connection whose token is gone ends without an
// answer, so that its client connects again with the one that it has by now.
func (t *turn) identify() bool {
	caller := t.server.Keyring.Anonymous()
	if t.token != nil && !caller.Can(access.Get) {
		if caller = t.server.Keyring.Find(*t.token); caller == nil {
			t.ending = true
			return false
		}
	}
	t.caller = caller
	return true
}

// executeAll returns the start of a command that is not yet whole.
func (t *turn) executeAll(in []byte) (rest []byte) {
	for len(in) > 0 && !t.ending && !t.failed {
		args, size, err := parse(in, t.args[:0])
		switch t.args = args; {
		case err != nil:
			t.settle()
			t.refuse(err)
			t.ending = true
		case size == 0:
			return in
		case len(args) > 0:
			t.execute(args)
		}
		in = in[size:]
	}
	return nil
}
