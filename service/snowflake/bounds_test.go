package snowflake_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/snowflake"
)

func TestBoundsHoldExactlyTheIDsOfTheirSpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout, _ := snowflake.Named(rapid.SampledFrom([]string{"leaf", "twitter", "js53"}).Draw(t, "layout"))
		layout.BusinessBits = rapid.IntRange(0, 3).Draw(t, "business bits")
		layout.WorkerBits -= layout.BusinessBits
		id := rapid.Int64Range(0, math.MaxInt64>>(63-layout.Bits())).Draw(t, "id")
		timeMs := layout.Decode(id).TimeMs
		fromMs := timeMs + rapid.Int64Range(-3, 3).Draw(t, "from")
		toMs := fromMs + rapid.Int64Range(1, 4).Draw(t, "length")

		lowest, highest, err := layout.Bounds(strconv.FormatInt(fromMs, 10), snowflake.FormatMs(toMs))
		require.Equal(t, fromMs <= timeMs && timeMs < toMs, err == nil && lowest <= id && id <= highest)
	})
}

func TestBoundsReadTimesAsPeopleWriteThem(t *testing.T) {
	leaf, _ := snowflake.Named("leaf")
	for _, from := range []string{
		"1588421624602", "2020-05-02T12:13:44.602Z", " 2020-05-02t12:13:44.602z ", "2020-05-02T12:13:44.6011Z",
		"2020-05-02T20:13:44.602+08:00", "2020-05-02T20:13:44.602 08:00", "2020-05-02 20:13:44.602+08:00",
	} {
		lowest, highest, err := leaf.Bounds(from, "")
		require.NoError(t, err, from)
		assert.Equal(t, [2]int64{(1588421624602 - 1288834974657) << 22, math.MaxInt64}, [2]int64{lowest, highest}, from)
	}
	for want, span := range map[string][2]string{
		"from must be a time with its zone": {"2020-05-02", ""},
		"to must be a time":                 {"0", "tomorrow"},
		"add three zeros":                   {"1588421624", ""},
		"must be later than from":           {"1588421624602", "1588421624602"},
		"run from 2010-11-04":               {"0", "2001-01-01T00:00:00Z"},
		"to 2080-07-10":                     {"2090-01-01T00:00:00Z", ""},
	} {
		_, _, err := leaf.Bounds(span[0], span[1])
		assert.ErrorIs(t, err, problem.InvalidRequest)
		assert.ErrorContains(t, err, want)
	}
}
