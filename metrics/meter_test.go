package metrics

import (
	"io"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"

	"github.com/frond-id/frond/problem"
)

func scrape(m *Metrics) string {
	answer := httptest.NewRecorder()
	promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequest("GET", "/", nil))
	return answer.Body.String()
}

func TestQuietMeterTimesEveryRequestAndBusyOneStillCountsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, timed := New(), 0
		serve := func(count int, took time.Duration) {
			for range count {
				request := m.Segment.Of("").Begin()
				if time.Sleep(took); request.weight > 0 {
					timed++
				}
				request.End(2, nil)
			}
		}
		serve(200, 2*time.Millisecond)
		serve(1, 2*time.Second)
		assert.Equal(t, 201, timed)
		serve(64_000, time.Microsecond)
		assert.Less(t, timed, 1400)

		text := scrape(m)
		for _, line := range []string{
			`frond_ids_issued_total{kind="segment"} 128402`, `_count{kind="segment"} 64201`,
			`{kind="segment",le="1e-05"} 64000`, `{kind="segment",le="1"} 64200`, `{kind="segment",le="3"} 64201`,
		} {
			assert.Contains(t, text, line+"\n")
		}
	})
}

func TestOnlyANamedTokenIsALabel(t *testing.T) {
	m := New()
	m.UUID.Of("").Begin().End(1, nil)
	m.UUID.Of("shop").Begin().End(5, nil)
	m.UUID.Of("shop").Begin().End(7, io.EOF)
	m.CountError(problem.Forbidden, "shop")
	text := scrape(m)
	for _, line := range []string{
		`frond_ids_issued_total{kind="uuid"} 1`, `frond_ids_issued_total{kind="uuid",token="shop"} 5`,
		`frond_request_duration_seconds_count{kind="uuid",token="shop"} 2`, `frond_errors_total{code="forbidden",token="shop"} 1`,
		`frond_errors_total{code="unavailable",token="shop"} 0`, `frond_errors_total{code="unavailable"} 0`,
	} {
		assert.Contains(t, text, line+"\n")
	}
	assert.EqualValues(t, 6, m.UUID.Issued())
}
