package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// sharers is how many callers ask for single IDs at once.
const sharers = 64

// client measures the client libraries against a real node.
func (b *bench) client() {
	n := b.newNode()
	defer n.Stop()
	b.goClient(n)
	b.javaClient(n)
}

func (b *bench) goClient(n node) {
	program := filepath.Join(b.NewDir("measure"), "measure")
	buildWith("go", "build", "-C", filepath.Join(b.Root(), "client"), "-o", program, "./internal/measure")
	m := b.startMeasurer(program, n.URL)
	defer m.stop()

	for _, goroutines := range []int{1, runtime.NumCPU()} {
		m.compare("Go Sequence.Next, goroutines: "+strconv.Itoa(goroutines), "sequence", "atomic.Int64.Add", "atomic", goroutines, 0.8)
	}
	// A lease is a million IDs at most, so this is about one HTTP request's worth.
	b.showValue("allocations, the leases' included", median(m.allocations["sequence"])*1e6, "per 1M IDs", atMost(100))
	m.compare("Go Snowflake, goroutines: "+strconv.Itoa(sharers), "snowflake", "a request for each", "snowflake-each", sharers, 5)

	one, thousand := m.probe("segment", 1), m.probe("thousand", 1)
	b.measure(one, thousand)
	b.show("Go Segment, one goroutine", one, target{})
	b.show("Go Segments, count=1000, one goroutine", thousand, target{})
}

func (b *bench) javaClient(n node) {
	dir := b.NewDir("measure")
	jar := filepath.Join(dir, "frond-client-bench.jar")
	buildWith(filepath.Join(b.Root(), "scripts/package"), "-v", "bench", "-o", dir, "java")
	buildWith("javac", "-cp", jar, "-d", dir, filepath.Join(b.Root(), "clients/java/src/bench/Measure.java"))
	m := b.startMeasurer("java", "-cp", jar+":"+dir, "Measure", n.URL)
	defer m.stop()

	for _, threads := range []int{1, runtime.NumCPU()} {
		m.compare("Java Sequence.next, threads: "+strconv.Itoa(threads), "sequence", "AtomicLong", "atomic", threads, 0.7)
	}
	m.compare("Java snowflake, threads: "+strconv.Itoa(sharers), "snowflake", "a request for each", "snowflake-each", sharers, 5)
}

func buildWith(line ...string) {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Stderr = os.Stderr
	must(cmd.Run())
}

// measurer is a program that uses a client library, which the server's module
// cannot import. It answers each line "CASE THREADS SECONDS" with IDs a second,
// and allocations an ID where it counts them.
type measurer struct {
	bench   *bench
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *bufio.Reader
	// allocations holds each measurement's figure, by case.
	allocations map[string][]float64
}

func (b *bench) startMeasurer(line ...string) *measurer {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Stderr = os.Stderr
	orders, err := cmd.StdinPipe()
	must(err)
	answers, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	return &measurer{b, cmd, orders, bufio.NewReader(answers), map[string][]float64{}}
}

func (m *measurer) stop() {
	must(m.orders.Close())
	must(m.cmd.Wait())
}

func (m *measurer) probe(name string, threads int) *probe {
	return &probe{unit: "IDs/s", measure: func() float64 {
		_, err := fmt.Fprintln(m.orders, name, threads, m.bench.span.Seconds())
		must(err)
		answer, err := m.answers.ReadString('\n')
		must(err)
		if strings.Contains(answer, " ") {
			m.allocations[name] = append(m.allocations[name], number(` (\S+)`, answer))
		}
		return number(`^(\S+)`, answer)
	}}
}

// compare holds one case to at least a multiple of another.
func (m *measurer) compare(title, name, baseTitle, baseName string, threads int, least float64) {
	p, base := m.probe(name, threads), m.probe(baseName, threads)
	// A first run is not counted: in it a JVM is still compiling.
	p.measure()
	base.measure()
	m.bench.measure(p, base)
	m.bench.compare(title, p, baseTitle, base, atLeast(least))
}
