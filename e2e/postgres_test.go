package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// withAndWithoutEtcd runs a test on both kinds of cluster.
func withAndWithoutEtcd(t *testing.T, test func(*testing.T, *scene)) {
	t.Parallel()
	t.Run("etcd", func(t *testing.T) {
		t.Parallel()
		test(t, newScene(t).useEtcd(shared.etcd))
	})
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		s := newScene(t)
		s.env["FROND_SNOWFLAKE_REGISTRY"] = "database"
		test(t, s)
	})
}

func TestPostgresStandbyPromotedAfterLosingCommitsRepeatsNoID(t *testing.T) {
	withAndWithoutEtcd(t, func(t *testing.T, s *scene) {
		primary := s.StartPostgres()
		s.useDatabase(primary)
		standby := primary.StartStandby()
		s.env = s.env.With(s.db.Via(standby.Addr + "," + primary.Addr).Env())
		nodes := s.startReady(3)
		doomed, survivor, idle := nodes[0], nodes[1], nodes[2]
		paths := append(s.addKinds(idle), snowflake)
		s.addTag(idle, `{"biz_tag": "warm", "step": 10000000}`)
		warm := s.startLoad(segment("warm"), survivor)
		warm.awaitProgress()
		takeOfEach := func(nodes ...*testbed.Node) {
			for _, node := range nodes {
				for _, path := range paths {
					s.takeWithin(patience, node, path)
					s.take(node, path, 500)
				}
			}
		}
		takeOfEach(doomed, survivor)
		standby.Detach(primary)
		takeOfEach(survivor, doomed)

		// The node that took the last of the lost ranges is gone, and the one that
		// knows nothing of them asks first.
		doomed.Kill()
		primary.Kill()
		highest := s.ledger(orders).Highest()
		require.Less(t, s.db.On(standby).MaxID("order"), highest, "no commit is lost")
		standby.Promote()
		require.Greater(t, s.takeWithin(patience, idle, orders), highest)
		takeOfEach(idle, survivor, s.startReady(1)[0])
		warm.requireNoFailure()
	})
}

func TestPostgresBehindPgBouncerServesEachKindAndHealsARewind(t *testing.T) {
	withAndWithoutEtcd(t, func(t *testing.T, s *scene) {
		server := s.StartPostgres()
		s.useDatabase(server)
		s.env = s.env.With(s.db.StartPgBouncer().Env())
		nodes := s.startReady(2)
		for _, path := range append(s.addKinds(nodes[0]), snowflake) {
			s.takeWithin(patience, nodes[1], path)
			s.startLoad(path, nodes...).requireNoFailure()
		}
		require.Contains(t, nodes[1].Call(http.MethodGet, "/api/admin/tags?q=SERI", "").Body, `"serial"`)
		s.run(s.prepare(), 0, "check")

		t.Log("max_id is set back by hand, and a new node fetches first")
		highest := s.ledger(orders).Highest()
		s.db.SetMaxID("order", 1)
		require.Greater(t, s.takeWithin(patience, s.start(), orders), highest)

		t.Log("the server crashes under load")
		traffic := s.startLoad(orders, nodes...)
		traffic.awaitProgress()
		server.Kill()
		s.take(nodes[0], snowflake, 1)
		server.Start()
		traffic.awaitProgress()
	})
}

func TestPostgresWithTLSAClientCertificateAndAnOddPassword(t *testing.T) {
	t.Parallel()
	const password = `p@ss:/?# %"\`
	s := newScene(t)
	certificates := s.NewCertificates()
	s.useDatabase(s.StartPostgresWithTLS(certificates))
	s.db.Exec("ALTER USER " + s.db.User + " PASSWORD '" + password + "'")
	url := "jdbc:postgresql://" + s.db.Addr + "/" + s.db.Name + "?user=" + s.db.User
	own := "&sslcert=" + certificates.Cert + "&sslkey=" + certificates.Key
	s.env = s.env.With(testbed.Env{"FROND_POSTGRES_DSN": url + own + "&ssl=true&sslrootcert=" + certificates.CA, "FROND_POSTGRES_PASSWORD": password})
	node := s.startReady(1)[0]
	s.addTag(node, smallOrders)
	s.startLoad(orders, node).requireNoFailure()

	for options, reason := range map[string]string{
		own + "&ssl=true&sslrootcert=" + s.NewCertificates().CA: "unknown authority",
		"&sslmode=require": "client certificate",
		"&sslmode=disable": "needs TLS",
	} {
		output := s.requireRefusesToStart(s.prepare(testbed.Env{"FROND_POSTGRES_DSN": url + options}))
		require.Contains(t, output, reason)
		require.NotContains(t, output, "p@ss")
	}
}
