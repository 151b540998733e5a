package main

import (
	"context"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/client"
)

// stride is how many IDs a loop takes between looks at the clock.
const stride = 1 << 16

// client measures the Go client against a real node.
func (b *bench) client() {
	n := b.newNode()
	defer n.Stop()
	ctx := context.Background()
	connect := func() *client.Client {
		c, err := client.New(client.Options{Nodes: []string{n.Addr}})
		must(err)
		return c
	}
	var allocations []float64
	// Each measurement has a new client, so that it pays for every lease.
	leased := func(goroutines int) *probe {
		return &probe{unit: "IDs/s", measure: func() float64 {
			c := connect()
			defer c.Close()
			orders, before := c.Sequence("order"), mallocs()
			rate := b.spin(goroutines, stride, func() { takeStride(ctx, orders) })
			allocations = append(allocations, (mallocs()-before)/(rate*b.span.Seconds())*1e6)
			return rate
		}}
	}
	for _, goroutines := range []int{1, runtime.NumCPU()} {
		counter := new(paddedCounter)
		bare := &probe{unit: "IDs/s", measure: func() float64 { return b.spin(goroutines, stride, func() { addStride(&counter.Int64) }) }}
		sequence := leased(goroutines)
		b.measure(bare, sequence)
		b.compare("Sequence.Next, goroutines: "+strconv.Itoa(goroutines), sequence, "atomic.Int64.Add", bare, atLeast(0.8))
	}
	b.showValue("allocations, the leases' included", median(allocations), "per 1M IDs", atMost(100))

	c := connect()
	defer c.Close()
	remote := func(count int) *probe {
		return &probe{unit: "IDs/s", measure: func() float64 {
			return b.spin(1, count, func() {
				_, err := c.Segments(ctx, "order", count)
				must(err)
			})
		}}
	}
	one, thousand := remote(1), remote(1000)
	b.measure(one, thousand)
	b.show("Segment, one goroutine", one, target{})
	b.show("Segments, count=1000, one goroutine", thousand, target{})
}

type paddedCounter struct {
	_ [64]byte
	atomic.Int64
	_ [64]byte
}

// Both loops use each ID, as a program would.

//go:noinline
func takeStride(ctx context.Context, s *client.Sequence) (sum int64) {
	for range stride {
		id, err := s.Next(ctx)
		if err != nil {
			must(err)
		}
		sum += id
	}
	return sum
}

//go:noinline
func addStride(counter *atomic.Int64) (sum int64) {
	for range stride {
		sum += counter.Add(1)
	}
	return sum
}

// spin repeats work, which takes each IDs, for the span, and returns IDs a second.
func (b *bench) spin(goroutines, each int, work func()) float64 {
	var total atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for range goroutines {
		running.Go(func() {
			for ; time.Since(began) < b.span; total.Add(int64(each)) {
				work()
			}
		})
	}
	running.Wait()
	return float64(total.Load()) / time.Since(began).Seconds()
}

func mallocs() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.Mallocs)
}
