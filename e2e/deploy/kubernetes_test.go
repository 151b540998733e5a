package deploy

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

type workload struct {
	Spec struct {
		Template struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct {
				GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
				Security     struct {
					FSGroup int `yaml:"fsGroup"`
				} `yaml:"securityContext"`
				Containers []container
			}
		}
	}
}

type container struct {
	Env       []struct{ Name, Value string }
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Mounts    []struct {
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	Get           struct{ Path string } `yaml:"httpGet"`
	PeriodSeconds int                   `yaml:"periodSeconds"`
	Failures      int                   `yaml:"failureThreshold"`
}

type service struct {
	Spec struct{ Selector map[string]string }
}

func runsUnderKubernetes(t *testing.T, img image) {
	selector := readYAML[service](t, "deploy/kubernetes/service.yaml").Spec.Selector
	for file, reserve := range map[string]string{"statefulset.yaml": "", "deployment.yaml": "0s"} {
		template := readYAML[workload](t, "deploy/kubernetes/"+file).Spec.Template
		pod, frond := template.Spec, template.Spec.Containers[0]
		assert.Equal(t, selector, template.Metadata.Labels, file)
		assert.Equal(t, img.env["FROND_DATA_DIR"], frond.Mounts[0].Path, file)
		assert.Equal(t, img.find(t, `USER \d+:(.*)`), strconv.Itoa(pod.Security.FSGroup), file)

		env := testbed.Env{}
		for _, variable := range frond.Env {
			env[variable.Name] = variable.Value
		}
		assert.Equal(t, reserve, env["FROND_SNOWFLAKE_RESERVE"], file)
		delay, err := time.ParseDuration(env["FROND_SHUTDOWN_DELAY"])
		require.NoError(t, err, file)
		assert.Greater(t, int(delay.Seconds()), frond.Readiness.PeriodSeconds*frond.Readiness.Failures, file)
		assert.Less(t, int(delay.Seconds()), pod.GraceSeconds, file)

		node := img.newNode(testbed.New(t), env)
		node.Start()
		node.WaitReady()
		for _, p := range []probe{frond.Readiness, frond.Liveness} {
			assert.Equal(t, "ok", node.Call(http.MethodGet, p.Get.Path, "").Body, file)
		}
		assertNoWarningAboutSettings(t, node.Log())
	}
}
