package gate

import (
	"context"
	"io"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// open returns a function that dials a new port of g. The port answers a request
// of two bytes with the same two, and one of "**" without end.
func open(t *testing.T, g *Gate) (*Listener, func(request string) net.Conn) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := g.Listen(tcp, nil)
	go l.Serve(func(c *Conn) {
		for request := make([]byte, 2, 4); c.Await() == nil; {
			_, err := io.ReadFull(c, request[:1])
			if err == nil {
				_, err = c.Read(request[1:3])
			}
			for err == nil && string(request) == "**" {
				_, err = c.Write(make([]byte, 32<<10))
			}
			if err != nil {
				return
			}
			_, _ = c.Write(request)
		}
	})
	t.Cleanup(func() { _ = l.Shutdown(t.Context(), 0) }) // cuts whatever is left
	return l, func(request string) net.Conn {
		conn, err := net.Dial("tcp", tcp.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, request)
		require.NoError(t, err)
		return conn
	}
}

func answer(conn net.Conn, within time.Duration) error {
	_ = conn.SetReadDeadline(time.Now().Add(within))
	_, err := io.ReadFull(conn, make([]byte, 2))
	return err
}

const patience = 30 * time.Second

func TestCallerPastTheLimitWaitsForAPlaceOnAnyPort(t *testing.T) {
	var full atomic.Bool
	g := New(t.Context(), Options{IdleTimeout: time.Minute, Most: 2, Full: func() { full.Store(true) }})
	_, dial := open(t, g)
	_, dialOther := open(t, g)
	first := dial("hi")
	require.NoError(t, answer(first, patience))
	require.NoError(t, answer(dial("hi"), patience))
	assert.True(t, full.Load())

	third := dialOther("hi")
	require.ErrorIs(t, answer(third, 200*time.Millisecond), os.ErrDeadlineExceeded)
	require.NoError(t, first.Close())
	require.NoError(t, answer(third, patience))
}

func TestIdleConnectionEndsAndOneInUseDoesNot(t *testing.T) {
	t.Parallel()
	_, dial := open(t, New(t.Context(), Options{IdleTimeout: 2 * time.Second, Most: 10}))
	idle, half, used := dial(""), dial("h"), dial("")
	for range 20 {
		time.Sleep(200 * time.Millisecond)
		_, err := io.WriteString(used, "hi")
		require.NoError(t, err)
		require.NoError(t, answer(used, patience))
	}
	assert.ErrorIs(t, answer(idle, patience), io.EOF)
	assert.ErrorIs(t, answer(half, patience), io.EOF)
}

func TestOnlySoManyCallersMayStallWithBuffers(t *testing.T) {
	t.Parallel()
	g := New(t.Context(), Options{IdleTimeout: time.Minute, Most: 10})
	g.roomy.Store(mostRoomy)
	g.stalled.Store(mostStalled - 1)
	_, dial := open(t, g)
	idle := dial("hi")
	require.NoError(t, answer(idle, patience))
	require.Eventually(t, func() bool { return g.stalled.Load() == mostStalled-1 }, patience, time.Millisecond)
	tolerated := dial("h")
	require.Eventually(t, func() bool { return g.stalled.Load() == mostStalled }, patience, time.Millisecond)

	neverReads := dial("**")
	require.NoError(t, answer(neverReads, patience))
	assert.ErrorIs(t, answer(dial("h"), patience), io.EOF)
	require.Eventually(t, func() bool { return g.Open() == 2 }, patience, time.Millisecond)

	for conn, rest := range map[net.Conn]string{idle: "hi", tolerated: "i"} {
		_, err := io.WriteString(conn, rest)
		require.NoError(t, err)
		assert.NoError(t, answer(conn, patience))
	}
}

func TestShutdownCutsACallerWhoNeverReadsAtItsDeadline(t *testing.T) {
	g := New(t.Context(), Options{IdleTimeout: time.Minute, Most: 10})
	l, dial := open(t, g)
	require.NoError(t, answer(dial("**"), patience))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, l.Shutdown(ctx, 0), context.DeadlineExceeded)
	require.Eventually(t, func() bool { return g.Open() == 0 }, patience, time.Millisecond)
}

func TestConnectionsLeaveFilesForTheStores(t *testing.T) {
	for files, want := range map[int64]int64{1 << 20: mostPlain, 1024: 768, 128: 32} {
		assert.Equal(t, want, fit(mostPlain, files, 256))
	}
}
