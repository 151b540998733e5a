package metrics

import (
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A meter is busy while lap requests take less than busyLap. It then times one
// request in each lap, which stands for them all.
const (
	lap     = 64
	busyLap = lap * time.Millisecond
)

func durationBounds() []float64 { return []float64{1e-5, 1e-4, 1e-3, 0.005, 0.025, 0.1, 0.5, 1, 3} }

// Meter counts one token's requests for one kind of ID. The counts are exact.
type Meter struct {
	requests, issued atomic.Int64
	busy             atomic.Bool
	born             time.Time // for monotonic time, which takes one clock reading

	mu      sync.Mutex
	covered int64 // requests that a timing stands for; covered ≤ requests
	lapEnd  time.Duration
	latest  float64
	bounds  []float64
	counts  []uint64 // one for each bound, and one for the rest
	sum     float64
}

func newMeter() *Meter {
	bounds := durationBounds()
	return &Meter{born: time.Now(), bounds: bounds, counts: make([]uint64, len(bounds)+1)}
}

// Request is a request that is being counted.
type Request struct {
	meter  *Meter
	began  time.Duration
	weight int64 // 0 when it is not timed
}

// Begin counts a request.
func (m *Meter) Begin() Request {
	n := m.requests.Add(1)
	if n%lap != 0 && m.busy.Load() {
		return Request{meter: m}
	}
	r := Request{meter: m, began: time.Since(m.born)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if n%lap == 0 {
		m.busy.Store(r.began-m.lapEnd < busyLap)
		m.lapEnd = r.began
	}
	r.weight = m.cover(n)
	return r
}

// End counts the IDs that the request issued, which is none after an error.
func (r Request) End(ids int64, err error) {
	m := r.meter
	if err == nil {
		m.issued.Add(ids)
	}
	if r.weight > 0 {
		took := time.Since(m.born) - r.began
		m.mu.Lock()
		defer m.mu.Unlock()
		m.latest = took.Seconds()
		m.record(r.weight)
	}
}

// cover returns how many of the first n requests no timing stood for until now.
func (m *Meter) cover(n int64) int64 {
	weight := max(n-m.covered, 0)
	m.covered += weight
	return weight
}

func (m *Meter) record(weight int64) {
	m.counts[sort.SearchFloat64s(m.bounds, m.latest)] += uint64(weight)
	m.sum += m.latest * float64(weight)
}

func (m *Meter) collect(out chan<- prometheus.Metric, labels prometheus.Labels) {
	m.mu.Lock()
	if m.busy.Swap(false) { // traffic may have fallen since the last lap
		m.record(m.cover(m.requests.Load()))
	}
	buckets, total, sum := map[float64]uint64{}, uint64(0), m.sum
	for i, count := range m.counts {
		if total += count; i < len(m.bounds) {
			buckets[m.bounds[i]] = total
		}
	}
	m.mu.Unlock()
	out <- prometheus.MustNewConstHistogram(prometheus.NewDesc("frond_request_duration_seconds",
		"Time to claim a request's IDs. Past 1,000 requests a second, one in 64 is timed for all.", nil, labels), total, sum, buckets)
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("frond_ids_issued_total", "IDs issued.", nil, labels), prometheus.CounterValue, float64(m.issued.Load()))
}
