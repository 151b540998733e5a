package testbed

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// HAProxy is a proxy with one listener, in front of some servers.
type HAProxy struct {
	*Process
	adminAddr string
}

// StartHAProxy starts a proxy for the servers at addrs. directives are lines of
// its listen section, such as "mode tcp" or "default-server check".
func (b *Bed) StartHAProxy(addrs []string, directives ...string) *HAProxy {
	b.owner.Helper()
	tree := "/"
	if !exists("/usr/sbin/haproxy") {
		tree = b.installDebian("haproxy")
	}
	h := &HAProxy{Process: b.newProcess("haproxy"), adminAddr: b.FreeAddr()}
	lines := append([]string{
		"global",
		"maxconn 400",
		"stats socket ipv4@" + h.adminAddr + " level admin",
		"listen pool",
		"bind " + h.Addr,
		"timeout connect 2s",
		"timeout client 1m",
		"timeout server 1m",
	}, directives...)
	for _, addr := range addrs {
		lines = append(lines, "server "+addr+" "+addr)
	}
	config := filepath.Join(h.dir, "haproxy.cfg")
	b.must(os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o600), "write HAProxy's settings")
	h.command = func() *exec.Cmd { return debianCommand(tree, "usr/sbin/haproxy", "-db", "-f", config) }
	h.answers = func() error {
		_, err := h.ask("show info")
		return err
	}
	h.Start()
	return h
}

// Enable lets the server at addr take connections.
func (h *HAProxy) Enable(addr string) {
	h.bed.owner.Helper()
	h.order("enable server pool/" + addr)
}

// Disable takes the server at addr out and closes its connections.
func (h *HAProxy) Disable(addr string) {
	h.bed.owner.Helper()
	h.order("disable server pool/" + addr)
	h.order("shutdown sessions server pool/" + addr)
}

// WaitStatus waits until health checks have found the server at addr "UP" or "DOWN".
func (h *HAProxy) WaitStatus(addr, status string) {
	h.bed.owner.Helper()
	h.await("find "+addr+" "+status, func() error {
		const statusColumn = 17
		stats, err := h.ask("show stat")
		if err != nil {
			return err
		}
		for line := range strings.Lines(stats) {
			if strings.HasPrefix(line, "pool,"+addr+",") && strings.Split(line, ",")[statusColumn] == status {
				return nil
			}
		}
		return fmt.Errorf("it reports:\n%s", stats)
	})
}

// order sends a command that HAProxy answers only to complain.
func (h *HAProxy) order(command string) {
	h.bed.owner.Helper()
	answer, err := h.ask(command)
	if answer != "" {
		err = fmt.Errorf("HAProxy says %q", answer)
	}
	h.bed.must(err, command)
}

func (h *HAProxy) ask(command string) (string, error) {
	conn, err := net.Dial("tcp", h.adminAddr)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintln(conn, command); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return strings.TrimSpace(string(answer)), err
}
