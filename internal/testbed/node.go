package testbed

import (
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// AdminToken is the admin token of every node, unless its Env sets another.
const AdminToken = "testbed-admin"

// Env holds environment variables by name.
type Env map[string]string

// With returns a copy of e with others laid over it.
func (e Env) With(others ...Env) Env {
	merged := Env{}
	maps.Copy(merged, e)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}

// Node is a Frond process. Changes to Env and Wrapper apply from its next start.
type Node struct {
	*Process
	*Client
	// Env is laid over the caller's environment, less its FROND_ variables.
	Env Env
	// Wrapper is a command that executes the node, such as taskset -c 0.
	Wrapper []string

	binary string
}

// NewNode prepares a node of the binary from BuildFrond, with a name, address
// and data directory of its own and envs laid over those. It does not start it.
// A race report or panic in the node's log fails the bed's owner.
func (b *Bed) NewNode(binary string, envs ...Env) *Node {
	b.owner.Helper()
	var n *Node
	// Registered first, so that it runs after the process has been killed, yet
	// before its directory is removed with the bed's.
	b.owner.Cleanup(func() {
		if n != nil {
			n.reportCrashes(n.Log())
		}
	})
	n = &Node{Process: b.newProcess("node"), binary: binary}
	n.Env = Env{
		"FROND_LISTEN":      n.Addr,
		"FROND_DATA_DIR":    n.dataDir(),
		"FROND_NODE_NAME":   uniqueName("node"),
		"FROND_ADMIN_TOKEN": AdminToken,
		"GORACE":            "atexit_sleep_ms=0",
	}.With(envs...)
	n.Addr = n.Env["FROND_LISTEN"]
	n.Client = b.NewClient(n.Addr)
	n.command = func() *exec.Cmd { return n.commandFor("serve") }
	n.answers = func() error { return n.Call(http.MethodGet, "/livez", "").Err() }
	return n
}

// StartNode starts a new node and waits until it is live, which may be before
// it is ready.
func (b *Bed) StartNode(binary string, envs ...Env) *Node {
	b.owner.Helper()
	n := b.NewNode(binary, envs...)
	n.Start()
	return n
}

// UseTLS makes the node serve TLS from its next start, and its client trust it.
func (n *Node) UseTLS(c Certificates) {
	n.Env["FROND_TLS_CERT"], n.Env["FROND_TLS_KEY"], n.URL = c.Cert, c.Key, "https://"+n.Addr
	n.HTTP.Transport.(*http.Transport).TLSClientConfig = c.ClientConfig()
}

// WaitReady waits until /readyz answers 200.
func (n *Node) WaitReady() {
	n.bed.owner.Helper()
	n.await("be ready", func() error { return n.Call(http.MethodGet, "/readyz", "").Err() })
}

// DataDir is the node's data directory.
func (n *Node) DataDir() string { return n.Env["FROND_DATA_DIR"] }

// Run runs a frond command with the node's settings, and returns its exit status
// and all that it printed.
func (n *Node) Run(args ...string) (int, string) {
	n.bed.owner.Helper()
	cmd := n.commandFor(args...)
	cmd.Dir = n.dir
	status, output, err := runToEnd(cmd)
	n.bed.must(err, cmd.String())
	n.reportCrashes(output)
	return status, output
}

func (n *Node) commandFor(args ...string) *exec.Cmd {
	line := slices.Concat(n.Wrapper, []string{n.binary}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "FROND_") })
	for name, value := range n.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (n *Node) reportCrashes(output string) {
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "fatal error: "} {
		if at := strings.Index(output, sign); at >= 0 {
			n.bed.owner.Errorf("node at %s:\n%.6000s", n.Addr, output[at:])
			return
		}
	}
}
