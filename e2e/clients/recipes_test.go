package clients

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

// recipes returns the manual's blocks of code in a language, of which there must be count.
func recipes(t *testing.T, language string, count int) (blocks []string) {
	manual := read(t, shared.root, "docs/clients.md")
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		blocks = append(blocks, match[1])
	}
	require.Len(t, blocks, count)
	return blocks
}

func calling(nodes ...string) testbed.Env {
	return testbed.Env{"ID_NODES": strings.Join(nodes, ", "), "ID_TOKEN": token}
}

func TestRecipesInTheManualGetIDs(t *testing.T) {
	t.Parallel()
	dead, node := startPair(t, `{"biz_tag": "demo"}`, `{"biz_tag": "user", "max_id": 5000}`)
	dead.Kill()
	env, goRecipes, client := calling(dead.URL, node.URL), recipes(t, "go", 2), filepath.Join(shared.root, "client")

	t.Run("curl", func(t *testing.T) {
		assert.Regexp(t, `^(\d+\n){3}$`, run(t, "", calling(node.URL, dead.URL), "sh", "-c", recipes(t, "sh", 1)[0]))
	})
	t.Run("Go, in a module that gains nothing but the client", func(t *testing.T) {
		dir := newDir(t, map[string]string{"main.go": goRecipes[0],
			"go.mod": "module shop\ngo 1.22\nreplace github.com/frond-id/frond/client => " + client})
		run(t, dir, nil, "go", "mod", "tidy")
		assert.Regexp(t, `^\d+\n$`, run(t, dir, env, "go", "run", "."))
		assert.Equal(t, "shop\ngithub.com/frond-id/frond/client\n", run(t, dir, nil, "go", "list", "-m", "-f", "{{.Path}}", "all"))
		assert.Contains(t, read(t, dir, "go.mod"), "\ngo 1.22\n")
	})
	t.Run("GORM", func(t *testing.T) {
		// The server's module lends its GORM.
		dir := newDir(t, map[string]string{"main.go": read(t, "testdata/gorm.go") + goRecipes[1]})
		run(t, dir, nil, "go", "work", "init", shared.root, client)
		assert.Equal(t, "[{5000 first} {5001 second}] <nil>\n", run(t, dir, env, "go", "run", "main.go"))
	})
	t.Run("Java, on the packaged jar", func(t *testing.T) {
		blocks := recipes(t, "java", 3)
		dir := newDir(t, map[string]string{"Main.java": blocks[0]})
		run(t, shared.root, nil, "scripts/package", "-v", "v1.0.0", "-o", dir, "java")
		assert.Regexp(t, `^\d+\n$`, run(t, dir, env, "java", "-cp", "frond-client-1.0.0.jar", "Main.java"))
		assert.Contains(t, run(t, dir, nil, "javap", "-v", "-cp", "frond-client-1.0.0.jar", "io.github.frondid.Frond"), "major version: 52")

		// SpringIT runs these.
		examples := filepath.Join(shared.root, "clients/java/src/test/java/example")
		assert.Contains(t, read(t, examples, "FrondConfig.java"), blocks[1])
		assert.Contains(t, read(t, examples, "SegmentService.java"), blocks[2])
	})
}

func TestScriptRecipesFailOver(t *testing.T) {
	t.Parallel()
	for language, script := range map[string]struct{ program, flag, loop string }{
		"python": {"python3", "-c", `while True: print(*next_ids("/api/snowflake/get/demo", 1), flush=True)`},
		"js":     {"node", "-e", `for (let i = 0; i < 4; i++) (async () => { for (;;) console.log(...await nextIds("/api/snowflake/get/demo", 1)) })()`},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			recipe := recipes(t, language, 1)[0]
			doomed, survivor := startPair(t)

			stranger := calling(doomed.URL, survivor.URL).With(testbed.Env{"ID_TOKEN": "wrong"})
			complaint, err := command(t, "", stranger, script.program, script.flag, recipe).CombinedOutput()
			require.Error(t, err)
			assert.Regexp(t, `Error: .*token`, string(complaint))

			var strays atomic.Int64
			bad := func(handler http.HandlerFunc) string {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					strays.Add(1)
					handler(w, r)
				}))
				t.Cleanup(server.Close)
				return server.URL
			}
			cmd := command(t, "", calling(
				bad(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
				bad(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "busy", http.StatusServiceUnavailable) }),
				bad(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusOK) }),
				doomed.URL, survivor.URL), script.program, script.flag, recipe+script.loop)
			cmd.Stderr = t.Output()
			output, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Wait() })

			// The script ends at its first failed call.
			lines, seen := bufio.NewScanner(output), map[string]bool{}
			awaitIDsOf := func(node *testbed.Node) {
				worker := workerOf(t, node.Take("/api/snowflake/get/any", 1).Body)
				for count := 0; count < 100; {
					require.True(t, lines.Scan(), "a call failed")
					require.False(t, seen[lines.Text()], "%s came twice", lines.Text())
					seen[lines.Text()] = true
					if workerOf(t, lines.Text()) == worker {
						count++
					}
				}
			}
			awaitIDsOf(doomed)
			doomed.Kill()
			awaitIDsOf(survivor)
			assert.LessOrEqual(t, strays.Load(), int64(3*5), "each of up to five first calls meets each bad node once")
		})
	}
}

func workerOf(t *testing.T, snowflake string) int64 {
	id, err := strconv.ParseInt(strings.TrimSpace(snowflake), 10, 64)
	require.NoError(t, err)
	return id >> 12 & 1023
}
