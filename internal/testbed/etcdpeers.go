package testbed

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"time"
)

// peer is where the other members of an etcd cluster reach one.
type peer struct {
	// addr is what they connect to, and listen what the member listens on. They
	// differ in a divisible cluster, where a proxy stands between.
	addr, listen string
	// inTouch ends when the member is isolated.
	inTouch context.Context
	isolate context.CancelFunc
}

func (p peer) url() string { return "http://" + p.addr }

// newPeers makes every peer before it starts a proxy, as each proxy reads them all.
func (b *Bed) newPeers(spec EtcdSpec) []peer {
	b.owner.Helper()
	peers := make([]peer, max(spec.Members, 1))
	for i := range peers {
		p := &peers[i]
		p.addr = b.FreeAddr()
		if p.listen = p.addr; spec.Divisible {
			p.listen = b.FreeAddr()
			p.inTouch, p.isolate = context.WithCancel(context.Background())
		}
	}
	if spec.Divisible {
		for _, p := range peers {
			b.startPeerProxy(p, peers)
		}
	}
	return peers
}

// startPeerProxy carries what the other members say to one. A TCP link would not
// do, since only a request's headers tell who has sent it.
func (b *Bed) startPeerProxy(to peer, peers []peer) {
	b.owner.Helper()
	listener, err := net.Listen("tcp", to.addr)
	b.must(err, "open a peer proxy")
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to.listen})
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		for _, end := range peers {
			if end.addr != to.addr && end.url() != r.Header.Get("X-PeerURLs") {
				continue
			}
			if end.inTouch.Err() != nil {
				panic(http.ErrAbortHandler)
			}
			defer context.AfterFunc(end.inTouch, cancel)()
		}
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})}
	go func() { _ = server.Serve(listener) }()
	b.owner.Cleanup(func() { _ = server.Close() })
}

// Isolate cuts a member of a divisible cluster off from the others for good.
// Clients still reach it.
func (e *Etcd) Isolate(member *Process) { e.peers[slices.Index(e.Members, member)].isolate() }
