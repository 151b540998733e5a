// Measure is the Go client's side of scripts/bench. For each line
// "CASE THREADS SECONDS" that it reads, it runs the case against the node named
// by its argument, and prints "IDS_A_SECOND ALLOCATIONS_AN_ID".
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frond-id/frond/client"
)

// stride is how many IDs a loop in memory takes between looks at the clock.
const stride = 1 << 16

func main() {
	for {
		var name string
		var threads int
		var seconds float64
		if _, err := fmt.Scanln(&name, &threads, &seconds); err != nil {
			return
		}
		// Each measurement has a new client, so that it pays for every lease.
		c, err := client.New(client.Options{Nodes: os.Args[1:]})
		must(err)
		work, before, began := workOf(name, c), mallocs(), time.Now()
		ids := repeat(work, threads, began.Add(time.Duration(seconds*float64(time.Second))))
		fmt.Println(ids/time.Since(began).Seconds(), (mallocs()-before)/ids)
		c.Close()
	}
}

// workOf returns a function that takes some IDs, and says how many.
func workOf(name string, c *client.Client) func() int {
	ctx, orders, counter := context.Background(), c.Sequence("order"), new(paddedCounter)
	one := func(_ int64, err error) int { must(err); return 1 }
	many := func(ids []int64, err error) int { must(err); return len(ids) }
	return map[string]func() int{
		"atomic":         func() int { addStride(&counter.Int64); return stride },
		"sequence":       func() int { takeStride(ctx, orders); return stride },
		"segment":        func() int { return one(c.Segment(ctx, "order")) },
		"thousand":       func() int { return many(c.Segments(ctx, "order", 1000)) },
		"snowflake":      func() int { return one(c.Snowflake(ctx, "order")) },
		"snowflake-each": func() int { return many(c.Snowflakes(ctx, "order", 1)) },
	}[name]
}

func repeat(work func() int, threads int, until time.Time) float64 {
	var total atomic.Int64
	var running sync.WaitGroup
	running.Add(threads)
	for range threads {
		go func() {
			defer running.Done()
			ids := 0
			for time.Now().Before(until) {
				ids += work()
			}
			total.Add(int64(ids))
		}()
	}
	running.Wait()
	return float64(total.Load())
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
			log.Fatal(err)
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

func mallocs() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.Mallocs)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
