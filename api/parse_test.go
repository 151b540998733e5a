package api

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func TestQueryIsReadAsPeopleWriteIt(t *testing.T) {
	for query, want := range map[string]shape{
		"":                         {},
		"count=1":                  {count: 1},
		"count=100000&format=json": {count: 100000, json: true},
		"COUNT=%205+&Format=JSON":  {count: 5, json: true},
		"%63ount=010":              {count: 10},
		"count=2&count=2":          {count: 2},
		"_=%zz;&&=&format=text":    {},
	} {
		got, err := parseShape(query)
		require.NoError(t, err, query)
		assert.Equal(t, want, got, query)
	}
}

func TestBadQueryNamesItsParameter(t *testing.T) {
	for _, query := range []string{
		"count=0", "count=abc", "count=", "count", "count=-1", "count=1.5", "count=1e3", "count=100001", "count=99999999999999999999",
		"count=1&count=2", "count=%zz", "format=xml",
	} {
		_, err := parseShape(query)
		require.ErrorIs(t, err, problem.InvalidRequest, query)
		assert.ErrorContains(t, err, query[:5], query)
	}
}

func FuzzParamAgreesWithParseQuery(f *testing.F) {
	for _, query := range []string{"count=1", "a=b&%63ount=+2", "count=1&COUNT=2", "count=%", "count"} {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		value, found, err := param(query, "count")
		parsed, parseErr := url.ParseQuery(query)
		if parseErr != nil {
			return
		}
		want := map[string]bool{}
		for key, values := range parsed {
			for _, value := range values {
				if strings.ToLower(key) == "count" {
					want[strings.TrimSpace(value)] = true
				}
			}
		}
		require.Equal(t, len(want) > 0, found)
		require.Equal(t, len(want) > 1, err != nil)
		require.True(t, len(want) != 1 || want[value])
	})
}

func TestTagBodyIsReadAsPeopleSaveIt(t *testing.T) {
	const clean = `{"biz_tag": "订单", "max_id": "9007199254740993", "step": 10, "format": {"date": "YYMM", "time_zone": "UTC", "digits": 6}}`
	want := tagRequest{name: new("订单"), Fields: tag.Fields{
		MaxID: new(int64(9007199254740993)), Step: new(int64(10)), Format: &format.Spec{Date: "YYMM", TimeZone: "UTC", Digits: 6},
	}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, body := range []string{
		clean, "\ufeff" + clean + "\r\n", utf16,
		`{"BIZ_TAG":"订单","Max_ID":9007199254740993,"step":" 10 ","strict":null,"format":{"date":"yyMM","time_zone":" UTC","digits":6.0,"prefix":null}}`,
	} {
		got, err := parseTagRequest([]byte(body))
		require.NoError(t, err, body)
		assert.Equal(t, want, got, body)
	}
}

func TestBadTagBodyNamesItsFault(t *testing.T) {
	for body, want := range map[string]string{
		``:                                  "not JSON",
		`{"biz_tag": "a"`:                   "not JSON",
		`{"biz_tag": "a"} {}`:               "not JSON",
		"{\"biz_tag\": \"caf\xe9\"}":        "not UTF-8",
		`["a"]`:                             "the body must be a JSON object",
		`{"maxid": 1}`:                      `unknown field "maxid"`,
		`{"format": {"digit": 6}}`:          `unknown field "format.digit"`,
		`{"format": "SO"}`:                  "format must be a JSON object",
		`{"step": 1, "Step": 2}`:            "step is given twice",
		`{"max_id": 1.5}`:                   "max_id must be a whole number",
		`{"max_id": 9007199254740992.0}`:    "max_id must be a whole number",
		`{"max_id": "1,000"}`:               "max_id must be a whole number",
		`{"max_id": 9223372036854775808}`:   "max_id must be a whole number",
		`{"biz_tag": 7}`:                    "biz_tag must be a string",
		`{"format": {"scramble": "maybe"}}`: "format.scramble must be true or false",
	} {
		_, err := parseTagRequest([]byte(body))
		require.ErrorIs(t, err, problem.InvalidRequest, body)
		assert.ErrorContains(t, err, want, body)
	}
}

// Whatever is accepted as a new tag can be sent back as it is shown, to the same effect.
func FuzzTagBodyRoundTrips(f *testing.F) {
	f.Add([]byte(`{"biz_tag":"a","max_id":"5","max_step":2000,"max_value":9,"description":"<b>"}`))
	f.Add([]byte(`{"biz_tag":"b","strict":true,"format":{"prefix":"SO","date":"YYYY","time_zone":"UTC","digits":3}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		add := func(body []byte) (Tag, error) {
			request, err := parseTagRequest(body)
			if err != nil || request.name == nil {
				return Tag{}, err
			}
			made, err := tag.New(*request.name, request.Fields)
			return tagAnswer(made), err
		}
		shown, err := add(body)
		if err != nil || shown.Name == "" {
			require.True(t, err == nil || problem.From(err).Code == problem.InvalidRequest, "%v", err)
			return
		}
		data, err := json.Marshal(shown)
		require.NoError(t, err)
		again, err := add(data)
		require.NoError(t, err)
		assert.Equal(t, shown, again)
	})
}
