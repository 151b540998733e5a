package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/api"
	"github.com/frond-id/frond/internal/testbed"
)

// answer returns the JSON of a call that must succeed.
func answer[T any](t *testing.T, reply testbed.Reply) (value T) {
	t.Helper()
	require.NoError(t, reply.Err())
	require.NoError(t, json.Unmarshal([]byte(reply.Body), &value))
	return value
}

// texts returns the next IDs of a formatted tag.
func (s *scene) texts(node *testbed.Node, tag string, count int) []string {
	s.t.Helper()
	reply := node.Take(segment(tag), count)
	require.NoError(s.t, reply.Err())
	return strings.Split(strings.TrimSuffix(reply.Body, "\n"), "\n")
}

// middayZone returns a zone in which no date changes while a test runs, and the time there.
func middayZone() (string, time.Time) {
	east := 12 - time.Now().UTC().Hour()
	return fmt.Sprintf("Etc/GMT%+d", -east), time.Now().In(time.FixedZone("", east*3600))
}

func TestBusinessSchemesAreIssuedAndDecodedOnEveryKindOfTag(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	node := s.startReady(1)[0]
	zone, now := middayZone()
	dates := strings.NewReplacer("{YYYY}", now.Format("2006"), "{YY}", now.Format("06"), "{MM}", now.Format("01"), "{DD}", now.Format("02"), "{C}", `\d`)

	for i, scheme := range []struct {
		template, more string
		digits, first  int
	}{
		{"{YYYY}{MM}{DD}-{N}", "", 3, 1},
		{"FI/{YY}{MM}/{N}", "", 4, 1},
		{"INV-{YY}{MM}-{N}", `, "reset": "never", "start": 63`, 3, 63},
		{"{YY}{N}", "", 5, 1},
		{"{N}/{YYYY}", `, "start": 20`, 3, 20},
		{"{YYYY}{MM}{DD}SH{N}", "", 6, 1},
		{"INV/{YYYY}/{N}-{C}", "", 5, 413},
	} {
		for _, kind := range []string{"buffered", "strict", "scrambled"} {
			name, digits, counter := fmt.Sprint(kind, i), scheme.digits, fmt.Sprintf("%0*d", scheme.digits, scheme.first)
			if kind == "scrambled" {
				digits, counter = 6, `\d{6}`
			}
			s.addTag(node, fmt.Sprintf(`{"biz_tag": %q, "strict": %t, "max_id": %d, "format": {"template": %q, "time_zone": %q, "digits": %d, "scramble": %t%s}}`,
				name, kind == "strict", scheme.first, scheme.template, zone, digits, kind == "scrambled", scheme.more))
			ids := append(s.texts(node, name, 1), s.texts(node, name, 12)...)
			assert.Regexp(t, "^"+strings.Replace(dates.Replace(scheme.template), "{N}", counter, 1)+"$", ids[0], name)
			for at, id := range ids {
				decoded := answer[api.DecodedFormat](t, node.Call(http.MethodGet, "/api/admin/tags/"+name+"/decode/"+id, ""))
				assert.EqualValues(t, scheme.first+at, decoded.Counter, id)
			}
		}
	}

	s.run(node, 0, "tag", "add", "voucher", "--template", "{N}{C}", "--alphabet", "base32", "--digits", "6", "--scramble")
	code := s.texts(node, "voucher", 2)[1]
	require.Regexp(t, `^[0-9A-HJKMNP-TV-Z]{7}$`, code)
	spoken := strings.NewReplacer("0", "o", "1", "l").Replace(strings.ToLower(code))
	assert.Regexp(t, `counter +2\n`, s.run(node, 0, "tag", "decode", "voucher", spoken))
	found := answer[api.Matches](t, node.Call(http.MethodGet, "/api/admin/decode?id="+url.QueryEscape(spoken), "")).Matches
	assert.Contains(t, found, api.DecodedFormat{Tag: "voucher", ID: spoken, Counter: 2})

	s.addTag(node, `{"biz_tag": "bare", "format": {"digits": 4, "alphabet": "base32"}}`)
	s.addTag(node, `{"biz_tag": "lettered", "format": {"prefix": "A-", "digits": 3, "alphabet": "base32"}}`)
	for id, want := range map[string]api.DecodedFormat{"00-07": {Tag: "bare", Counter: 7}, "A-007": {Tag: "lettered", Counter: 7}} {
		want.ID = id
		assert.Equal(t, []api.DecodedFormat{want}, answer[api.Matches](t, node.Call(http.MethodGet, "/api/admin/decode?id="+id, "")).Matches,
			"a hyphen is passed over only where no tag prints it")
	}

	invoice := s.texts(node, "strict6", 1)[0]
	assert.Regexp(t, `counter +426\n`, s.run(node, 0, "tag", "decode", "strict6", invoice))
	for _, path := range []string{"/api/admin/tags/strict6/decode/", "/api/admin/decode?id="} {
		reply := node.Call(http.MethodGet, path+url.PathEscape(strings.Replace(invoice, "426", "462", 1)), "")
		s.requireProblem(reply, http.StatusBadRequest, "invalid_request")
		assert.Contains(t, reply.Body, "check character")
	}
}

func TestRaisedMaxIDOfADatedTagReachesEveryWarmNode(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	nodes := s.startReady(2)
	zone, _ := middayZone()
	s.addTag(nodes[0], `{"biz_tag": "bill", "format": {"template": "{N}/{YYYY}", "digits": 7, "time_zone": "`+zone+`"}}`)
	for _, node := range nodes {
		s.texts(node, "bill", 1)
	}
	require.NoError(t, nodes[0].Call(http.MethodPatch, "/api/admin/tags/bill", `{"max_id": 2000000}`).Err())
	assert.Regexp(t, "^2000000/", s.texts(nodes[0], "bill", 1)[0])
	s.within(changeWait, "the other node drops its range", func() bool { return s.texts(nodes[1], "bill", 1)[0] > "2" })
}

func TestNodeOfTheFirstReleaseNeitherServesNorSpoilsANewFormat(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	old := s.StartNode(s.BuildRelease(), s.env)
	old.WaitReady()
	node := s.startReady(1)[0]
	zone, _ := middayZone()

	for name, fields := range map[string]string{
		"template": `"format": {"template": "A/{YY}/{N}{C}", "digits": 5, "time_zone": "` + zone + `"}`,
		"strict":   `"strict": true, "format": {"template": "{YY}{N}", "digits": 5, "time_zone": "` + zone + `"}`,
		"reset":    `"format": {"date": "YYMM", "reset": "never", "digits": 5, "time_zone": "` + zone + `"}`,
		"start":    `"format": {"start": 100, "digits": 5}`,
		"alphabet": `"format": {"alphabet": "base32", "digits": 5, "scramble": true}`,
	} {
		body, path := `{"biz_tag": "`+name+`", `+fields+`}`, "/api/admin/tags/"+name
		s.addTag(node, body)
		before := s.texts(node, name, 20)
		decoded := node.Call(http.MethodGet, path+"/decode/"+before[19], "").Body
		require.Contains(t, decoded, `"counter"`)

		s.requireProblem(old.Take(segment(name), 1), http.StatusServiceUnavailable, "unavailable")
		require.Error(t, old.Call(http.MethodPost, "/api/segment/lease/"+name+"?size=1", "").Err())
		require.Error(t, old.Call(http.MethodPatch, path, `{"max_id": 5000}`).Err())
		require.NoError(t, old.Call(http.MethodPatch, path, `{"step": 7}`).Err())
		s.removeTag(old, name)
		for _, fields := range []string{``, `, "format": {"digits": 5}`} {
			s.requireProblem(old.AddTag(`{"biz_tag": "`+name+`"`+fields+`}`), http.StatusConflict, "conflict")
		}

		s.addTag(node, body)
		for _, id := range s.texts(node, name, 20) {
			require.NotContains(t, before, id)
		}
		assert.Equal(t, decoded, node.Call(http.MethodGet, path+"/decode/"+before[19], "").Body)
	}

	// Both serve a format that both know, whichever added it, and from the max_id that was set.
	s.addTag(old, `{"biz_tag": "sale", "format": {"prefix": "S", "date": "YYMMDD", "digits": 8, "scramble": true, "time_zone": "`+zone+`"}}`)
	s.addTag(node, `{"biz_tag": "bill", "max_id": 413, "format": {"date": "YYYY", "digits": 5, "reset": "year", "time_zone": "`+zone+`"}}`)
	assert.Regexp(t, `^\d{4}00413$`, s.texts(old, "bill", 1)[0])
	for _, id := range []string{s.texts(old, "sale", 1)[0], s.texts(node, "sale", 1)[0]} {
		path := "/api/admin/tags/sale/decode/" + id
		assert.JSONEq(t, old.Call(http.MethodGet, path, "").Body, node.Call(http.MethodGet, path, "").Body)
	}
}

func TestBoundsHoldTheIDsOfTheirSpan(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.start(testbed.Env{"FROND_SNOWFLAKE_LAYOUT": "js53"})
	node.WaitReady()
	id := s.take(node, "/api/snowflake/get/any", 1)[0]
	at, err := time.Parse(time.RFC3339, answer[api.Decoded](t, node.Call(http.MethodGet, fmt.Sprint("/api/snowflake/decode/", id), "")).Time)
	require.NoError(t, err)
	from, to := at.In(time.FixedZone("", 8*3600)).Format(time.RFC3339Nano), fmt.Sprint(at.UnixMilli()+1)

	reply := node.Call(http.MethodGet, "/api/snowflake/bounds?from="+from+"&to="+to, "")
	assert.Equal(t, api.Bounds{Min: id &^ 4095, Max: id | 4095}, answer[api.Bounds](t, reply))
	node.Stop()
	assert.JSONEq(t, reply.Body, s.run(node, 0, "bounds", from, to, "--json"))
}
