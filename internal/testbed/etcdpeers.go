package testbed

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"
)

// peerProxies carries what etcd's members say to each other. A TCP link would
// not do, since only a request's headers tell who has sent it.
type peerProxies struct {
	bed  *Bed
	urls map[*Process]string
	// inTouch has, by peer URL, a context that ends when the member is isolated.
	inTouch map[string]context.Context
	isolate map[string]context.CancelFunc
}

func (b *Bed) newPeerProxies() *peerProxies {
	return &peerProxies{b, map[*Process]string{}, map[string]context.Context{}, map[string]context.CancelFunc{}}
}

// add returns the URL that leads to a member, which must not have started.
func (p *peerProxies) add(member *Process, listenURL string) string {
	p.bed.owner.Helper()
	target, err := url.Parse(listenURL)
	p.bed.must(err, "parse a peer URL")
	listener, err := net.Listen("tcp", p.bed.FreeAddr())
	p.bed.must(err, "open a peer proxy")
	own := "http://" + listener.Addr().String()
	p.urls[member] = own
	p.inTouch[own], p.isolate[own] = context.WithCancel(context.Background())

	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		for _, end := range []string{own, r.Header.Get("X-PeerURLs")} {
			if inTouch := p.inTouch[end]; inTouch != nil && inTouch.Err() != nil {
				panic(http.ErrAbortHandler)
			} else if inTouch != nil {
				defer context.AfterFunc(inTouch, cancel)()
			}
		}
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})}
	go func() { _ = server.Serve(listener) }()
	p.bed.owner.Cleanup(func() { _ = server.Close() })
	return own
}

// Isolate cuts a member of a divisible cluster off from the others for good.
// Clients still reach it.
func (e *Etcd) Isolate(member *Process) { e.proxies.isolate[e.proxies.urls[member]]() }
