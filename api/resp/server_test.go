package resp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/frond-id/frond/api/gate"
	"github.com/frond-id/frond/metrics"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/idtext"
	"github.com/frond-id/frond/service/issuer"
	"github.com/frond-id/frond/service/uuid"
)

// counters is the tags a and b, the tag short of five IDs, and the tag held,
// whose requests wait for hold twice.
type counters struct {
	issuer.Tags
	hold chan struct{}

	mu       sync.Mutex
	last     map[string]int64
	requests int
}

func (c *counters) Consecutive(_ context.Context, name string, count int64) (buffer.Range, error) {
	if name == "held" {
		<-c.hold
		<-c.hold
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	last, known := c.last[name]
	switch c.requests++; {
	case !known:
		return buffer.Range{}, problem.UnknownTagNamed(name)
	case name == "short" && last+count > 5:
		return buffer.Range{}, problem.New(problem.Exhausted, "none left")
	}
	c.last[name] += count
	return buffer.Range{Start: last + 1, End: last + 1 + count}, nil
}

func (c *counters) Numbers(ctx context.Context, name string, count int64, dst []buffer.Range) ([]buffer.Range, error) {
	r, err := c.Consecutive(ctx, name, count)
	return append(dst, r), err
}

func (c *counters) Take(ctx context.Context, name string, count int64) (idtext.Batch, error) {
	ranges, err := c.Numbers(ctx, name, count, nil)
	return &idtext.Decimal{Ranges: ranges}, err
}

func (c *counters) requestCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests
}

func (c *counters) lastOf(name string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last[name]
}

type front struct {
	*Server
	tags *counters
	addr string
}

func start(t testing.TB, tokens access.Tokens) front {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	tags := &counters{last: map[string]int64{"a": 0, "b": 100, "short": 0, "held": 0}, hold: make(chan struct{})}
	server := NewServer(gate.New(t.Context(), gate.Options{IdleTimeout: time.Minute, Most: 100}).Listen(tcp, nil), Options{
		Issuer:  &issuer.Issuer{Tags: tags, UUIDs: uuid.NewGenerator(time.Now), Metrics: metrics.New()},
		Keyring: access.NewKeyring(tokens), Log: zap.NewNop(),
	})
	go server.Serve()
	t.Cleanup(func() { _ = server.Shutdown(context.Background()) }) // some tests have done so
	return front{server, tags, tcp.Addr().String()}
}

func (f front) send(t testing.TB, raw string) net.Conn {
	conn, err := net.Dial("tcp", f.addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err = io.WriteString(conn, raw)
	require.NoError(t, err)
	return conn
}

// rest returns the lines up to the end of a connection, and of an error its first word.
func rest(t testing.TB, conn io.Reader) string {
	all, err := io.ReadAll(conn)
	require.NoError(t, err)
	var lines []string
	for line := range strings.Lines(string(all)) {
		if line = strings.TrimSuffix(line, "\r\n"); strings.HasPrefix(line, "-") {
			line, _, _ = strings.Cut(line, " ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " ")
}

func TestPipelineIsAnsweredInOrder(t *testing.T) {
	for commands, want := range map[string]string{
		"INCR a|incr b|PING|InCr a|INCRBY a 10|INCRBY a 1|INCR none|INCR b":  ":1 :101 +PONG :2 :12 :13 -UNKNOWN_TAG :102",
		"INCR a|FROND.NEXT a|INCR a|FROND.NEXT a 2|FROND.NEXT a 1":           ":1 $1 2 :3 *2 $1 4 $1 5 *1 $1 6",
		"INCRBY a 0|INCRBY a -1|INCRBY a 100001|INCRBY a x|INCR|INCR a b":    strings.TrimSpace(strings.Repeat("-INVALID_REQUEST ", 6)),
		"INCR a|SET a 0|GET a|DEL a|FROND.SNOWFLAKE a|INCRBY a 100000":       ":1 -ERR -ERR -ERR -NOT_CONFIGURED :100001",
		"SELECT 0|SELECT 1|ECHO hi|HELLO 4|AUTH anything|CLIENT SETINFO a b": "+OK -INVALID_REQUEST $2 hi -NOPROTO +OK +OK",
		`"x\r\n:7"|INCR "x\r\n:7"`:                                           "-ERR -UNKNOWN_TAG",
		strings.Repeat("INCR short|", 7) + "FROND.NEXT short|FROND.NEXT a":   ":1 :2 :3 :4 :5 -EXHAUSTED -EXHAUSTED -EXHAUSTED $1 1",
	} {
		conn := start(t, access.Tokens{}).send(t, strings.ReplaceAll(commands, "|", "\r\n")+"\r\nQUIT\r\nINCR a\r\n")
		assert.Equal(t, want+" +OK", rest(t, conn), commands)
	}
}

func TestPipelinedCommandsForATagMakeOneRequest(t *testing.T) {
	f := start(t, access.Tokens{})
	replies := rest(t, f.send(t, strings.Repeat(encode("INCR", "a")+encode("INCRBY", "b", "1"), 100)+"QUIT\n"))
	assert.True(t, strings.HasSuffix(replies, ":99 :199 :100 :200 +OK"), replies)
	assert.Equal(t, 2, f.tags.requestCount())
}

func TestCommandThatArrivesInPiecesHoldsUpNoEarlierAnswer(t *testing.T) {
	conn := start(t, access.Tokens{}).send(t, encode("INCR", "a")+"*2\r\n$4\r\nIN")
	reader := bufio.NewReader(conn)
	first, err := reader.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, ":1\r\n", first)
	for _, b := range []byte("CR\r\n$1\r\na\r\nQUIT\n") {
		_, err := conn.Write([]byte{b})
		require.NoError(t, err)
	}
	assert.Equal(t, ":2 +OK", rest(t, reader))
}

func TestBadCommandGetsAnErrorAndAClosedConnection(t *testing.T) {
	for bad, want := range map[string]string{
		"*1\r\n$-5\r\n":                            "-INVALID_REQUEST",
		"POST / HTTP/1.1\r\nHost: a\r\n\r\n":       "-INVALID_REQUEST",
		encode("ECHO", strings.Repeat("x", 1<<20)): "-TOO_LARGE",
		strings.Repeat("x", 1<<20):                 "-TOO_LARGE",
	} {
		assert.Equal(t, ":1 "+want, rest(t, start(t, access.Tokens{}).send(t, "INCR a\n"+bad+"INCR a\n")))
	}
}

func TestLargestBatchArrivesWhole(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: start(t, access.Tokens{}).addr})
	defer client.Close()
	ids, err := client.Do(t.Context(), "FROND.NEXT", "a", issuer.MostCount).StringSlice()
	require.NoError(t, err)
	require.Len(t, ids, issuer.MostCount)
	for i, id := range ids {
		if id != fmt.Sprint(i+1) {
			t.Fatalf("ID %d is %s", i+1, id)
		}
	}
}

func teams(shopSecret string) access.Tokens {
	return access.Tokens{Read: "reader", Named: []access.Token{{Name: "shop", Secrets: []string{shopSecret}, Can: access.Get, Tags: []string{"a", "none"}}}}
}

func TestTokenOpensItsOwnTagsOnly(t *testing.T) {
	f := start(t, teams("s"))
	assert.Equal(t, "-NOAUTH -NOAUTH -NOAUTH -ERR -WRONGPASS -WRONGPASS -NOAUTH +OK -FORBIDDEN +OK :1 -UNKNOWN_TAG -UNKNOWN_TAG -UNKNOWN_TAG -WRONGPASS :2 +OK", rest(t, f.send(t,
		"INCR a\nPING\nHELLO 3\nSET a 1\nAUTH x\nHELLO 3 AUTH default x\nFROND.UUID\nAUTH reader\nINCR a\nAUTH shop s\nINCR a\nINCR b\nINCRBY b 2\nFROND.NEXT b\nAUTH x\nINCR a\nQUIT\n")))
	assert.EqualValues(t, 100, f.tags.lastOf("b"))
}

func TestWithdrawnTokenEndsItsConnectionAndFailsNoCall(t *testing.T) {
	f, secret := start(t, teams("old")), "old"
	client := redis.NewClient(&redis.Options{Addr: f.addr, CredentialsProvider: func() (string, string) { return "", secret }})
	defer client.Close()
	require.NoError(t, client.Incr(t.Context(), "a").Err())
	stale := f.send(t, "AUTH old\n")
	_, err := io.ReadFull(stale, make([]byte, len("+OK\r\n")))
	require.NoError(t, err)

	secret = "new"
	f.Keyring.Replace(teams(secret))
	assert.EqualValues(t, 2, client.Incr(t.Context(), "a").Val())
	_, err = io.WriteString(stale, "INCR a\n")
	require.NoError(t, err)
	assert.Empty(t, rest(t, stale))
}

func TestShutdownAnswersWhatWasReadAndEndsIdleConnections(t *testing.T) {
	f := start(t, access.Tokens{})
	idle, busy := f.send(t, "PING\r\n"), f.send(t, "INCR held\nINCR a\n")
	_, err := io.ReadFull(idle, make([]byte, len("+PONG\r\n")))
	require.NoError(t, err)
	_, err = io.WriteString(idle, "\r\n") // which gets no answer
	require.NoError(t, err)
	f.tags.hold <- struct{}{}
	time.Sleep(100 * time.Millisecond)
	stopped := make(chan error, 1)
	go func() { stopped <- f.Shutdown(context.Background()) }()
	assert.Empty(t, rest(t, idle))
	assert.Empty(t, stopped)
	f.tags.hold <- struct{}{}
	assert.Equal(t, ":1 :1", rest(t, busy))
	require.NoError(t, <-stopped)
}

func FuzzNoCommandPanicsOrPassesWithoutAToken(f *testing.F) {
	for _, in := range []string{"HELLO 3 AUTH a\nHELLO 2 SETNAME\nINCR a\n", "AUTH s\nCLIENT ID\nCOMMAND DOCS\nCONFIG GET a\nINFO\nINCRBY a 2\nINCR b\nFROND.UUID 2\n"} {
		f.Add(in)
	}
	front := start(f, teams("s"))
	f.Fuzz(func(t *testing.T, in string) {
		turn := front.turns.New().(*turn)
		turn.session, turn.to = &session{protocol: 2}, io.Discard
		before := front.tags.requestCount()
		turn.identify()
		turn.executeAll([]byte(in))
		turn.settle()
		require.True(t, turn.token != nil || front.tags.requestCount() == before)
		require.EqualValues(t, 100, front.tags.lastOf("b"))
	})
}
