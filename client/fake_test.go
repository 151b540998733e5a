package client

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// fakeNode answers as a test tells it, and keeps the count or size of each request.
type fakeNode struct {
	url string
	// longestLease and maxValue are set before the first request.
	longestLease, maxValue int64

	mu      sync.Mutex
	handler http.HandlerFunc
	asked   []int64
	next    int64
}

func newFakeNode(t *testing.T) *fakeNode {
	n := &fakeNode{next: 1, longestLease: math.MaxInt64, maxValue: math.MaxInt64 - 1}
	n.handler = n.issue
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.mu.Lock()
		handler := n.handler
		n.asked = append(n.asked, askedFor(r))
		n.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	n.url = server.URL
	return n
}

func askedFor(r *http.Request) int64 {
	asked, _ := strconv.ParseInt(r.FormValue("count")+r.FormValue("size"), 10, 64)
	return asked
}

func (n *fakeNode) answer(handler http.HandlerFunc) *fakeNode {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.handler = handler
	return n
}

func (n *fakeNode) requests() []int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.asked)
}

// issue answers as a healthy node does.
func (n *fakeNode) issue(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	count, left, lease := askedFor(r), n.maxValue+1-n.next, r.FormValue("size") != ""
	if lease {
		count = min(count, n.longestLease, left)
	}
	switch {
	case count == 0 || count > left:
		refuse(http.StatusConflict, ErrExhausted)(w, r)
		return
	case lease:
		send("application/json", fmt.Sprintf(`{"start":"%d","end":"%d"}`, n.next, n.next+count))(w, r)
	default:
		for i := range count {
			fmt.Fprintln(w, n.next+i)
		}
	}
	n.next += count
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func send(mediaType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		fmt.Fprint(w, body)
	}
}

func refuse(status int, code Code) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %q, "detail": "no"}`, string(code))
	}
}

func deadAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func connect(t *testing.T, options Options) *Client {
	t.Helper()
	c, err := New(options)
	is(t, err, nil)
	t.Cleanup(c.Close)
	return c
}

func nodes(addresses ...string) Options { return Options{Nodes: addresses} }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// must panics on an error, and so fails a test from any goroutine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("waited in vain")
		}
	}
}

// takeAtOnce runs take on many goroutines. The function that it returns waits
// for them, checks that no ID repeats, and counts the IDs.
func takeAtOnce(t *testing.T, goroutines int, take func() []int64) func() int64 {
	taken := make(chan []int64, goroutines)
	for range goroutines {
		go func() { taken <- take() }()
	}
	return func() int64 {
		t.Helper()
		var all []int64
		for range goroutines {
			all = append(all, <-taken...)
		}
		slices.Sort(all)
		count := len(all)
		if distinct := len(slices.Compact(all)); distinct != count {
			t.Fatalf("%d of %d IDs are duplicates", count-distinct, count)
		}
		return int64(count)
	}
}
