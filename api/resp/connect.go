package resp

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
)

// redisVersion is the Redis whose handshake Frond follows. Clients choose what to
// send by it.
const redisVersion = "7.2.0"

func is(word []byte, name string) bool { return bytes.EqualFold(word, []byte(name)) }

// auth takes any user name: the token says who the caller is.
func (t *turn) auth(args [][]byte) {
	if t.logIn(args[len(args)-1]) {
		t.ok()
	}
}

// logIn takes any password where IDs need no token, as HTTP does, so that a
// program can keep the one that it had for Redis.
func (t *turn) logIn(password []byte) bool {
	digest, keys := access.DigestOf(string(bytes.TrimSpace(password))), t.server.Keyring
	if keys.Find(digest) == nil && !keys.Anonymous().Can(access.Get) {
		t.fail(problem.Unauthorized, "WRONGPASS", "invalid username-password pair: the password must be a token that this node knows")
		return false
	}
	t.token = &digest
	return t.identify()
}

func (t *turn) hello(args [][]byte) {
	protocol := t.protocol
	if len(args) > 0 {
		if !is(args[0], "2") && !is(args[0], "3") {
			t.fail(problem.InvalidRequest, "NOPROTO", "unsupported protocol version")
			return
		}
		protocol, args = int64(args[0][0]-'0'), args[1:]
	}
	for len(args) > 0 {
		switch {
		case is(args[0], "auth") && len(args) >= 3:
			if !t.logIn(args[2]) {
				return
			}
			args = args[3:]
		case is(args[0], "setname") && len(args) >= 2:
			args = args[2:]
		default:
			t.refuse(problem.New(problem.InvalidRequest, "HELLO takes a version, AUTH user token, and SETNAME name, not %.40q", args[0]))
			return
		}
	}
	if !t.admitted() {
		t.fail(problem.Unauthorized, "NOAUTH", "HELLO must be called with the client already authenticated, or with AUTH default and a token")
		return
	}
	t.protocol = protocol
	t.mapOf(7)
	t.strings("server", "redis", "version", redisVersion, "proto")
	t.number(':', protocol)
	t.strings("id")
	t.number(':', t.id)
	t.strings("mode", "standalone", "role", "master", "modules")
	t.number('*', 0)
}

// admitted reports whether the connection is past the need for AUTH.
func (t *turn) admitted() bool { return t.token != nil || t.caller.Can(access.Get) }

func (t *turn) mapOf(pairs int64) {
	if t.protocol == 3 {
		t.number('%', pairs)
	} else {
		t.number('*', 2*pairs)
	}
}

func (t *turn) quit([][]byte) {
	t.ok()
	t.ending = true
}

// notHTTP ends the connection before a request's body, which a web page can
// have a browser send, is taken for commands.
func (t *turn) notHTTP([][]byte) {
	t.refuse(problem.New(problem.InvalidRequest, "this port speaks the Redis protocol; HTTP is on the one that listen names"))
	t.ending = true
}

func (t *turn) ping(args [][]byte) {
	if len(args) == 0 {
		t.line("+PONG")
	} else {
		t.bulk(args[0])
	}
}

func (t *turn) selectDatabase(args [][]byte) {
	if is(args[0], "0") {
		t.ok()
	} else {
		t.refuse(problem.New(problem.InvalidRequest, "Frond has database 0 only; tell tags apart by their names"))
	}
}

func (t *turn) client(args [][]byte) {
	switch strings.ToLower(string(args[0])) {
	case "setinfo", "setname", "no-evict", "no-touch":
		t.ok()
	case "id":
		t.number(':', t.id)
	default:
		t.unknownSubcommand(args[0])
	}
}

func (t *turn) info([][]byte) {
	t.strings("# Server\r\nredis_version:" + redisVersion + "\r\nredis_mode:standalone\r\nfrond_version:" + t.server.Version +
		"\r\n\r\n# Persistence\r\nloading:0\r\n\r\n# Replication\r\nrole:master\r\nconnected_slaves:0\r\n\r\n# Cluster\r\ncluster_enabled:0\r\n")
}

// describeCommands describes none. Clients ask in order to route keys and to
// give hints, and do without.
func (t *turn) describeCommands(args [][]byte) {
	switch {
	case len(args) > 0 && is(args[0], "count"):
		t.number(':', 0)
	case len(args) > 0 && is(args[0], "docs"):
		t.mapOf(0)
	default:
		t.number('*', 0)
	}
}

// config has none of Redis's settings.
func (t *turn) config(args [][]byte) {
	if is(args[0], "get") {
		t.mapOf(0)
	} else {
		t.unknownSubcommand(args[0])
	}
}

func (t *turn) unknownSubcommand(name []byte) {
	t.fail(problem.NotFound, "ERR", fmt.Sprintf("unknown subcommand '%.64s'", name))
}
