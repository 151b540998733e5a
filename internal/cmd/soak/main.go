// Command soak keeps three nodes under load while it breaks them and their
// stores at random, and then checks that no ID was issued twice.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/frond-id/frond/internal/testbed"
)

const (
	// warmUp lets the buffers grow, as they have on any node that has been in use.
	warmUp = 10 * time.Second
	// overlap is how many faults may be under way at once, without --single.
	overlap = 3
)

func main() {
	duration := pflag.Duration("duration", 10*time.Minute, "how long to go on starting faults")
	seed := pflag.Uint64("seed", 0, "chooses the faults, their targets and their lengths (default random)")
	single := pflag.Bool("single", false, "break one thing at a time, and fail unless 99.999% of requests for buffered IDs succeed")
	pflag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: scripts/soak [--duration 10m] [--seed N] [--single]\n\n")
		pflag.PrintDefaults()
	}
	pflag.Parse()
	if !pflag.CommandLine.Changed("seed") {
		*seed = rand.Uint64N(1_000_000)
	}

	testbed.Main(func(bed *testbed.Bed) int {
		fmt.Println("seed", *seed)
		err := soak(bed, *duration, *seed, *single)
		if err != nil {
			fmt.Printf("FAIL with seed %d: %v\n", *seed, err)
			return 1
		}
		fmt.Println("PASS: no duplicate, and every node serves again")
		return 0
	})
}

func soak(bed *testbed.Bed, duration time.Duration, seed uint64, single bool) error {
	c := startCluster(bed)
	t, err := startTraffic(bed, c.nodes)
	if err != nil {
		return err
	}
	time.Sleep(warmUp)

	ctx, cancel := context.WithTimeout(context.Background(), duration)
	defer cancel()
	breakers := overlap
	if single {
		breakers = 1
	}
	var breaking errgroup.Group
	for stream := range uint64(breakers) {
		b := &breaker{cluster: c, random: rand.New(rand.NewPCG(seed, stream))}
		breaking.Go(func() error { return b.run(ctx) })
	}
	broken := breaking.Wait()

	t.stop()
	recovered := t.awaitServing()
	t.report(os.Stdout)
	return errors.Join(broken, recovered, t.check(single))
}
