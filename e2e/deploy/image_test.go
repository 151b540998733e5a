package deploy

import (
	"debug/elf"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// image is what the Dockerfile makes.
type image struct {
	dockerfile string
	binary     string
	env        testbed.Env
}

// buildImage runs the Dockerfile's build command on the files that Docker would send.
func buildImage(t *testing.T) image {
	img := image{dockerfile: strings.ReplaceAll(read(t, root, "Dockerfile"), "\\\n", ""), env: testbed.Env{}}
	context := copyCheckout(t, regexp.MustCompile(`(?m)^[^#\n].*`).FindAllString(read(t, root, ".dockerignore"), -1)...)
	assert.FileExists(t, filepath.Join(context, img.find(t, `COPY (LICENSE) .*`)))

	out := t.TempDir()
	assert.NotRegexp(t, `PLATFORM|TARGET(OS|ARCH)|--(mount|link|chmod)|<<`, img.dockerfile, "the classic builder lacks these")
	run(t, context, testbed.Env{"VERSION": "v9.8.7"}, "sh", "-c", strings.ReplaceAll(img.find(t, `RUN (.*go build.*)`), "/out", out))
	img.binary = filepath.Join(out, img.find(t, `COPY --from=build /out/(\S+) /usr/local/bin/frond`))
	for setting := range strings.FieldsSeq(img.find(t, `ENV (.*)`)) {
		name, value, _ := strings.Cut(setting, "=")
		img.env[name] = value
	}
	return img
}

// find returns the group in the Dockerfile's line that matches pattern.
func (img image) find(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + pattern + `$`).FindStringSubmatch(img.dockerfile)
	require.NotNil(t, match, "the Dockerfile has no line like %s", pattern)
	return match[1]
}

func (img image) findList(t *testing.T, pattern string) (list []string) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(img.find(t, pattern)), &list))
	return list
}

// newNode prepares a container of the image with env laid over the image's own.
// Only the address and the volume are swapped for local ones.
func (img image) newNode(bed *testbed.Bed, env testbed.Env) *testbed.Node {
	node := bed.NewNode(img.binary)
	node.Env = img.env.With(env, testbed.Env{"FROND_LISTEN": node.Addr, "FROND_DATA_DIR": bed.NewDir("volume")})
	return node
}

// checkHealth runs the image's health check beside a node, and returns its exit status.
func (img image) checkHealth(t *testing.T, node *testbed.Node) int {
	t.Helper()
	local := node.Env
	defer func() { node.Env = local }()
	// The check has to find the node from an address that names no host.
	_, port, _ := strings.Cut(node.Addr, ":")
	node.Env = local.With(testbed.Env{"FROND_LISTEN": strings.Replace(img.env["FROND_LISTEN"], "8080", port, 1)})
	status, _ := node.Run(img.findList(t, `HEALTHCHECK .*CMD (.*)`)[1:]...)
	return status
}

func TestImage(t *testing.T) {
	img := buildImage(t)
	for name, test := range map[string]func(*testing.T, image){
		"IsStaticAndNotRoot":    isStaticAndNotRoot,
		"RunsStandalone":        runsStandalone,
		"RunsUnderCompose":      runsUnderCompose,
		"FailsOverUnderCompose": failsOverUnderCompose,
		"RunsUnderKubernetes":   runsUnderKubernetes,
	} {
		t.Run(name, func(t *testing.T) { test(t, img) })
	}
}

func isStaticAndNotRoot(t *testing.T, img image) {
	binary, err := elf.Open(img.binary)
	require.NoError(t, err)
	defer binary.Close()
	assert.False(t, slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), "needs a loader")
	assert.Contains(t, run(t, "", nil, img.binary, "version"), "v9.8.7")
	assert.Contains(t, read(t, root, "go.mod"), "\ngo "+img.find(t, `FROM .*golang:(\S+) AS build`))

	user := img.find(t, `USER ([1-9]\d*:\d+)`)
	assert.Equal(t, img.env["FROND_DATA_DIR"], img.find(t, `COPY --from=build --chown=`+user+` /out/data (.*)`))
	assert.Equal(t, ":"+img.find(t, `EXPOSE (.*)`), img.env["FROND_LISTEN"])
	assert.Equal(t, []string{"/usr/local/bin/frond"}, img.findList(t, `ENTRYPOINT (.*)`))
	assert.Equal(t, []string{"serve"}, img.findList(t, `CMD (.*)`))
}

func runsStandalone(t *testing.T, img image) {
	node := img.newNode(testbed.New(t), testbed.Env{"FROND_STANDALONE": "true"})
	assert.Equal(t, 1, img.checkHealth(t, node))
	node.Start()
	node.WaitReady()
	assert.Zero(t, img.checkHealth(t, node))
	assert.Equal(t, int64(1), takeOfEachKind(t, node)[0])

	status, output := node.Run("tag", "add", "order")
	assert.Zero(t, status, output)
}
