package gate

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// HeadBytes is the most that Await reads. Being prime, it seldom ends where
	// a request of a pipeline does.
	HeadBytes  = 1021
	lingerTime = 500 * time.Millisecond
)

// Conn is a caller's connection, after TLS. It keeps its own deadlines. One
// goroutine reads and writes it.
type Conn struct {
	net.Conn
	tcp    *net.TCPConn
	gate   *Gate
	frugal bool

	// asked is set from a request's first byte to its answer's.
	asked atomic.Bool
	// The rounds in which the deadlines last moved.
	readRound, writeRound int64
	hurried, linger       bool

	head  *[HeadBytes]byte
	ahead []byte // the part of head that Read has yet to return
}

// Frugal reports whether the connection must hold no buffers between requests.
func (c *Conn) Frugal() bool { return c.frugal }

// Linger makes the connection's end wait for what the caller is still sending.
// Closing over unread bytes sends a reset, which would destroy the last answer.
func (c *Conn) Linger() { c.linger = true }

// Await waits for the next request, and needs no buffer of its caller's.
func (c *Conn) Await() error {
	if len(c.ahead) > 0 {
		return nil
	}
	if c.head == nil {
		c.head = new([HeadBytes]byte)
	}
	c.between()
	n, err := c.read(c.head[:])
	if c.ahead = c.head[:n]; n > 0 {
		return nil
	}
	return err
}

// Read takes a read of one byte as an Await, since that is how fasthttp waits
// without a buffer.
func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 1 {
		if err := c.Await(); err != nil {
			return 0, err
		}
	}
	if len(c.ahead) > 0 {
		n := copy(p, c.ahead)
		c.ahead = c.ahead[n:]
		return n, nil
	}
	if c.frugal {
		defer c.gate.stalled.Add(-1)
		if c.gate.stalled.Add(1) > mostStalled && !c.hurried {
			c.hurried, c.readRound = true, -1
			_ = c.SetReadDeadline(time.Now().Add(stallTime)) // fails only once closed
		}
	}
	return c.read(p)
}

func (c *Conn) read(p []byte) (int, error) {
	asked := c.asked.Load()
	// A request that trickles in earns no more time.
	if round := c.gate.round.Load(); round != c.readRound && !asked && !c.hurried {
		c.readRound = round
		_ = c.SetReadDeadline(time.Now().Add(c.gate.IdleTimeout + renewInterval)) // fails only once closed
	}
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.asked.Store(true)
	} else if err != nil && !asked {
		err = io.EOF // nothing was asked, so nothing is to be answered
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) {
	c.between()
	limit, round := writeTime, c.gate.round.Load()
	if c.frugal {
		defer c.gate.stalled.Add(-1)
		if c.gate.stalled.Add(1) > mostStalled {
			limit, round = stallTime, -1
		}
	}
	if round != c.writeRound || round < 0 {
		c.writeRound = round
		_ = c.SetWriteDeadline(time.Now().Add(limit)) // fails only once closed
	}
	return c.Conn.Write(p)
}

// between notes that no request is waiting for its answer.
func (c *Conn) between() {
	c.hurried = false
	c.asked.Store(false)
}

// Close does nothing: the listener ends the connection once it has been served.
func (c *Conn) Close() error { return nil }

// interrupt ends a wait for the next request.
func (c *Conn) interrupt() {
	if !c.asked.Load() {
		_ = c.tcp.SetReadDeadline(time.Now()) // fails only once closed
	}
}

func (c *Conn) end() {
	c.asked.Store(true) // out of interrupt's reach
	if c.linger && c.tcp.CloseWrite() == nil && c.tcp.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.Copy(io.Discard, c.tcp) // ends with the caller or the deadline
	}
	_ = c.Conn.Close() // every answer has been written, or given up
}
