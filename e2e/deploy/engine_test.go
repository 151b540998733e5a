package deploy

import (
	"database/sql"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"
	_ "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// engine does for a compose file what Docker and the images' entry points do,
// with local processes and each container's ports moved to loopback.
type engine struct {
	t       *testing.T
	bed     *testbed.Bed
	project *types.Project
	// addrs maps "service:port" to its address on loopback.
	addrs   map[string]string
	servers map[string]*testbed.Process
	nodes   map[string]*testbed.Node
}

func isMySQL(s types.ServiceConfig) bool { return s.Image == "mysql:8.4" }

func isEtcd(s types.ServiceConfig) bool {
	return strings.HasPrefix(s.Image, "gcr.io/etcd-development/etcd:")
}

// composeUp starts every service of a file and waits until each is healthy.
func composeUp(t *testing.T, img image, file string) *engine {
	options, err := cli.NewProjectOptions([]string{filepath.Join(root, file)})
	require.NoError(t, err)
	project, err := options.LoadProject(t.Context())
	require.NoError(t, err)
	e := &engine{t: t, bed: testbed.New(t), project: project,
		addrs: map[string]string{}, servers: map[string]*testbed.Process{}, nodes: map[string]*testbed.Node{}}
	for name := range project.Services {
		for _, port := range []string{":3306", ":2379", ":2380", ":6379"} {
			e.addrs[name+port] = e.bed.FreeAddr()
		}
	}

	for name, service := range project.Services {
		switch {
		case isMySQL(service):
			e.servers[name] = e.launchMySQL(service)
		case isEtcd(service):
			e.servers[name] = e.launchEtcd(service)
		default:
			require.NotNil(t, service.Build, "%s has an unknown image", name)
			e.nodes[name] = img.newNode(e.bed, e.environment(service).With(testbed.Env{"FROND_REDIS_LISTEN": e.addrs[name+":6379"]}))
		}
	}
	for name := range e.servers {
		e.await(name+" to be healthy", func() error { return e.checkHealth(project.Services[name]) })
	}
	for _, node := range e.nodes {
		node.Start()
	}
	for name, node := range e.nodes {
		node.WaitReady()
		require.Zero(t, img.checkHealth(t, node), name)
	}
	return e
}

func (e *engine) launch(service types.ServiceConfig, env testbed.Env, line ...string) *testbed.Process {
	server := e.bed.NewProcess(service.Name, func(dir string) *exec.Cmd { return command(dir, env, line...) })
	server.Launch()
	return server
}

func (e *engine) await(what string, try func() error) {
	e.t.Helper()
	require.EventuallyWithT(e.t, func(c *assert.CollectT) { assert.NoError(c, try()) },
		90*time.Second, 100*time.Millisecond, "waiting for %s", what)
}

func (e *engine) mysqlPort(service string) string {
	_, port, _ := net.SplitHostPort(e.addrs[service+":3306"])
	return port
}

// localize rewrites the addresses in text, as the given service means them.
func (e *engine) localize(service, text string) string {
	var pairs []string
	for inside, local := range e.addrs {
		name, port, _ := strings.Cut(inside, ":")
		pairs = append(pairs, inside, local)
		if name == service {
			pairs = append(pairs, "0.0.0.0:"+port, local, "127.0.0.1:"+port, local)
		}
		pairs = append(pairs, "'"+name+"', SOURCE_PORT = 3306", "'127.0.0.1', SOURCE_PORT = "+e.mysqlPort(name))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (e *engine) environment(service types.ServiceConfig) testbed.Env {
	env := testbed.Env{}
	for name, value := range service.Environment {
		env[name] = e.localize(service.Name, *value)
	}
	return env
}

func (e *engine) launchEtcd(service types.ServiceConfig) *testbed.Process {
	require.Equal(e.t, types.ShellCommand{"/usr/local/bin/etcd"}, service.Command)
	return e.launch(service, e.environment(service).With(testbed.Env{"ETCD_DATA_DIR": "data"}), e.bed.EtcdServer())
}

// mounted returns the files that a service mounts in dir, in the order of their names there.
func (e *engine) mounted(service types.ServiceConfig, dir string) (texts []string) {
	byTarget := map[string]string{}
	for _, volume := range service.Volumes {
		if filepath.Dir(volume.Target) == dir {
			byTarget[volume.Target] = e.localize(service.Name, read(e.t, volume.Source))
		}
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		texts = append(texts, byTarget[target])
	}
	return texts
}

// launchMySQL follows the first run of the mysql image: initialise, start
// without networking, create accounts, run the mounted scripts, start again.
func (e *engine) launchMySQL(service types.ServiceConfig) *testbed.Process {
	t, dir := e.t, e.bed.NewDir(service.Name)
	var options []string
	if service.Entrypoint != nil {
		require.Equal(t, types.ShellCommand{"docker-entrypoint.sh", "mysqld"}, service.Entrypoint[:2])
		options = service.Entrypoint[2:]
	}
	settings := fmt.Sprintf("[mysqld]\ndatadir=%[1]s/data\nsocket=%[1]s/socket\nbind_address=127.0.0.1\nport=%[2]s\n"+
		"skip_name_resolve\nloose_mysqlx=OFF\ninnodb_use_native_aio=OFF\n", dir, e.mysqlPort(service.Name))
	if os.Geteuid() == 0 {
		settings += "user=root\n"
	}
	require.NoError(t, os.WriteFile(dir+"/my.cnf", []byte(settings), 0o600))
	line := slices.Concat([]string{e.bed.MySQLServer(), "--defaults-file=" + dir + "/my.cnf"}, options, service.Command)
	launch := func(flags ...string) *testbed.Process { return e.launch(service, nil, slices.Concat(line, flags)...) }
	require.Zero(t, launch("--initialize-insecure").Wait())

	env, socket := e.environment(service), "@unix("+dir+"/socket)/"
	temporary := launch("--skip-networking")
	e.await("the temporary server", func() error { return execute("root"+socket, "DO 1") })
	require.NoError(t, execute("root"+socket, fmt.Sprintf(`SET sql_log_bin = 0; ALTER USER root@localhost IDENTIFIED BY '%[1]s';
		CREATE USER root IDENTIFIED BY '%[1]s'; GRANT ALL ON *.* TO root WITH GRANT OPTION`, env["MYSQL_ROOT_PASSWORD"])))
	asRoot, database := "root:"+env["MYSQL_ROOT_PASSWORD"]+socket, env["MYSQL_DATABASE"]
	if database != "" {
		require.NoError(t, execute(asRoot, fmt.Sprintf("CREATE DATABASE %[1]s; CREATE USER %[2]s IDENTIFIED BY '%[3]s'; GRANT ALL ON %[1]s.* TO %[2]s",
			database, env["MYSQL_USER"], env["MYSQL_PASSWORD"])))
	}
	for _, script := range e.mounted(service, "/docker-entrypoint-initdb.d") {
		require.NoError(t, execute(asRoot+database, script))
	}
	require.Error(t, e.checkHealth(service), "the temporary server must not pass for healthy")
	require.Zero(t, temporary.Stop())
	return launch()
}

// checkHealth makes the call that a server's health check makes with its client program.
func (e *engine) checkHealth(service types.ServiceConfig) error {
	flags := map[string]string{}
	for _, argument := range service.HealthCheck.Test {
		name, value, _ := strings.Cut(argument, "=")
		flags[name] = value
	}
	if isEtcd(service) {
		return e.bed.NewClient(strings.TrimPrefix(e.localize(service.Name, flags["--endpoints"]), "http://")).
			Call(http.MethodGet, "/health", "").Err()
	}
	addr := e.localize(service.Name, flags["--host"]+":"+flags["--port"])
	if addr != e.addrs[service.Name+":3306"] {
		return fmt.Errorf("the check goes to %s, not to the container's own server", addr)
	}
	return execute(fmt.Sprintf("%s:%s@tcp(%s)/%s", flags["--user"], flags["--password"], addr, flags["--database"]), flags["--execute"])
}

func (e *engine) rootDSN(service string) string {
	return fmt.Sprintf("root:%s@tcp(%s)/", *e.project.Services[service].Environment["MYSQL_ROOT_PASSWORD"], e.addrs[service+":3306"])
}

// awaitAnswer waits until a query of one value gives want.
func (e *engine) awaitAnswer(service, query, want string) {
	e.t.Helper()
	e.await(query+" on "+service, func() error {
		return withMySQL(e.rootDSN(service), func(db *sql.DB) error {
			var got string
			err := db.QueryRow(query).Scan(&got)
			if err == nil && got != want {
				err = fmt.Errorf("got %s, want %s", got, want)
			}
			return err
		})
	})
}

func execute(dsn, statements string) error {
	return withMySQL(dsn, func(db *sql.DB) error {
		_, err := db.Exec(statements)
		return err
	})
}

func withMySQL(dsn string, use func(*sql.DB) error) error {
	db, err := sql.Open("mysql", dsn+"?multiStatements=true&readTimeout=60s")
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}
