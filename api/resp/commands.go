package resp

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/issuer"
	"github.com/frond-id/frond/service/uuid"
)

// command is how to answer one name, and how many words may follow it.
type command struct {
	run         func(t *turn, args [][]byte)
	least, most int
	// open commands need no token.
	open bool
}

func commandNamed(name []byte) (command, bool) {
	const many = MostCommandBytes
	switch string(name) {
	case "incr":
		return command{nil, 1, 1, false}, true // always enqueued
	case "incrby":
		return command{(*turn).incrBy, 2, 2, false}, true
	case "frond.next":
		return command{(*turn).next, 1, 2, false}, true
	case "frond.snowflake":
		return command{(*turn).snowflake, 1, 2, false}, true
	case "frond.uuid":
		return command{(*turn).uuid, 0, 1, false}, true
	case "auth":
		return command{(*turn).auth, 1, 2, true}, true
	case "hello":
		return command{(*turn).hello, 0, many, true}, true
	case "quit":
		return command{(*turn).quit, 0, many, true}, true
	case "post", "host:":
		return command{(*turn).notHTTP, 0, many, true}, true
	case "ping":
		return command{(*turn).ping, 0, 1, false}, true
	case "echo":
		return command{(*turn).ping, 1, 1, false}, true
	case "select":
		return command{(*turn).selectDatabase, 1, 1, false}, true
	case "client":
		return command{(*turn).client, 1, many, false}, true
	case "info":
		return command{(*turn).info, 0, many, false}, true
	case "command":
		return command{(*turn).describeCommands, 0, many, false}, true
	case "config":
		return command{(*turn).config, 1, many, false}, true
	}
	return command{}, false
}

func (t *turn) execute(args [][]byte) {
	name, args := args[0], args[1:]
	var room [len("frond.snowflake") + 1]byte
	lower := room[:copy(room[:], name)]
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	switch name := string(lower); {
	case !t.admitted():
	case name == "incr" && len(args) == 1, name == "incrby" && len(args) == 2 && string(args[1]) == "1":
		t.enqueue(args[0], false)
		return
	case name == "frond.next" && len(args) == 1:
		t.enqueue(args[0], true)
		return
	}

	t.settle()
	switch c, known := commandNamed(lower); {
	case !known:
		t.fail(problem.NotFound, "ERR", fmt.Sprintf("unknown command '%.64s'; Frond has INCR, INCRBY, FROND.NEXT, FROND.SNOWFLAKE and FROND.UUID", name))
	case len(args) < c.least || len(args) > c.most:
		t.refuse(problem.New(problem.InvalidRequest, "wrong number of arguments for '%s' command", string(lower)))
	case !c.open && !t.admitted():
		t.fail(problem.Unauthorized, "NOAUTH", "Authentication required. Send a token as the password.")
	default:
		c.run(t, args)
	}
}

// refuse answers with err's code in capitals, and counts it.
func (t *turn) refuse(err error) {
	refusal := t.server.Issuer.Refuse(t.caller, err)
	t.error(strings.ToUpper(string(refusal.Code)), refusal.Detail)
}

// fail refuses with a word of Redis's own, which clients look for.
func (t *turn) fail(code problem.Code, word, detail string) {
	t.error(word, t.server.Issuer.Refuse(t.caller, problem.New(code, "%s", detail)).Detail)
}

func (t *turn) incrBy(args [][]byte) {
	count, err := parseCount(args[1])
	if err != nil {
		t.refuse(err)
	} else if taken, err := t.server.Issuer.Consecutive(context.Background(), t.caller, t.keyOf(args[0]), count); err != nil {
		t.refuse(err)
	} else {
		t.number(':', taken.End-1)
	}
}

func (t *turn) next(args [][]byte) {
	t.issue(issuer.Order{Kind: issuer.Segment, Key: t.keyOf(args[0])}, args[1:])
}

func (t *turn) snowflake(args [][]byte) {
	t.issue(issuer.Order{Kind: issuer.Snowflake, Key: t.keyOf(args[0])}, args[1:])
}

func (t *turn) uuid(args [][]byte) { t.issue(issuer.Order{Kind: issuer.UUID, Version: uuid.V7}, args) }

// issue answers with one string or, given a count, an array of them.
func (t *turn) issue(order issuer.Order, countArg [][]byte) {
	ctx, ids := context.Background(), t.server.Issuer
	if len(countArg) == 0 {
		if id, err := ids.AppendOne(ctx, t.caller, order, t.text[:0]); err != nil {
			t.refuse(err)
		} else {
			t.text = id
			t.bulk(id)
		}
		return
	}
	count, err := parseCount(countArg[0])
	if err != nil {
		t.refuse(err)
	} else if batch, err := ids.Batch(ctx, t.caller, order, count); err != nil {
		t.refuse(err)
	} else {
		t.number('*', count)
		t.ids(batch, int(count))
	}
}

func parseCount(text []byte) (int64, error) {
	count, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, problem.New(problem.InvalidRequest, "count must be a whole number from 1 to %d, not %.40q", issuer.MostCount, text)
	}
	return count, nil
}
