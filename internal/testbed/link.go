package testbed

import (
	"net"
	"strings"
	"sync"
	"time"
)

// Link is a TCP path to a server that can be slowed, cut, or broken at the
// moment a database's client commits.
type Link struct {
	// Addr is what clients connect to in place of the server's address.
	Addr string

	target string

	mu sync.Mutex

	delay time.Duration
	cut   bool
	trap  *commitTrap
	// losing deals CommitLost to every commit that a trap could catch.
	losing    bool
	snapshots bool
	crossings map[*crossing]struct{}
}

// CommitFate is what becomes of a trapped COMMIT.
type CommitFate int

const (
	// CommitLost closes the connection before the server sees COMMIT.
	CommitLost CommitFate = iota
	// ReplyLost lets the server commit and closes the connection in place of its reply.
	ReplyLost
	// CommitHeld keeps COMMIT from the server and leaves the connection open, so
	// that the transaction keeps its locks.
	CommitHeld
)

type commitTrap struct {
	fate   CommitFate
	sprung chan struct{}
}

// crossing is one client's connection. Its flags are guarded by the link's mutex.
type crossing struct {
	client, server net.Conn
	// silent crossings carry nothing, not even the news that one end has closed.
	silent bool
	// updated says that the open transaction has sent an UPDATE.
	updated bool
	// doomed is the trap that waits for the server's next reply.
	doomed *commitTrap
}

// NewLink opens a link to the server at target.
func (b *Bed) NewLink(target string) *Link {
	b.owner.Helper()
	l := &Link{Addr: b.FreeAddr(), target: target, crossings: map[*crossing]struct{}{}}
	listener, err := net.Listen("tcp", l.Addr)
	b.must(err, "open a link")
	b.owner.Cleanup(func() {
		_ = listener.Close()
		l.Cut()
		l.Heal()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client)
		}
	}()
	return l
}

// Cut makes every byte vanish, as in a network partition: nobody is told.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = true
	for c := range l.crossings {
		c.silent = true
	}
}

// Heal ends a cut. Connections that lived through it have lost bytes, and are closed.
func (l *Link) Heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
	for c := range l.crossings {
		if c.silent {
			l.close(c)
		}
	}
}

// Delay adds d to each round trip.
func (l *Link) Delay(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delay = d
}

// TrapCommit deals fate to the next COMMIT of a transaction that has sent an
// UPDATE, unprepared and in the clear. The channel is closed once that has happened.
func (l *Link) TrapCommit(fate CommitFate) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trap = &commitTrap{fate: fate, sprung: make(chan struct{})}
	return l.trap.sprung
}

// LoseCommits begins or ends dealing CommitLost to every commit that TrapCommit could catch.
func (l *Link) LoseCommits(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.losing = on
}

// SnapshotAtBegin makes each transaction take its snapshot as it begins, as TiDB
// does, so that plain reads after a row lock can be stale.
func (l *Link) SnapshotAtBegin() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.snapshots = true
}

func (l *Link) carry(client net.Conn) {
	server, err := net.Dial("tcp", l.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l.mu.Lock()
	c := &crossing{client: client, server: server, silent: l.cut}
	l.crossings[c] = struct{}{}
	l.mu.Unlock()
	go l.pump(c, client, server, l.admitRequest)
	l.pump(c, server, client, l.admitReply)
}

// pump copies one direction. admit runs under the mutex, and says whether the
// bytes go on and after how long.
func (l *Link) pump(c *crossing, from, to net.Conn, admit func(*crossing, []byte) (bool, time.Duration)) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			break
		}
		l.mu.Lock()
		data := buffer[:n]
		pass, delay := admit(c, data)
		if l.snapshots && string(data[min(4, n):]) == "\x03START TRANSACTION" {
			const clause = " WITH CONSISTENT SNAPSHOT"
			data = append(data, clause...)
			data[0] += byte(len(clause))
		}
		l.mu.Unlock()
		if !pass {
			continue
		}
		time.Sleep(delay)
		if _, err := to.Write(data); err != nil {
			break
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !c.silent {
		l.close(c)
	}
}

func (l *Link) admitRequest(c *crossing, data []byte) (bool, time.Duration) {
	statement := statementIn(data)
	commitsUpdate := c.updated && statement == "COMMIT"
	if strings.HasPrefix(statement, "UPDATE") {
		c.updated = true
	} else if commitsUpdate || statement == "ROLLBACK" {
		c.updated = false
	}
	if l.losing && commitsUpdate {
		l.close(c)
		return false, 0
	}
	if c.silent || l.trap == nil || !commitsUpdate {
		return !c.silent, l.delay
	}
	trap := l.trap
	l.trap = nil
	switch trap.fate {
	case ReplyLost:
		c.doomed = trap
		return true, l.delay
	case CommitLost:
		l.close(c)
	case CommitHeld:
		c.silent = true
	}
	close(trap.sprung)
	return false, 0
}

// statementIn returns, in capitals, the statement that a client's write begins with.
// MySQL's and PostgreSQL's both follow five bytes of header, and the latter's stand
// between zeros.
func statementIn(data []byte) string {
	return strings.ToUpper(strings.Trim(string(data[min(5, len(data)):]), "\x00"))
}

func (l *Link) admitReply(c *crossing, _ []byte) (bool, time.Duration) {
	if c.doomed != nil {
		l.close(c)
		close(c.doomed.sprung)
		return false, 0
	}
	return !c.silent, 0
}

func (l *Link) close(c *crossing) {
	_ = c.client.Close()
	_ = c.server.Close()
	delete(l.crossings, c)
}
