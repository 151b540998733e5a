package testbed

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// EtcdSpec describes an etcd cluster. The zero value is one open member.
type EtcdSpec struct {
	Members int
	// TLS makes the members serve clients over TLS only.
	TLS *Certificates
	// Password turns authentication on, for the user root.
	Password string
	// Flags are given to every member, after the usual ones.
	Flags []string
	// Divisible sends the members' traffic to each other through proxies, for Isolate.
	Divisible bool
}

// Etcd is a cluster of one or more members.
type Etcd struct {
	Members []*Process
	// Client reaches every member, as root if the cluster has a password.
	Client *clientv3.Client

	bed  *Bed
	spec EtcdSpec
	// identities has, for each member, the flags that place it in the cluster.
	identities [][]string
	peers      []peer
}

// StartEtcd starts a cluster and waits until it has a leader.
func (b *Bed) StartEtcd(spec EtcdSpec) *Etcd {
	b.owner.Helper()
	binary := b.EtcdServer()
	e := &Etcd{bed: b, spec: spec, peers: b.newPeers(spec)}
	var initial []string
	for i, peer := range e.peers {
		member, name := b.newProcess("etcd"), fmt.Sprint("member", i)
		initial = append(initial, name+"="+peer.url())
		e.identities = append(e.identities, []string{"--name=" + name, "--data-dir=" + member.dataDir(), "--initial-advertise-peer-urls=" + peer.url()})
		member.command = func() *exec.Cmd {
			cmd := exec.Command(binary, slices.Concat(e.identities[i], []string{
				"--listen-client-urls=" + e.url(member),
				"--advertise-client-urls=" + e.url(member),
				"--listen-peer-urls=http://" + peer.listen,
				"--auto-compaction-mode=revision",
				"--auto-compaction-retention=10000",
				"--log-level=warn",
			}, spec.Flags)...)
			if spec.TLS != nil {
				cmd.Args = append(cmd.Args, "--cert-file="+spec.TLS.Cert, "--key-file="+spec.TLS.Key)
			}
			return cmd
		}
		member.answers = func() error {
			_, err := e.leads(member)
			return err
		}
		e.Members = append(e.Members, member)
	}
	for i := range e.identities {
		e.identities[i] = append(e.identities[i], "--initial-cluster="+strings.Join(initial, ","))
	}
	e.connect("")
	e.Start()
	if spec.Password != "" {
		e.requirePassword()
	}
	return e
}

func (e *Etcd) url(member *Process) string {
	if e.spec.TLS != nil {
		return "https://" + member.Addr
	}
	return "http://" + member.Addr
}

// Endpoints are the members' client URLs.
func (e *Etcd) Endpoints() []string {
	var urls []string
	for _, member := range e.Members {
		urls = append(urls, e.url(member))
	}
	return urls
}

func (e *Etcd) connect(password string) {
	e.bed.owner.Helper()
	config := clientv3.Config{
		Endpoints: e.Endpoints(),
		Logger:    zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1, MaxDelay: 50 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		})},
	}
	if e.spec.TLS != nil {
		own, err := tls.LoadX509KeyPair(e.spec.TLS.Cert, e.spec.TLS.Key)
		e.bed.must(err, "read the certificate")
		config.TLS = e.spec.TLS.ClientConfig()
		config.TLS.Certificates = []tls.Certificate{own}
	}
	if password != "" {
		config.Username, config.Password = "root", password
	}
	client, err := clientv3.New(config)
	e.bed.must(err, "connect to etcd")
	e.bed.owner.Cleanup(func() { _ = client.Close() })
	e.Client = client
}

func (e *Etcd) requirePassword() {
	e.bed.owner.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := e.Client.UserAdd(ctx, "root", e.spec.Password)
	e.bed.must(err, "add etcd's root user")
	_, err = e.Client.UserGrantRole(ctx, "root", "root")
	e.bed.must(err, "grant etcd's root role")
	_, err = e.Client.AuthEnable(ctx)
	e.bed.must(err, "turn etcd's authentication on")
	e.connect(e.spec.Password)
}

// leads reports whether member is the leader. A member that knows of no leader
// gives an error.
func (e *Etcd) leads(member *Process) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	status, err := e.Client.Status(ctx, e.url(member))
	if err != nil {
		return false, err
	}
	if status.Leader == 0 {
		return false, fmt.Errorf("%s has no leader", member.Addr)
	}
	return status.Leader == status.Header.MemberId, nil
}

// Leader returns the member that leads the cluster.
func (e *Etcd) Leader() *Process {
	e.bed.owner.Helper()
	var leader *Process
	e.bed.must(retry(nil, func() error {
		for _, leader = range e.Members {
			if leads, _ := e.leads(leader); leads {
				return nil
			}
		}
		return errors.New("no member leads")
	}), "find etcd's leader")
	return leader
}

// Start starts the members that are not running and waits for a leader.
func (e *Etcd) Start() {
	e.bed.owner.Helper()
	for _, member := range e.Members {
		if !member.Running() {
			member.Launch()
		}
	}
	for _, member := range e.Members {
		member.WaitUp()
	}
}

// Kill kills every member.
func (e *Etcd) Kill() { e.each((*Process).Kill) }

// Freeze suspends every member.
func (e *Etcd) Freeze() { e.each((*Process).Freeze) }

// Thaw resumes every member.
func (e *Etcd) Thaw() { e.each((*Process).Thaw) }

// Wipe kills every member and deletes its data. Start brings up an empty cluster.
func (e *Etcd) Wipe() {
	e.bed.owner.Helper()
	e.Kill()
	e.each(func(member *Process) { e.bed.must(os.RemoveAll(member.dataDir()), "wipe etcd") })
}

func (e *Etcd) each(do func(*Process)) {
	for _, member := range e.Members {
		do(member)
	}
}

// Prefix is a part of an etcd cluster's key space that nobody else uses.
type Prefix struct {
	Etcd *Etcd
	Path string
}

// NewPrefix returns an unused prefix.
func (e *Etcd) NewPrefix() Prefix { return Prefix{Etcd: e, Path: "/" + uniqueName("frond")} }

// Env points a node at the prefix.
func (p Prefix) Env() Env {
	env := Env{"FROND_ETCD_ENDPOINTS": strings.Join(p.Etcd.Endpoints(), ","), "FROND_ETCD_PREFIX": p.Path}
	if tls := p.Etcd.spec.TLS; tls != nil {
		env["FROND_ETCD_TLS_CA"] = tls.CA
	}
	if password := p.Etcd.spec.Password; password != "" {
		env["FROND_ETCD_USER"], env["FROND_ETCD_PASSWORD"] = "root", password
	}
	return env
}
