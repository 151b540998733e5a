package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/frond-id/frond/internal/testbed"
)

func TestDrainFailsNoRequestInFlight(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.startReady(1)[0]
	s.addTag(node, smallOrders)
	// The row lock keeps the request in flight until the listener has closed.
	tx, err := s.db.Root.Begin()
	require.NoError(t, err)
	_, err = tx.Exec("UPDATE leaf_alloc SET max_id = 500 WHERE biz_tag = 'order'")
	require.NoError(t, err)
	inFlight := make(chan outcome, 1)
	go func() { inFlight <- s.try(node, orders, 1) }()
	s.eventually("the request has arrived", func() bool { return s.stockOf(node, "order").Tag != "" })

	node.Signal(syscall.SIGTERM)
	s.eventually("the listener has closed", func() bool { return node.Call(http.MethodGet, "/livez", "").Status == 0 })
	time.Sleep(200 * time.Millisecond)
	require.NoError(t, tx.Commit())

	o := <-inFlight
	require.NoError(t, o.Err())
	require.Equal(t, []int64{500}, o.ids)
	require.Zero(t, node.Wait())
}

// workload is what a rolling restart depends on in a Kubernetes manifest.
type workload struct {
	Kind string `yaml:"kind"`
	Spec struct {
		Replicas        int `yaml:"replicas"`
		MinReadySeconds int `yaml:"minReadySeconds"`
		Template        struct {
			Spec struct {
				GraceSeconds int         `yaml:"terminationGracePeriodSeconds"`
				Containers   []container `yaml:"containers"`
			} `yaml:"spec"`
		} `yaml:"template"`
	} `yaml:"spec"`
}

type container struct {
	Env []struct {
		Name  string `yaml:"name"`
		Value string `yaml:"value"`
	} `yaml:"env"`
	Readiness struct {
		HTTPGet struct {
			Path string `yaml:"path"`
		} `yaml:"httpGet"`
		PeriodSeconds    int `yaml:"periodSeconds"`
		TimeoutSeconds   int `yaml:"timeoutSeconds"`
		FailureThreshold int `yaml:"failureThreshold"`
	} `yaml:"readinessProbe"`
}

// proxyDirectives make HAProxy follow the readiness probe. It retries nothing, so
// that every request sent to a node that has gone reaches the caller as a failure.
func (c container) proxyDirectives() []string {
	probe := c.Readiness
	return []string{
		"mode http",
		"balance roundrobin",
		"retries 0",
		"option httpchk GET " + probe.HTTPGet.Path,
		fmt.Sprintf("timeout check %ds", probe.TimeoutSeconds),
		fmt.Sprintf("default-server check inter %ds fall %d rise 1", probe.PeriodSeconds, probe.FailureThreshold),
	}
}

func TestRollingRestartBehindHAProxyFailsNoRequest(t *testing.T) {
	t.Parallel()
	for _, manifest := range []string{"statefulset.yaml", "deployment.yaml"} {
		t.Run(manifest, func(t *testing.T) {
			t.Parallel()
			s := newCluster(t)
			content, err := os.ReadFile(filepath.Join(s.Root(), "deploy/kubernetes", manifest))
			require.NoError(t, err)
			var w workload
			require.NoError(t, yaml.Unmarshal(content, &w))
			require.Greater(t, w.Spec.Replicas, 1)
			s.roll(w)
		})
	}
}

// roll replaces each pod as Kubernetes would: a StatefulSet stops one and starts it
// again on its volume, and a Deployment starts a new one before it stops an old one.
func (s *scene) roll(w workload) {
	pod := w.Spec.Template.Spec
	for _, variable := range pod.Containers[0].Env {
		s.env[variable.Name] = variable.Value
	}
	old := s.startReady(w.Spec.Replicas)
	s.addTag(old[0], `{"biz_tag": "order"}`)
	surge := w.Kind == "Deployment"
	var addrs []string
	successors := map[*testbed.Node]*testbed.Node{}
	for _, node := range old {
		addrs, successors[node] = append(addrs, node.Addr), node
		if surge {
			successors[node] = s.prepare()
			addrs = append(addrs, successors[node].Addr)
		}
	}
	proxy := s.StartHAProxy(addrs, pod.Containers[0].proxyDirectives()...)
	for _, successor := range successors {
		if !successor.Running() {
			proxy.WaitStatus(successor.Addr, "DOWN")
		}
	}
	client, paths := s.NewClient(proxy.Addr), []string{orders, snowflake}
	traffic := s.startCallers(len(paths), func(i int) outcome { return s.ask(client, paths[i], loadCount) })

	stop := func(node *testbed.Node) {
		began := time.Now()
		require.Zero(s.t, node.Stop())
		require.Less(s.t, time.Since(began), time.Duration(pod.GraceSeconds)*time.Second)
	}
	for _, node := range old {
		if !surge {
			stop(node)
		}
		successors[node].Start()
		proxy.WaitStatus(successors[node].Addr, "UP")
		time.Sleep(time.Duration(w.Spec.MinReadySeconds) * time.Second)
		if surge {
			stop(node)
		}
	}
	traffic.requireNoFailure()
}
