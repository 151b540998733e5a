package api

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func TestTagBodyIsReadAsPeopleSaveIt(t *testing.T) {
	const clean = `{"biz_tag": "订单", "max_id": "9007199254740993", "step": 10, "format": {"date": "YYMM", "time_zone": "UTC", "digits": 6}}`
	want := tagRequest{name: new("订单"), Request: admin.Request{Fields: tag.Fields{
		MaxID: new(int64(9007199254740993)), Step: new(int64(10)), Format: &format.Spec{Date: "YYMM", TimeZone: "UTC", Digits: 6},
	}}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, body := range []string{
		clean, "\ufeff" + clean + "\r\n", utf16,
		`{"BIZ_TAG":"订单","Max_ID":9007199254740993,"step":" 10 ","strict":null,"format":{"date":"yyMM","time_zone":" UTC","digits":6.0,"prefix":null}}`,
		`{"biz_tag":"订单","max_id":"9007199254740993","step":10,"space_used":0.5,"format":{"date":"YYMM","time_zone":"UTC","digits":6,"reset":"Month","start":1,"alphabet":"decimal"}}`,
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
		`{"format": {"start": 0}}`:          "format.start must be at least 1",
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
	f.Add([]byte(`{"biz_tag":"c","max_id":413,"format":{"template":"A/{yy}{mm}/{n}{c}","reset":"year","start":7,"time_zone":"UTC","digits":3}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		add := func(body []byte) (Tag, error) {
			request, err := parseTagRequest(body)
			if err != nil || request.name == nil {
				return Tag{}, err
			}
			made, _, err := admin.Sample(request.Fields, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC))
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
