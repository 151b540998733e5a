package deploy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runsUnderCompose(t *testing.T, img image) {
	e := composeUp(t, img, "docker-compose.yml")
	checkProject(t, e, img)
	first := takeOfEachKind(t, e.nodes["frond-1"])
	assert.Equal(t, int64(1), first[0])
	assert.Greater(t, takeOfEachKind(t, e.nodes["frond-2"])[0], first[0])
	for name := range e.nodes {
		assert.Regexp(t, `^\d+\n$`, run(t, "", nil, e.bed.RedisCLI(e.addrs[name+":6379"], "INCR", "demo").Args...), name)
	}

	status, output := e.nodes["frond-1"].Run("tag", "add", "invoice", "--strict", "--digits=6", "--date=YYYY", "--time-zone=Asia/Shanghai")
	require.Zero(t, status, output)
	e.await("the other node to serve the new tag", func() error { return e.nodes["frond-2"].Take("/api/segment/get/invoice", 1).Err() })

	// What the fixed name and the volume are for.
	e.servers["etcd"].Kill()
	node := e.nodes["frond-1"]
	require.Zero(t, node.Stop())
	node.Start()
	node.WaitReady()
	again := takeOfEachKind(t, node)
	assert.Greater(t, again[0], first[0])
	assert.Greater(t, again[1], first[1])
}

func failsOverUnderCompose(t *testing.T, img image) {
	e := composeUp(t, img, "docker-compose.ha.yml")
	checkProject(t, e, img)
	status := func(name string) string {
		return "SELECT variable_value FROM performance_schema.global_status WHERE variable_name = 'Rpl_semi_sync_source_" + name + "'"
	}
	e.awaitAnswer("mysql-1", status("clients"), "2")
	e.awaitAnswer("mysql-1", status("status"), "ON")
	for _, replica := range []string{"mysql-2", "mysql-3"} {
		e.awaitAnswer(replica, "SELECT @@super_read_only AND LOCATE(@@server_uuid, @@gtid_executed) = 0", "1")
	}

	// Each batch is more than any buffer holds, and so needs a commit.
	var last int64
	takeBatches := func(count int) {
		for name, node := range e.nodes {
			var ids []int64
			e.await("IDs from "+name, func() (err error) {
				ids, err = node.Take("/api/segment/get/demo", count).IDs()
				return err
			})
			assert.Greater(t, slices.Max(ids), last)
			last = slices.Max(ids)
		}
	}
	takeBatches(2000)
	e.awaitAnswer("mysql-3", "SELECT max_id > 4000 FROM frond.leaf_alloc", "1")

	e.servers["mysql-1"].Kill()
	e.servers["etcd-1"].Kill()
	follow := regexp.MustCompile(`exec mysql-3 .*-e \\\s+"(STOP REPLICA.*)"`).FindStringSubmatch(read(t, root, "docs/deployment.md"))
	require.NotNil(t, follow, "docs/deployment.md no longer shows how mysql-3 follows the new primary")
	require.NoError(t, execute(e.rootDSN("mysql-3"), e.localize("mysql-3", follow[1])))
	require.NoError(t, execute(e.rootDSN("mysql-2"), read(t, root, "deploy/compose/promote.sql")))
	takeBatches(100000)
	e.awaitAnswer("mysql-2", status("clients"), "1")
	e.awaitAnswer("mysql-2", status("status"), "ON")
	e.awaitAnswer("mysql-3", "SELECT max_id > 200000 FROM frond.leaf_alloc", "1")

	// The roles outlast a restart.
	e.servers["mysql-2"].Stop()
	e.servers["mysql-2"].Launch()
	e.awaitAnswer("mysql-2", "SELECT NOT @@read_only AND @@rpl_semi_sync_source_enabled", "1")
	e.awaitAnswer("mysql-2", status("clients"), "1")
}

// checkProject checks what matters only to a real engine.
func checkProject(t *testing.T, e *engine, img image) {
	for name, service := range e.project.Services {
		var published []string
		for _, port := range service.Ports {
			assert.Equal(t, "127.0.0.1", port.HostIP, name)
			published = append(published, fmt.Sprint(":", port.Target))
		}
		for _, volume := range service.Volumes {
			assert.NotContains(t, volume.Target, ".cnf", "MySQL ignores an option file that is mounted from Windows")
		}
		var listens []string
		env, dataDir := e.environment(service), img.env["FROND_DATA_DIR"]
		switch {
		case isMySQL(service):
			dataDir = "/var/lib/mysql"
		case isEtcd(service):
			dataDir = env["ETCD_DATA_DIR"]
			assert.NotEmpty(t, env["ETCD_AUTO_COMPACTION_RETENTION"], name)
			_, version, _ := strings.Cut(service.Image, ":")
			assert.Contains(t, read(t, root, "tools/go.mod"), "go.etcd.io/etcd/server/v3 "+version, "the version that the tests run")
		default:
			assert.Equal(t, name, env["FROND_NODE_NAME"])
			listens = []string{img.env["FROND_LISTEN"], env["FROND_REDIS_LISTEN"]}
			for server := range e.servers {
				assert.Equal(t, types.ServiceConditionHealthy, service.DependsOn[server].Condition, "%s on %s", name, server)
			}
			assertNoWarningAboutSettings(t, e.nodes[name].Log())
		}
		assert.Equal(t, listens, published, name)
		assert.True(t, slices.ContainsFunc(service.Volumes, func(v types.ServiceVolumeConfig) bool {
			return v.Type == types.VolumeTypeVolume && v.Source == name && v.Target == dataDir
		}), "%s keeps %s on no volume of its own", name, dataDir)
	}
}

// A misspelt variable is only a warning, which would go unnoticed.
func assertNoWarningAboutSettings(t *testing.T, log string) {
	t.Helper()
	assert.NotRegexp(t, `(?i)warn.*FROND_`, log)
}
