package etcdstore_test

import (
	"crypto/tls"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/frond-id/frond/dao/etcdstore"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

func openWith(t *testing.T, settings etcdstore.Settings) *etcdstore.Store {
	settings.Prefix, settings.Log = "/frond", zap.NewNop()
	store := etcdstore.Open(settings)
	store.Join(cluster.EtcdRecord{})
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// verdict returns what callers are told once the store has had time to connect.
func verdict(t *testing.T, store *etcdstore.Store, want string) {
	t.Helper()
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, problem.Detail(store.MayWrite(t.Context())), want)
	}, 10*time.Second, 50*time.Millisecond)
}

func awaitAnswer(t *testing.T, store *etcdstore.Store) {
	t.Helper()
	require.Eventually(t, func() bool { return store.MayWrite(t.Context()) == nil }, 20*time.Second, 20*time.Millisecond)
}

func TestD14MemberThatIsCutOffOrFrozenFailsAtMostOneCall(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*testbed.Etcd, *testbed.Process){
		"cut off": (*testbed.Etcd).Isolate,
		"frozen":  func(_ *testbed.Etcd, member *testbed.Process) { member.Freeze() },
	} {
		t.Run(name, func(t *testing.T) {
			etcd := testbed.New(t).StartEtcd(testbed.EtcdSpec{Members: 3, Divisible: true})
			leader, follower := etcd.Leader(), etcd.Members[0]
			if follower == leader {
				follower = etcd.Members[1]
			}
			endpoints := []string{follower.Addr, leader.Addr}
			running := openWith(t, etcdstore.Settings{Endpoints: endpoints})
			awaitAnswer(t, running)

			spoil(etcd, follower)
			failures := 0
			for began := time.Now(); time.Since(began) < 3*time.Second; time.Sleep(10 * time.Millisecond) {
				if running.MayWrite(t.Context()) != nil {
					failures++
				}
			}
			assert.LessOrEqual(t, failures, 1)
			assert.NoError(t, openWith(t, etcdstore.Settings{Endpoints: endpoints}).MayWrite(t.Context()), "a new node's first write")
			if name == "cut off" {
				verdict(t, openWith(t, etcdstore.Settings{Endpoints: endpoints[:1]}), "has no leader")
			}
		})
	}
}

func TestUnreachableAndFrozenAreToldApart(t *testing.T) {
	t.Parallel()
	etcd := testbed.New(t).StartEtcd(testbed.EtcdSpec{})
	store := openWith(t, etcdstore.Settings{Endpoints: etcd.Endpoints()})
	awaitAnswer(t, store)
	etcd.Freeze()
	verdict(t, store, "slow or frozen")
	etcd.Kill()
	verdict(t, store, "etcd does not answer; restore it")
	assert.Error(t, store.Err())
	etcd.Start()
	awaitAnswer(t, store)
	assert.NoError(t, store.Err())
}

func TestF13WrongTLSSettingsAreNamed(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	own, other := bed.NewCertificates(), bed.NewCertificates()
	etcd := bed.StartEtcd(testbed.EtcdSpec{TLS: &own, Flags: []string{"--client-cert-auth", "--trusted-ca-file=" + own.CA}})
	for _, test := range []struct {
		endpoint string
		tls      *tls.Config
		want     string
	}{
		{etcd.Endpoints()[0], other.ClientConfig(), "does not trust etcd's certificate"},
		{etcd.Endpoints()[0], own.ClientConfig(), "etcd.tls_cert"},
		{etcd.Members[0].Addr, nil, "if it wants TLS"},
		{server.Members[0].Addr, own.ClientConfig(), "does not speak TLS"},
	} {
		verdict(t, openWith(t, etcdstore.Settings{Endpoints: []string{test.endpoint}, TLS: test.tls}), test.want)
	}
	pair, err := tls.LoadX509KeyPair(own.Cert, own.Key)
	require.NoError(t, err)
	right := own.ClientConfig()
	right.Certificates = []tls.Certificate{pair}
	awaitAnswer(t, openWith(t, etcdstore.Settings{Endpoints: etcd.Endpoints(), TLS: right}))
}

func TestAuthentication(t *testing.T) {
	t.Parallel()
	etcd := testbed.New(t).StartEtcd(testbed.EtcdSpec{Password: "secret"})
	as := func(t *testing.T, user, password string) *etcdstore.Store {
		return openWith(t, etcdstore.Settings{Endpoints: etcd.Endpoints(), User: user, Password: password})
	}
	for user, right := range map[string]clientv3.PermissionType{"reader": clientv3.PermissionType(clientv3.PermRead), "writer": clientv3.PermissionType(clientv3.PermReadWrite)} {
		_, err := etcd.Client.RoleAdd(t.Context(), user)
		require.NoError(t, err)
		_, err = etcd.Client.RoleGrantPermission(t.Context(), user, "/frond/", "/frond0", right)
		require.NoError(t, err)
		_, err = etcd.Client.UserAdd(t.Context(), user, "secret")
		require.NoError(t, err)
		_, err = etcd.Client.UserGrantRole(t.Context(), user, user)
		require.NoError(t, err)
	}

	t.Run("F13 a wrong password and a missing right are told apart", func(t *testing.T) {
		verdict(t, as(t, "writer", "wrong"), "user or password")
		verdict(t, as(t, "", ""), "user or password")
		verdict(t, as(t, "reader", "secret"), "lacks a right")
	})

	t.Run("a node that runs on costs no password check", func(t *testing.T) {
		logins := func() string {
			response, err := http.Get(etcd.Endpoints()[0] + "/metrics")
			require.NoError(t, err)
			defer func() { _ = response.Body.Close() }()
			text, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			line := regexp.MustCompile(`grpc_server_started_total\{grpc_method="Authenticate".*`).Find(text)
			require.NotEmpty(t, line)
			return string(line)
		}
		store := as(t, "writer", "secret")
		awaitAnswer(t, store)
		registry := store.Registry()
		runFor := func(span time.Duration) (kept bool) {
			for began := time.Now(); time.Since(began) < span; time.Sleep(500 * time.Millisecond) {
				attendance, err := registry.Announce(t.Context(), snowflake.Presence{Token: "T", Slot: 1, Clock: clock.Reading{Wall: time.Now(), At: time.Now()}})
				require.NoError(t, err)
				_, err = store.Measure(t.Context())
				require.NoError(t, err)
				kept = attendance.Kept
			}
			return kept
		}
		runFor(2 * time.Second)
		before := logins()
		assert.True(t, runFor(snowflake.PresenceLife+time.Second))
		assert.Equal(t, before, logins())
	})
}

func TestF05FullEtcdIsNamedAndStaysAnErrorThoughItAnswersReads(t *testing.T) {
	t.Parallel()
	etcd := testbed.New(t).StartEtcd(testbed.EtcdSpec{Flags: []string{"--quota-backend-bytes=2000000", "--backend-batch-limit=1"}})
	store := openWith(t, etcdstore.Settings{Endpoints: etcd.Endpoints()})
	awaitAnswer(t, store)
	fresh, err := store.Measure(t.Context())
	require.NoError(t, err)
	assert.Empty(t, fresh.Warning())
	assert.False(t, fresh.Compacted)

	warned := false
	var last *clientv3.PutResponse
	for {
		put, err := etcd.Client.Put(t.Context(), "/filler", strings.Repeat("x", 50_000))
		if err != nil {
			break
		}
		capacity, err := store.Measure(t.Context())
		require.NoError(t, err)
		last, warned = put, warned || strings.Contains(capacity.Warning(), "nearly full")
	}
	assert.True(t, warned, "a warning comes first")
	assert.ErrorIs(t, store.MayWrite(t.Context()), etcdstore.ErrFull)
	_, _, err = store.Registry().Layout(t.Context())
	assert.NoError(t, err)
	assert.ErrorContains(t, store.Err(), "etcd is full")

	_, err = etcd.Client.Compact(t.Context(), last.Header.Revision, clientv3.WithCompactPhysical())
	require.NoError(t, err)
	full, err := store.Measure(t.Context())
	require.NoError(t, err)
	assert.True(t, full.Full && full.Compacted, "%+v", full)

	_, err = etcd.Client.Defragment(t.Context(), etcd.Endpoints()[0])
	require.NoError(t, err)
	_, err = etcd.Client.AlarmDisarm(t.Context(), &clientv3.AlarmMember{})
	require.NoError(t, err)
	go store.Keep(t.Context())
	assert.Eventually(t, func() bool { return store.Err() == nil }, 20*time.Second, 20*time.Millisecond)
}
