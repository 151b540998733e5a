package idtext_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/idtext"
)

func agreesWithStrconv(t *rapid.T) {
	var d idtext.Decimal
	sep := rapid.SampledFrom([]string{"", "\n", `","`}).Draw(t, "sep")
	var want strings.Builder
	for range rapid.IntRange(1, 3).Draw(t, "ranges") {
		// Ranges start just below a round number, where digits carry.
		power := int64(math.Pow10(rapid.IntRange(0, 18).Draw(t, "power")))
		start := max(rapid.Int64Range(1, (math.MaxInt64-2000)/power).Draw(t, "lead")*power-rapid.Int64Range(0, 300).Draw(t, "below"), 0)
		r := buffer.Range{Start: start, End: start + rapid.Int64Range(1, 1200).Draw(t, "count")}
		d.Ranges = append(d.Ranges, r)
		for id := r.Start; id < r.End; id++ {
			want.WriteString(strconv.FormatInt(id, 10) + sep)
		}
	}
	require.Equal(t, want.Len()-d.Ranges.Len()*len(sep), d.TextLen())
	var got []byte
	for left := d.Ranges.Len(); left > 0; left = d.Ranges.Len() {
		got = d.Append(got, left-rapid.IntRange(0, left-1).Draw(t, "kept"), sep)
	}
	require.Equal(t, want.String(), string(got))
}

func TestDecimalAgreesWithStrconv(t *testing.T) { rapid.Check(t, agreesWithStrconv) }

func FuzzDecimal(f *testing.F) { f.Fuzz(rapid.MakeFuzz(agreesWithStrconv)) }
