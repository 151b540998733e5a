// Bench measures Frond on real MySQL and etcd. Each figure is compared with a
// baseline from the same round, and the median of the rounds is reported.
// Servers run on core 0 and the load on core 1.
package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/frond-id/frond/internal/testbed"
)

type suite struct {
	name string
	run  func(*bench)
}

func suites() []suite {
	return []suite{
		{"single", (*bench).singles}, {"redis", (*bench).redis}, {"batch", (*bench).batches}, {"scale", (*bench).scale},
		{"latency", (*bench).latency}, {"outage", (*bench).outage}, {"strict", (*bench).strict},
		{"postgres", (*bench).postgres}, {"failover", (*bench).failover}, {"formats", (*bench).formats},
		{"client", (*bench).client}, {"tags", (*bench).manyTags}, {"limits", (*bench).limits},
	}
}

// bench is one run.
type bench struct {
	*testbed.Bed
	rounds int
	span   time.Duration // of one measurement
	binary string

	mysql *testbed.MySQL
	etcd  *testbed.Etcd
	// gin is the baseline, and fasthttp the listener with nothing on it.
	gin, fasthttp server
	missed        int
}

func main() {
	if len(os.Args) == 3 && os.Args[1] == baselineCommand {
		serveBaseline(os.Args[2])
	}
	var names []string
	for _, s := range suites() {
		names = append(names, s.name)
	}
	b := &bench{}
	pflag.IntVar(&b.rounds, "rounds", 3, "rounds to take the median of")
	seconds := pflag.Int("seconds", 1, "length of one measurement")
	only := pflag.StringSlice("only", names, "suites to run")
	pflag.StringVar(&b.binary, "binary", "", "measure this binary, not the working tree")
	pflag.Parse()
	b.span = time.Duration(*seconds) * time.Second
	if b.rounds < 1 || *seconds < 1 || slices.ContainsFunc(*only, func(name string) bool { return !slices.Contains(names, name) }) {
		pflag.Usage()
		os.Exit(2)
	}

	testbed.Main(func(bed *testbed.Bed) int {
		if b.Bed = bed; b.binary == "" {
			b.binary = bed.BuildFrond()
		}
		b.mysql, b.etcd = bed.StartMySQL(), bed.StartEtcd(testbed.EtcdSpec{})
		b.gin, b.fasthttp = b.startBaseline("gin"), b.startBaseline("fasthttp")
		for _, s := range suites() {
			if slices.Contains(*only, s.name) {
				fmt.Printf("\n== %s ==\n", s.name)
				began := time.Now()
				s.run(b)
				fmt.Printf("(%s)\n", time.Since(began).Round(time.Second))
			}
		}
		fmt.Printf("\n%d targets missed\n", b.missed)
		return min(b.missed, 1)
	})
}

// must ends the run on an error. The bed's processes die with this one.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}
