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

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/node"
)

// Metrics is the figures that a node counts as it goes.
type Metrics struct {
	Segment, Lease, Snowflake, UUID Kind

	registry *prometheus.Registry
	errors   *prometheus.CounterVec
	fetches  *prometheus.HistogramVec
}

// Kind is the figures of one route. Their labels are resolved once, so that a
// request looks none up.
type Kind struct {
	issued   atomic.Int64
	duration prometheus.Observer
}

// Observe counts a request that issued some IDs, or none.
func (k *Kind) Observe(ids int64, took time.Duration) {
	k.issued.Add(ids)
	k.duration.Observe(took.Seconds())
}

// Issued returns how many IDs were issued.
func (k *Kind) Issued() int64 { return k.issued.Load() }

// New returns metrics that are all zero.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(m.registry)

	durations := factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "frond_request_duration_seconds", Help: "Time to claim a request's IDs.",
		Buckets: []float64{1e-5, 1e-4, 1e-3, 0.005, 0.025, 0.1, 0.5, 1, 3},
	}, []string{"kind"})
	for name, kind := range map[string]*Kind{"segment": &m.Segment, "lease": &m.Lease, "snowflake": &m.Snowflake, "uuid": &m.UUID} {
		kind.duration = durations.WithLabelValues(name)
		factory.NewCounterFunc(prometheus.CounterOpts{
			Name: "frond_ids_issued_total", Help: "IDs issued.", ConstLabels: prometheus.Labels{"kind": name},
		}, func() float64 { return float64(kind.Issued()) })
	}

	m.errors = factory.NewCounterVec(prometheus.CounterOpts{Name: "frond_errors_total", Help: "Requests refused, by problem code."}, []string{"code"})
	m.fetches = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "frond_fetch_duration_seconds", Help: "Time to take a range from the database and fence it.",
		Buckets: []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 3},
	}, []string{"result"})
	// A series that starts at its first event shows no increase for it.
	for _, code := range []problem.Code{problem.Unavailable, problem.Exhausted, problem.Internal, problem.UnknownTag} {
		m.errors.WithLabelValues(string(code))
	}
	m.fetches.WithLabelValues("ok")
	m.fetches.WithLabelValues("error")
	return m
}

// CountError counts a refused request.
func (m *Metrics) CountError(code problem.Code) { m.errors.WithLabelValues(string(code)).Inc() }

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
