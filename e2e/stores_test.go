package e2e

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func TestEtcdWithUserPasswordAndTLS(t *testing.T) {
	t.Parallel()
	const password, wrongPassword = "opens-etcd", "opens-nothing"
	s := newScene(t).useDatabase(shared.mysql)
	etcd := s.StartEtcd(testbed.EtcdSpec{TLS: new(s.NewCertificates()), Password: password})
	s.useEtcd(etcd)
	node := s.startReady(1)[0]
	s.addTag(node, smallOrders)
	s.warm(node)
	s.awaitFenceAboveIssued()
	worker := s.worker(node)

	t.Log("a restart of etcd voids the node's login")
	etcd.Kill()
	etcd.Start()
	s.take(node, orders, 1)
	s.eventually("a fetch is served", func() bool { return s.try(node, orders, 1000).served() })
	s.awaitFenceAboveIssued()
	s.requireKeepsSlot(node, worker)
	require.NotContains(t, node.Log(), password)

	output := s.requireRefusesToStart(s.prepare(testbed.Env{"FROND_ETCD_PASSWORD": wrongPassword}))
	require.Contains(t, output, "password")
	require.NotContains(t, output, wrongPassword)

	t.Log("a server that another authority signed is not trusted")
	require.Contains(t, s.requireRefusesToStart(s.prepare(testbed.Env{"FROND_ETCD_TLS_CA": s.NewCertificates().CA})), "etcd.tls_ca")
}

func TestMySQLWithTLSAndAClientCertificate(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	certificates := s.NewCertificates()
	s.useDatabase(s.StartMySQL(certificates.MySQLFlags()...))
	s.db.Exec("ALTER USER " + s.db.User + " REQUIRE X509")
	tls := testbed.Env{
		"FROND_MYSQL_TLS_CA":   certificates.CA,
		"FROND_MYSQL_TLS_CERT": certificates.Cert,
		"FROND_MYSQL_TLS_KEY":  certificates.Key,
	}
	node := s.start(tls)
	s.addTag(node, smallOrders)
	s.startLoad(orders, node).requireNoFailure()

	t.Log("a server that another authority signed is not trusted")
	status, output := s.prepare(tls, testbed.Env{"FROND_MYSQL_TLS_CA": s.NewCertificates().CA}).Run("check")
	require.Equal(t, 1, status, output)
	require.Contains(t, output, "does not trust")

	t.Log("JDBC's options for TLS are honoured")
	s.db.Exec("ALTER USER " + s.db.User + " REQUIRE NONE")
	for _, test := range []struct {
		options, authority string
		status             int
	}{
		{"useSSL=true", "", 0}, {"", "", 0}, {"useSSL=false", "", 1},
		{"sslMode=VERIFY_IDENTITY", "", 1}, {"useSSL=true&verifyServerCertificate=true", "", 1}, {"sslMode=VERIFY_CA", certificates.CA, 0},
	} {
		env := s.asInLeafsProperties(test.options).With(testbed.Env{"FROND_MYSQL_TLS_CA": test.authority})
		status, output := s.prepare(env).Run("check")
		require.Equal(t, test.status, status, "%s\n%s", test.options, output)
		require.Equal(t, test.status == 1, strings.Contains(output, "TLS to the database fails"), output)
	}
}

func TestBadSettingsStopTheStartWithTheirReason(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	occupant, err := net.Listen("tcp", s.FreeAddr())
	require.NoError(t, err)
	defer occupant.Close()
	wrongPassword, wrongDatabase := s.db, s.db
	wrongPassword.Password = s.db.Password + "x"
	wrongDatabase.Name = "nowhere"

	for _, test := range []struct {
		env    testbed.Env
		reason string
	}{
		{testbed.Env{"FROND_MYSQL_DSN": "frond:" + s.db.Password + "@" + s.db.Addr}, `(?i)mysql.dsn`},
		{wrongPassword.Env(), `(?i)denied|password`},
		{wrongDatabase.Env(), `(?i)database`},
		{testbed.Env{"FROND_LISTEN": occupant.Addr().String()}, `in use`},
	} {
		output := s.requireRefusesToStart(s.prepare(test.env))
		require.Regexp(t, test.reason, output)
		require.NotContains(t, output, s.db.Password)
	}
	require.Empty(t, s.etcdValue(workerKey(1023, "slot")), "a start that fails must tie up no slot")
}

func TestNodeWithOneSharedStoreFallsBackOnNoPrivateOne(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	onMySQL, onEtcd := s.start(s.NewDatabase(shared.mysql).Env()), s.start(shared.etcd.NewPrefix().Env())

	s.addTag(onMySQL, smallOrders)
	s.take(onMySQL, orders, 1)
	off := onMySQL.Take(snowflake, 1)
	s.requireProblem(off, http.StatusNotImplemented, "not_configured")
	require.Regexp(t, `(?i)etcd.endpoints`, off.Body)

	s.worker(onEtcd)
	off = onEtcd.Take(segment("demo"), 1)
	s.requireProblem(off, http.StatusNotImplemented, "not_configured")
	require.Regexp(t, `(?i)mysql.dsn`, off.Body)
}

func TestF04DatabaseThatTakesMostOfASecondForEachStatementStillServes(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		link, throughLink := s.linkToDatabase()
		node := s.start(throughLink)
		s.addTag(node, smallOrders)
		s.warm(node)
		link.Delay(800 * time.Millisecond)
		stored := s.db.MaxID("order")
		s.eventually("an ID of a new range is served", func() bool {
			o := s.try(node, orders, 50)
			return o.served() && o.ids[0] >= stored
		})
		require.NotContains(t, node.Log(), "SQL is unavailable")
	})
}
