package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// MostConnections bounds memory. Further callers wait to be accepted.
	MostConnections = 16384
	// connectionLife is how long a connection lasts after its latest request was
	// read, be it idle, trickling or not reading. It is longer than the minute
	// for which load balancers keep idle connections.
	connectionLife = 75 * time.Second
	// renewInterval is how often a busy connection's deadline moves. Moving it
	// for each request would cost several clock readings and timer updates.
	renewInterval = time.Second
	lingerTime    = 500 * time.Millisecond
	// sendBufferBytes bounds what a caller who never reads has the node format and
	// the kernel hold. Left alone, Linux takes 4 MB for each.
	sendBufferBytes = 128 << 10
)

type listener struct {
	net.Listener
	places chan struct{}
	// round counts renewIntervals.
	round  atomic.Int64
	closed chan struct{}
	close  func() error
}

func newListener(tcp net.Listener) *listener {
	l := &listener{Listener: tcp, places: make(chan struct{}, MostConnections), closed: make(chan struct{})}
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return tcp.Close()
	})
	go func() {
		for ticks := time.Tick(renewInterval); ; l.round.Add(1) {
			select {
			case <-ticks:
			case <-l.closed:
				return
			}
		}
	}()
	return l
}

func (l *listener) Close() error { return l.close() }

// Accept outlasts a lack of file descriptors, which would end fasthttp's loop.
func (l *listener) Accept() (net.Conn, error) {
	select {
	case l.places <- struct{}{}:
	case <-l.closed:
		return nil, io.EOF
	}
	for {
		accepted, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, io.EOF
		}
		if err == nil {
			_ = accepted.(*net.TCPConn).SetWriteBuffer(sendBufferBytes) // fails only once closed
			c := &conn{Conn: accepted, listener: l, round: -1}
			c.renew()
			return c, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
}

type conn struct {
	net.Conn
	listener *listener
	round    int64
	linger   atomic.Bool // the request was refused before all of it was read
	closed   atomic.Bool
}

func connOf(ctx *fasthttp.RequestCtx) *conn {
	if secure, ok := ctx.Conn().(*tls.Conn); ok {
		return secure.NetConn().(*conn)
	}
	return ctx.Conn().(*conn)
}

func (c *conn) renew() {
	if round := c.listener.round.Load(); round != c.round {
		c.round = round
		_ = c.SetDeadline(time.Now().Add(connectionLife)) // fails only once closed
	}
}

// Close first reads what a refused caller is still sending. Closing over unread
// bytes sends a reset, which would destroy the answer.
func (c *conn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	if tcp, ok := c.Conn.(*net.TCPConn); ok && c.linger.Load() && tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.Copy(io.Discard, tcp) // ends with the caller or the deadline
	}
	<-c.listener.places
	return c.Conn.Close()
}
