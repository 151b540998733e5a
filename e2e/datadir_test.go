package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/frond-id/frond/internal/testbed"
)

func workerFile(node *testbed.Node) string { return filepath.Join(node.DataDir(), "worker.json") }

func (s *scene) readWorkerFile(node *testbed.Node) []byte {
	s.t.Helper()
	content, err := os.ReadFile(workerFile(node))
	require.NoError(s.t, err)
	return content
}

func TestW02RestartWithoutEtcdServesFromTheWorkerFile(t *testing.T) {
	s := newScene(t)
	etcd := s.ownEtcd(1)
	node := s.start()
	worker := s.worker(node)
	s.startLoad(snowflake, node)

	// A frozen etcd makes calls hang, where a dead one refuses them.
	for _, breakEtcd := range []func(){etcd.Freeze, etcd.Kill} {
		breakEtcd()
		for _, end := range []func(){func() { require.Zero(t, node.Stop()) }, node.Kill} {
			end()
			node.Launch()
			require.Equal(t, worker, workerOf(s.takeWithin(2*time.Second, node, snowflake)))
		}
	}
	etcd.Start()
	s.requireKeepsSlot(node, worker)
}

func TestW03WithoutEtcdOrASoundWorkerFileNoIDIsGuessed(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	etcd := s.ownEtcd(1)
	damages := []func(file []byte) []byte{
		func([]byte) []byte { return nil },
		func(file []byte) []byte { return file[:len(file)/2] },
		func(file []byte) []byte { return bytes.Repeat([]byte{0xff}, len(file)) },
		func([]byte) []byte { return []byte("{}") },
		// Still well-formed, but for a worker ID that the node never held.
		func(file []byte) []byte {
			return regexp.MustCompile(`(:\s*)10\d\d\b`).ReplaceAll(file, []byte("${1}1000"))
		},
	}
	nodes := s.startReady(len(damages))
	etcd.Kill()
	for i, damage := range damages {
		nodes[i].Kill()
		sound := s.readWorkerFile(nodes[i])
		require.NotEqual(t, sound, damage(sound))
		require.NoError(t, os.WriteFile(workerFile(nodes[i]), damage(sound), 0o600))
		nodes[i].Start()
	}
	nodes = append(nodes, s.start())
	s.requireUnavailableFor(6*time.Second, snowflake, nodes...)

	etcd.Start()
	workers := map[int64]bool{}
	for _, node := range nodes {
		workers[s.worker(node)] = true
	}
	require.Len(t, workers, len(nodes))
}

func TestW05CopiedDirectoryNeverUsesTheSlot(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	etcd := s.ownEtcd(1)
	original := s.start()
	worker := s.worker(original)
	// The same name too, as on machines made from one image.
	startCopy := func() *testbed.Node {
		node := s.prepare(testbed.Env{"FROND_NODE_NAME": nameOf(original)})
		original.Freeze()
		s.CopyDir(original.DataDir(), node.DataDir())
		original.Thaw()
		node.Start()
		return node
	}
	traffic := s.startLoad(snowflake, original)

	require.NotEqual(t, worker, s.worker(startCopy()))
	etcd.Kill()
	offline := startCopy()
	s.requireUnavailableFor(3*time.Second, snowflake, offline)
	etcd.Start()
	require.NotEqual(t, worker, s.worker(offline))
	s.requireKeepsSlot(original, worker)
	traffic.requireNoFailure()

	t.Log("a copy at the very path of the original, as on another machine")
	original.Kill()
	aside := s.NewDir("aside")
	s.CopyDir(original.DataDir(), aside)
	// The old files stay, so that the new ones cannot get their inode numbers.
	require.NoError(t, os.Rename(original.DataDir(), filepath.Join(s.NewDir("old"), "data")))
	s.CopyDir(aside, original.DataDir())
	original.Start()
	require.NotEqual(t, worker, s.worker(original))
}

func TestW05SecondProcessOnOneDirectoryRefusesToStart(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	first := s.startReady(1)[0]
	traffic := s.startLoad(snowflake, first)
	second := s.prepare(testbed.Env{"FROND_DATA_DIR": first.DataDir(), "FROND_NODE_NAME": nameOf(first)})
	output := s.requireRefusesToStart(second)
	require.Contains(t, output, first.DataDir())
	require.Contains(t, output, "in use")
	traffic.requireNoFailure()
}

// limitFiles makes every write of node past the first size bytes of a file fail,
// as on a full disk. Unlike permissions, that binds root too.
func (s *scene) limitFiles(node *testbed.Node, size uint64) {
	s.t.Helper()
	require.NoError(s.t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestW13UnwritableDirectoryGives503RatherThanAnUnrecordedID(t *testing.T) {
	t.Parallel()
	// The database stays well, so the directory alone must stop the node.
	s := newScene(t).useDatabase(shared.mysql)
	s.env["FROND_SNOWFLAKE_REGISTRY"] = "database"
	node := s.startReady(1)[0]
	s.addTag(node, smallOrders)
	buffered := s.warm(node).Buffered
	traffic := s.startLoad(snowflake, node)
	traffic.awaitProgress()

	s.limitFiles(node, 0)
	s.requireUnavailable(s.drain(node, orders, buffered))
	s.eventually("snowflake IDs stop", func() bool { return traffic.failed.Load() > 0 })
	s.requireUnavailable(*traffic.failure.Load())
	mark := regexp.MustCompile(`"mark_ms":\s*(\d+)`).FindSubmatch(s.readWorkerFile(node))
	require.NotNil(t, mark, "the worker file has lost its mark")
	markMs, err := strconv.ParseInt(string(mark[1]), 10, 64)
	require.NoError(t, err)
	require.LessOrEqual(t, timeOf(s.ledger(snowflake).Highest()).UnixMilli(), markMs)

	s.limitFiles(node, unix.RLIM_INFINITY)
	s.takeWithin(patience, node, orders)
	traffic.awaitProgress()
}

func TestS18ClusterNodeWithoutItsStoreSettingsRefusesToStart(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.startReady(1)[0]
	node.Stop()
	whole := node.Env

	for _, missing := range [][]string{{"FROND_MYSQL_DSN"}, {"FROND_ETCD_ENDPOINTS"}, {"FROND_MYSQL_DSN", "FROND_ETCD_ENDPOINTS"}} {
		node.Env = whole.With()
		for _, name := range missing {
			delete(node.Env, name)
		}
		require.Regexp(t, "(?i)"+strings.Split(missing[0], "_")[1], s.requireRefusesToStart(node))
	}
	node.Env = whole
	node.Start()
	node.WaitReady()
}
