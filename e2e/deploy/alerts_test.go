package deploy

import (
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

type alert struct {
	Name        string `yaml:"alert"`
	Expr        string
	Labels      map[string]string
	Annotations map[string]string
}

func readAlerts(t *testing.T) (alerts []alert) {
	for _, group := range readYAML[struct{ Groups []struct{ Rules []alert } }](t, "deploy/prometheus/alerts.yml").Groups {
		alerts = append(alerts, group.Rules...)
	}
	require.NotEmpty(t, alerts)
	return alerts
}

func TestAlertsPassPromtool(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	require.NoError(t, err, "promtool comes with Prometheus")
	run(t, root, nil, promtool, "check", "config", "deploy/prometheus/prometheus.yml")
	run(t, root, nil, promtool, "test", "rules", "deploy/prometheus/alerts_test.yml")
	cases := read(t, root, "deploy/prometheus/alerts_test.yml")
	for _, a := range readAlerts(t) {
		assert.True(t, strings.Contains(cases, `alertname="`+a.Name+`"`), "no rule test sees %s fire", a.Name)
	}
}

func TestAlertsAndRunbookAgree(t *testing.T) {
	var want []string
	for _, a := range readAlerts(t) {
		want = append(want, "### "+a.Name+"\n\n**"+a.Labels["severity"]+"**")
		assert.Equal(t, "docs/runbook.md#"+strings.ToLower(a.Name), a.Annotations["runbook"])
	}
	entries := regexp.MustCompile(`### Frond\w+\n\n\S+`).FindAllString(read(t, root, "docs/runbook.md"), -1)
	assert.ElementsMatch(t, want, entries)
}

// Each series must be there before anything goes wrong: rate and increase miss
// a counter that is born at 1.
func TestAlertsNameOnlySeriesThatAHealthyNodeExports(t *testing.T) {
	bed := testbed.New(t)
	node := bed.StartNode(bed.BuildFrond(), bed.NewDatabase(bed.StartMySQL()).Env(), bed.StartEtcd(testbed.EtcdSpec{}).NewPrefix().Env())
	node.WaitReady()
	require.NoError(t, node.AddTag(`{"biz_tag":"demo"}`).Err())
	takeOfEachKind(t, node)

	selector := regexp.MustCompile(`\b((?:frond|process)_\w+)(?:\{(\w+)=~?"([^"]+)"\})?`)
	label := regexp.MustCompile(`\$labels\.(\w+)`)
	alerts := readAlerts(t)
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		series := strings.Split(node.Call(http.MethodGet, "/metrics", "").Body, "\n")
		exported := func(pattern string) bool { return slices.ContainsFunc(series, regexp.MustCompile(pattern).MatchString) }
		for _, a := range alerts {
			selectors := selector.FindAllStringSubmatch(a.Expr, -1)
			require.NotEmpty(c, selectors, a.Name)
			for _, s := range selectors {
				pattern := "^" + s[1] + `[ {]`
				if s[2] != "" {
					pattern += `.*\b` + s[2] + `="(` + s[3] + `)"`
				}
				assert.True(c, exported(pattern), "%s needs %s", a.Name, s[0])
			}
			for _, l := range label.FindAllStringSubmatch(a.Annotations["summary"], -1) {
				assert.True(c, l[1] == "instance" || exported("^"+selectors[0][1]+`\{.*\b`+l[1]+"="), "%s shows %s", a.Name, l[0])
			}
		}
	}, 15*time.Second, 500*time.Millisecond)
}
