package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/api"
	"github.com/frond-id/frond/internal/testbed"
)

func (s *scene) writeFile(text string) string {
	path := filepath.Join(s.t.TempDir(), "tags.yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// manyTags fills several requests.
func manyTags() string {
	var text strings.Builder
	for i := range 450 {
		fmt.Fprintf(&text, "- {biz_tag: t%03d, strict: %t, description: %s}\n", i, i%2 == 0, strings.Repeat("单", i%257))
	}
	return text.String()
}

func TestApplyChecksTheWholeFileFirstAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.startReady(1)[0]
	s.addTag(node, `{"biz_tag": "order", "max_id": 500, "max_value": 9000}`)
	s.addTag(node, `{"biz_tag": "kept"}`)
	total := func() int { return answer[api.TagPage](t, node.Call(http.MethodGet, "/api/admin/tags", "")).Total }

	refusal := s.run(node, 1, "tag", "apply", "-f", s.writeFile(manyTags()+`- biz_tag: a
  step: ten
  colour: red
- biz_tag: b
  format:
    digits: 4
    template: "{MM}{N}"
- biz_tag: order
  max_value: 20
- biz_tag: KEPT
- step: 5
- biz_tag: t001
`))
	for _, want := range []string{
		"452: step must be", `453: unknown field "colour"`, "457: format.template would print one ID twice", "459: max_value 20 leaves no ID",
		"460: the table would confuse", "461: biz_tag is required", `462: tag "t001" comes twice`,
	} {
		assert.Contains(t, refusal, "tags.yaml, line "+want)
	}
	require.Equal(t, 2, total())

	file := s.writeFile(manyTags() + "- {biz_tag: order, max_id: 7, step: 50}\n")
	plan := s.run(node, 0, "tag", "apply", "-f", file, "--dry-run")
	assert.Contains(t, plan, "add t448 (strict, starts at 1)\nadd t449 (plain, starts at 1)\nchange order (step 1000 -> 50, max_value 9000 -> none)\n450 to add, 1 to change, 0 unchanged")
	require.Equal(t, 2, total())
	assert.Contains(t, s.run(node, 0, "tag", "apply", "-f", file), "450 added, 1 changed, 0 unchanged")
	assert.Equal(t, "0 added, 0 changed, 451 unchanged\n", s.run(node, 0, "tag", "apply", "-f", file))
	assert.Equal(t, 452, total())
	assert.Equal(t, []int64{500}, s.take(node, orders, 1))

	stop := s.writeFile("- {biz_tag: order, max_value: 20}")
	assert.Contains(t, s.run(node, 0, "tag", "apply", "-f", stop, "--yes"), "1 changed")
	s.requireProblem(node.Take(orders, 1), http.StatusConflict, "exhausted")
}

func TestApplyRefusesNewNamesThatOnlyMySQLWouldConfuse(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *scene) {
		node := s.startReady(1)[0]
		file := s.writeFile("- biz_tag: résumé\n- biz_tag: Straße\n- biz_tag: कल\n- biz_tag: कुल\n- biz_tag: resume\n- biz_tag: strasse\n")
		if s.server != testbed.Server(shared.mysql) {
			assert.Contains(t, s.run(node, 0, "tag", "apply", "-f", file), "6 added")
			assert.Contains(t, s.run(node, 0, "tag", "apply", "-f", file), "6 unchanged")
			return
		}
		refusal := s.run(node, 1, "tag", "apply", "-f", file)
		assert.Contains(t, refusal, `line 5: MySQL would confuse "resume" with "résumé" on line 1`)
		assert.Contains(t, refusal, `line 6: MySQL would confuse "strasse" with "Straße" on line 2`)
		assert.NotContains(t, refusal, "line 4")
		assert.Zero(t, answer[api.TagPage](t, node.Call(http.MethodGet, "/api/admin/tags", "")).Total)
	})
}

func TestExportMovesTagsToAnotherClusterButNoScrambledOneInUse(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	from, to := s.start(), s.start()
	zone, now := middayZone()
	for _, tag := range []string{
		`{"biz_tag": "order", "max_step": 2000, "max_value": 999999, "description": "a: \"b\"\n#c"}`,
		`{"biz_tag": "007", "strict": true, "format": {"template": "{N}/{YYYY}", "start": 5, "digits": 3, "time_zone": "` + zone + `"}}`,
		`{"biz_tag": "code", "format": {"digits": 6, "alphabet": "base32", "scramble": true}}`,
		`{"biz_tag": "sale", "format": {"date": "YYMM", "digits": 6, "scramble": true, "time_zone": "` + zone + `"}}`,
	} {
		s.addTag(from, tag)
	}
	s.texts(from, "007", 3)
	export := s.run(from, 0, "tag", "export")
	assert.Contains(t, s.run(to, 0, "tag", "apply", "-f", s.writeFile(export)),
		fmt.Sprintf("add 007 (formatted, strict, NNN/YYYY %s start=5, starts at 8 in %d)\n", zone, now.Year()))
	assert.Equal(t, export, s.run(to, 0, "tag", "export"))
	assert.Regexp(t, "^008/", s.texts(to, "007", 1)[0])

	s.texts(from, "code", 1)
	s.texts(from, "sale", 1)
	file := s.writeFile(s.run(from, 0, "tag", "export"))
	assert.Contains(t, s.run(from, 0, "tag", "apply", "-f", file), "0 added, 0 changed")
	for _, other := range []*testbed.Node{to, s.start()} {
		assert.Equal(t, 2, strings.Count(s.run(other, 1, "tag", "apply", "-f", file, "--yes"), "the same IDs could come again"))
	}
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func TestScopedTokenManagesItsOwnTagsAndLearnsNothingOfOthers(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.start(testbed.Env{"FROND_CONFIG": s.writeFile(`tokens: [{name: shop, token: shop-0123456789abcdef, tags: ["shop.*"], can: [manage]}]`)})
	shop := &testbed.Client{URL: node.URL, HTTP: &http.Client{Transport: bearer("shop-0123456789abcdef")}}
	require.Equal(t, http.StatusCreated, shop.Call(http.MethodPut, "/api/admin/tags/shop.order", `{"step": 10}`).Status)
	require.Equal(t, http.StatusOK, shop.Call(http.MethodPut, "/api/admin/tags/shop.order", `{"step": 20}`).Status)

	probe := func() (replies []string) {
		for _, call := range []string{
			"GET /tags?limit=1 ", "GET /tags?sort=space_used ", "GET /tags?q=bank ", "GET /tags?after=a ", "GET /decode?id=B001 ",
			"GET /tags/bank ", "GET /tags/bank/decode/B001 ", "GET /removed/bank ", "PATCH /tags/bank {}", "PUT /tags/bank {}", "DELETE /tags/bank ",
			`POST /tags {"biz_tag":"bank"}`, `POST /apply {"tags":[{"biz_tag":"bank"}]}`,
		} {
			words := strings.Split(call, " ")
			reply := shop.Call(words[0], "/api/admin"+words[1], words[2])
			replies = append(replies, fmt.Sprint(call, reply.Status, reply.Body))
		}
		return replies
	}
	unborn := probe()
	assert.Contains(t, unborn[0], `"next":"","total":1`)
	s.addTag(node, `{"biz_tag": "bank", "format": {"prefix": "B", "digits": 3}}`)
	assert.Equal(t, unborn, probe())
	s.removeTag(node, "bank")
	assert.Equal(t, unborn, probe())

	s.addTag(node, `{"biz_tag": "SHOP.secret"}`)
	refusal := shop.AddTag(`{"biz_tag": "shop.secret"}`)
	s.requireProblem(refusal, http.StatusConflict, "tag_exists")
	assert.NotContains(t, refusal.Body, "SHOP")

	s.addTag(node, `{"biz_tag": "payroll"}`)
	for path, count := range map[string]int{segment("shop.order"): 7, segment("payroll"): 900, "/api/uuid/get": 1} {
		require.NoError(t, node.Take(path, count).Err())
	}
	require.NoError(t, node.Call(http.MethodPost, "/api/segment/lease/payroll?size=50", "").Err())
	assert.Equal(t, map[string]string{"segment": "7"}, answer[struct{ Issued map[string]string }](t, shop.Call(http.MethodGet, "/api/admin/status", "")).Issued)

	node.Stop()
	assert.Regexp(t, `"msg":"tag changed","tag":"shop.order","token":"shop","old":\{[^}]*"step":10,[^}]*\},"now":\{[^}]*"step":20,`, node.Log())
}
