package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// probe is one thing to measure, and its value in each round.
type probe struct {
	unit    string
	measure func() float64
	values  []float64
	// cpu is the server's microseconds a request in each round, where known.
	cpu []float64
}

// timed returns a probe of how long work takes.
func timed(work func()) *probe {
	return &probe{unit: "ms", measure: func() float64 {
		began := time.Now()
		work()
		return float64(time.Since(began).Microseconds()) / 1000
	}}
}

// measure runs the probes in turn, in a new order each round.
func (b *bench) measure(probes ...*probe) {
	for range b.rounds {
		for _, i := range rand.Perm(len(probes)) {
			probes[i].values = append(probes[i].values, probes[i].measure())
		}
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// target is a bound on a figure. Its zero value bounds nothing.
type target struct{ least, most float64 }

func atLeast(least float64) target { return target{least: least} }
func atMost(most float64) target   { return target{most: most} }

func (b *bench) verdict(value float64, t target) string {
	if t == (target{}) {
		return ""
	}
	text, met := fmt.Sprintf(">= %g", t.least), value >= t.least
	if t.most != 0 {
		text, met = fmt.Sprintf("<= %g", t.most), value <= t.most
	}
	if met {
		return "target " + text + ": met"
	}
	b.missed++
	return "target " + text + ": MISSED"
}

func figure(value float64) string {
	switch {
	case value >= 1e6:
		return fmt.Sprintf("%.2fM", value/1e6)
	case value >= 1e4:
		return fmt.Sprintf("%.1fk", value/1e3)
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

func (p *probe) String() string {
	text := fmt.Sprintf("%9s %-10s", figure(median(p.values)), p.unit)
	if len(p.cpu) > 0 {
		return text + fmt.Sprintf(" %7.2f us CPU", median(p.cpu))
	}
	return text + fmt.Sprintf("%15s", "")
}

// show prints a probe's median.
func (b *bench) show(name string, p *probe, t target) {
	fmt.Printf("%-46s %s  %s\n", name, p, b.verdict(median(p.values), t))
}

// showValue prints a figure that was measured once.
func (b *bench) showValue(name string, value float64, unit string, t target) {
	b.show(name, &probe{unit: unit, values: []float64{value}}, t)
}

// compare prints the median, and the range, of p over base in the same round.
func (b *bench) compare(name string, p *probe, baseName string, base *probe, t target) {
	ratios := make([]float64, len(p.values))
	for i := range ratios {
		ratios[i] = p.values[i] / base.values[i]
	}
	fmt.Printf("%-46s %s  %6sx %s (%s-%s)  %s\n", name, p, figure(median(ratios)), baseName,
		figure(slices.Min(ratios)), figure(slices.Max(ratios)), b.verdict(median(ratios), t))
}
