package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/frond-id/frond/problem"
)

// requestCollector shows the figures of requests. Only those of a named token
// have the token label.
type requestCollector struct{ *Metrics }

// Describe sends nothing: which series there are depends on the tokens in use.
func (requestCollector) Describe(chan<- *prometheus.Desc) {}

func (c requestCollector) Collect(out chan<- prometheus.Metric) {
	for name, kind := range c.kinds() {
		show := func(token string, meter *Meter) bool {
			meter.collect(out, withToken("kind", name, token))
			// A series that starts at its first event shows no increase for it.
			for _, code := range []problem.Code{problem.Unavailable, problem.Exhausted, problem.Internal, problem.UnknownTag} {
				c.errorCount(code, token)
			}
			return true
		}
		show("", kind.unnamed)
		kind.named.Range(show)
	}
	for key, count := range c.errors.All() {
		desc := prometheus.NewDesc("frond_errors_total", "Requests refused, by problem code.", nil, withToken("code", string(key.code), key.token))
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count.Load()))
	}
}

func withToken(name, value, token string) prometheus.Labels {
	if token == "" {
		return prometheus.Labels{name: value}
	}
	return prometheus.Labels{name: value, "token": token}
}
