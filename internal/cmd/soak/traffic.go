package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	// nodeTimeout is a little more than a node may wait for a store.
	nodeTimeout = 3500 * time.Millisecond
	callerPause = 4 * time.Millisecond
	// homesickness is how long a caller stays away from its own node after a failure.
	homesickness = 2 * time.Second
	recoveryWait = time.Minute
	// leastShare of requests for buffered IDs must succeed under single faults.
	leastShare = 0.99999
)

// series is one kind of request, and all that came of it.
type series struct {
	name, path string
	// tag is the JSON that adds the series' tag, if it has one.
	tag   string
	count int
	// buffered series are meant to outlast a store. The others need MySQL all the
	// time, which keeps fetches in flight whenever a fault begins.
	buffered bool

	ledger                      testbed.Ledger
	requests, atOnce, succeeded atomic.Int64
	firstFailure                atomic.Pointer[error]
}

// traffic is one caller for each series and node. A caller whose node fails tries the next.
type traffic struct {
	series  []*series
	clients []*testbed.Client
	stop    func()
}

func startTraffic(bed *testbed.Bed, nodes []*node) (*traffic, error) {
	ctx, cancel := context.WithCancel(context.Background())
	var callers sync.WaitGroup
	t := &traffic{
		series: []*series{
			{name: "segment", path: "/api/segment/get/order", tag: `{"biz_tag": "order"}`, count: 1000, buffered: true},
			{name: "snowflake", path: "/api/snowflake/get/any", count: 200, buffered: true},
			{name: "segment, max_step 2000", path: "/api/segment/get/capped", tag: `{"biz_tag": "capped", "max_step": 2000}`, count: 200},
			{name: "strict", path: "/api/segment/get/ticket", tag: `{"biz_tag": "ticket", "strict": true}`, count: 1},
		},
		stop: func() {
			cancel()
			callers.Wait()
		},
	}
	for _, n := range nodes {
		client := bed.NewClient(n.Addr)
		client.HTTP.Timeout = nodeTimeout
		t.clients = append(t.clients, client)
	}
	for _, s := range t.series {
		if s.tag != "" {
			if err := t.clients[0].AddTag(s.tag).Err(); err != nil {
				return nil, err
			}
		}
	}
	if err := t.awaitServing(); err != nil {
		return nil, err
	}
	for _, s := range t.series {
		for home := range t.clients {
			callers.Go(func() { t.call(ctx, s, home) })
		}
	}
	return t, nil
}

func (t *traffic) call(ctx context.Context, s *series, home int) {
	current, left := home, time.Time{}
	for ; ctx.Err() == nil; time.Sleep(callerPause) {
		if time.Since(left) > homesickness {
			current = home
		}
		s.requests.Add(1)
		var failures []error
		for range t.clients {
			err := s.take(t.clients[current])
			if err == nil {
				break
			}
			failures = append(failures, err)
			current, left = (current+1)%len(t.clients), time.Now()
		}
		if len(failures) == 0 {
			s.atOnce.Add(1)
		}
		if len(failures) < len(t.clients) {
			s.succeeded.Add(1)
		} else {
			s.firstFailure.CompareAndSwap(nil, new(fmt.Errorf("%s: %w", time.Now().Format(time.TimeOnly), errors.Join(failures...))))
		}
	}
}

func (s *series) take(client *testbed.Client) error {
	ids, err := client.Take(s.path, s.count).IDs()
	s.ledger.Record(client.URL, ids)
	return err
}

// awaitServing waits until every node serves every series.
func (t *traffic) awaitServing() error {
	for _, s := range t.series {
		for _, client := range t.clients {
			if err := await(func() error { return s.take(client) }); err != nil {
				return fmt.Errorf("%s does not serve %s: %w", client.URL, s.name, err)
			}
		}
	}
	return nil
}

// await repeats try until it succeeds or recoveryWait has passed.
func await(try func() error) error {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if err := try(); err == nil || time.Since(began) > recoveryWait {
			return err
		}
	}
}

func (s *series) share(of *atomic.Int64) float64 {
	return float64(of.Load()) / float64(s.requests.Load())
}

func (t *traffic) report(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nKIND\tIDS\tREQUESTS\tSUCCEEDED\tAT THE FIRST NODE")
	var total int64
	for _, s := range t.series {
		total += s.ledger.Count()
		fmt.Fprintf(table, "%s\t%d\t%d\t%.4f%%\t%.4f%%\n",
			s.name, s.ledger.Count(), s.requests.Load(), 100*s.share(&s.succeeded), 100*s.share(&s.atOnce))
	}
	table.Flush()
	fmt.Fprintf(w, "\n%d IDs in all\n", total)
}

// check looks for repeats and, after single faults, holds the buffered series to leastShare.
func (t *traffic) check(single bool) error {
	var findings []error
	for _, s := range t.series {
		if err := s.ledger.Check(); err != nil {
			findings = append(findings, fmt.Errorf("%s: %w", s.name, err))
		}
		if single && s.buffered && s.share(&s.succeeded) < leastShare {
			findings = append(findings, fmt.Errorf("%s: too many requests failed, the first at %w", s.name, *s.firstFailure.Load()))
		}
	}
	return errors.Join(findings...)
}
