// Package metrics exports a node's figures to Prometheus. Every label has a
// bounded set of values.
package metrics

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/node"
)

// Metrics is the figures that a node counts as it goes.
type Metrics struct {
	Segment, Lease, Snowflake, UUID Meters

	registry *prometheus.Registry
	errors   *xsync.Map[refusal, *atomic.Int64]
	fetches  *prometheus.HistogramVec
}

// refusal is the labels of a count of errors.
type refusal struct {
	code  problem.Code
	token string
}

// Meters is the figures of one kind of request, by the token's label.
type Meters struct {
	unnamed *Meter
	named   *xsync.Map[string, *Meter]
}

// Of returns the meter of a token's label, which may be "".
func (k *Meters) Of(token string) *Meter {
	if token == "" {
		return k.unnamed
	}
	meter, known := k.named.Load(token)
	if !known {
		meter, _ = k.named.LoadOrStore(token, newMeter())
	}
	return meter
}

// Issued returns how many IDs were issued, to all callers.
func (k *Meters) Issued() int64 {
	total := k.unnamed.issued.Load()
	for _, meter := range k.named.All() {
		total += meter.issued.Load()
	}
	return total
}

func (m *Metrics) kinds() map[string]*Meters {
	return map[string]*Meters{"segment": &m.Segment, "lease": &m.Lease, "snowflake": &m.Snowflake, "uuid": &m.UUID}
}

// New returns metrics that are all zero.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), errors: xsync.NewMap[refusal, *atomic.Int64]()}
	m.registry.MustRegister(requestCollector{m}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, kind := range m.kinds() {
		*kind = Meters{newMeter(), xsync.NewMap[string, *Meter]()}
	}
	m.fetches = promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "frond_fetch_duration_seconds", Help: "Time to take a range from the database and fence it.",
		Buckets: []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 3},
	}, []string{"result"})
	// A series that starts at its first event shows no increase for it.
	m.fetches.WithLabelValues("ok")
	m.fetches.WithLabelValues("error")
	return m
}

// CountError counts a refused request, by the token's label.
func (m *Metrics) CountError(code problem.Code, token string) { m.errorCount(code, token).Add(1) }

func (m *Metrics) errorCount(code problem.Code, token string) *atomic.Int64 {
	count, _ := m.errors.LoadOrCompute(refusal{code, token}, func() (*atomic.Int64, bool) { return new(atomic.Int64), false })
	return count
}

// ShowConnections adds the count of open connections, and their limit.
func (m *Metrics) ShowConnections(open func() int64, most int64) {
	factory := promauto.With(m.registry)
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "frond_connections", Help: "Open connections, of every protocol."}, func() float64 { return float64(open()) })
	factory.NewGauge(prometheus.GaugeOpts{Name: "frond_connections_limit", Help: "The count of connections at which further callers wait."}).Set(float64(most))
}

// ObserveFetch counts a fetch.
func (m *Metrics) ObserveFetch(took time.Duration, err error) {
	result := "ok"
	if err != nil {
		result = "error"
	}
	m.fetches.WithLabelValues(result).Observe(took.Seconds())
}

// Handler serves the figures, with node's state at the time of each scrape.
func (m *Metrics) Handler(node *node.Node) http.Handler {
	state := prometheus.NewRegistry()
	state.MustRegister(stateCollector{node})
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, state}, promhttp.HandlerOpts{})
}
