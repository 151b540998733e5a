package clients

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// runSuite starts the nodes that a library's own tests expect, and runs those
// tests, which kill one of the nodes under load.
func runSuite(t *testing.T, dir string, line ...string) string {
	doomed, survivor := startPair(t,
		`{"biz_tag": "order"}`, `{"biz_tag": "user", "max_id": 5000}`, `{"biz_tag": "订单 ?#%+"}`,
		`{"biz_tag": "busy", "max_step": 1000}`, `{"biz_tag": "narrow", "max_value": 2500, "step": 10}`,
		`{"biz_tag": "ticket", "strict": true}`, `{"biz_tag": "padded", "format": {"digits": 6}}`,
		`{"biz_tag": "invoice", "strict": true, "format": {"prefix": "INV-", "digits": 6}}`)

	bed := testbed.New(t)
	certificates := bed.NewCertificates()
	secure := bed.NewNode(shared.binary, testbed.Env{"FROND_TLS_CERT": certificates.Cert, "FROND_TLS_KEY": certificates.Key})
	secure.Launch()
	require.Eventually(t, func() bool {
		return command(t, "", nil, "curl", "-f", "--cacert", certificates.CA, "https://"+secure.Addr+"/readyz").Run() == nil
	}, time.Minute, 100*time.Millisecond)

	output := run(t, dir, testbed.Env{
		"TEST_NODE": survivor.URL, "TEST_TOKEN": token,
		"TEST_DOOMED_NODE": doomed.URL, "TEST_DOOMED_PID": strconv.Itoa(doomed.PID()),
		"TEST_TLS_NODE": "https://" + secure.Addr, "TEST_TLS_CA": certificates.CA,
	}, line...)
	assert.False(t, doomed.Running(), "the tests killed no node")
	return output
}

func TestGoClient(t *testing.T) {
	t.Parallel()
	runSuite(t, filepath.Join(shared.root, "client"), "go", "test", "-race", "-count=1", "-tags=nodes", "-run=^TestNodes", ".")
}

// Maven works on a copy, and takes its plugins and libraries from Debian's packages.
func TestJavaClient(t *testing.T) {
	t.Parallel()
	dir, source := t.TempDir(), filepath.Join(shared.root, "clients/java")
	require.NoError(t, os.CopyFS(dir+"/src", os.DirFS(source+"/src")))
	require.NoError(t, os.WriteFile(dir+"/pom.xml", []byte(read(t, source, "pom.xml")), 0o600))
	line := []string{"mvn", "--batch-mode", "--settings", source + "/debian-settings.xml", "-Dmaven.repo.local=" + dir + "/repository",
		"-Djunit.version=debian", "-Dspring.version=debian", "-Dtest=*Test,*IT", "package"}
	for _, plugin := range []string{"resources", "compiler", "surefire", "jar"} {
		name := "maven-" + plugin + "-plugin"
		version := run(t, "/usr/share/maven-repo/org/apache/maven/plugins/"+name, nil, "sh", "-c", "ls -d [0-9]* | sort -V | tail -1")
		line = append(line, "-D"+name+".version="+strings.TrimSpace(version))
	}

	output := runSuite(t, dir, line...)
	for _, class := range []string{"FrondTest", "NodesIT", "SpringIT"} {
		assert.Regexp(t, `Tests run: [1-9]\d*, Failures: 0, Errors: 0, Skipped: 0.*\.`+class, output)
	}
	assert.FileExists(t, dir+"/target/frond-client-0-SNAPSHOT.jar")
}
