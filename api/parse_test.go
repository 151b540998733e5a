package api

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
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
