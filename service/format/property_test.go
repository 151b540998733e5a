package format_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/idtext"
)

// acceptedSpec draws specs blindly, and keeps those that Validate lets through.
func acceptedSpec() *rapid.Generator[format.Spec] {
	return rapid.Custom(func(t *rapid.T) format.Spec {
		pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"{YYYY}", "{YY}", "{MM}", "{DD}", "{C}", "1", "单/"}), 0, 6).Draw(t, "pieces")
		spec := format.Spec{
			Template: strings.Join(rapid.Permutation(append(pieces, "{N}")).Draw(t, "order"), ""),
			Reset:    rapid.SampledFrom([]string{"", "day", "month", "year", "never"}).Draw(t, "reset"),
			Alphabet: rapid.SampledFrom([]string{"", "base32", "base62"}).Draw(t, "alphabet"),
			Start:    rapid.Int64Range(0, 5).Draw(t, "start"),
			Digits:   rapid.IntRange(1, 18).Draw(t, "digits"),
		}
		spec.Scramble = spec.Digits > 5 && rapid.Bool().Draw(t, "scramble")
		if spec.ShowsDate() {
			spec.TimeZone = "America/New_York"
		}
		return spec
	}).Filter(func(spec format.Spec) bool { return spec.Validate() == nil })
}

func TestDifferentPeriodsOrCountersGiveDifferentIDsThatDecodeBack(t *testing.T) {
	type pair struct {
		period  format.Period
		counter int64
	}
	rapid.Check(t, func(t *rapid.T) {
		spec := acceptedSpec().Draw(t, "spec")
		f, seen := newFormat(t, spec), map[string]pair{}
		counter := rapid.Int64Range(spec.First(), spec.Last()).Draw(t, "counter")
		first := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC).AddDate(0, 0, rapid.IntRange(0, 40_000).Draw(t, "day"))
		// Dates that differ in one part each are those a format could confuse.
		for _, now := range []time.Time{first, first.AddDate(0, 0, 1), first.AddDate(0, 1, 0), first.AddDate(1, 0, 0), first.AddDate(100, 0, 0)} {
			for _, counter := range []int64{spec.First(), counter, min(counter+1, spec.Last()), spec.Last()} {
				id, this := idAt(f, now, counter), pair{f.PeriodAt(now), counter}
				if other, repeated := seen[id]; repeated {
					require.Equal(t, other, this, "both print %s", id)
				}
				seen[id] = this
				require.Equal(t, spec.Resets(), this.period != 0)

				date, decoded, err := f.Decode(id)
				require.NoError(t, err)
				require.Equal(t, counter, decoded)
				require.True(t, strings.HasPrefix(date, f.Date(this.period)), "%s shows %s, in period %d", id, date, this.period)
			}
		}
	})
}

func TestBatchGivesTheIDsThatComeOneAtATime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := acceptedSpec().Draw(t, "spec")
		f := newFormat(t, spec)
		now := time.Date(2027, 9, 28, 12, 0, 0, 0, time.UTC)
		printer, first := f.PrinterAt(f.PeriodAt(now), now), rapid.Int64Range(1, spec.Last()).Draw(t, "first")
		count := int(min(rapid.SampledFrom([]int64{1, 11, 130, 4000}).Draw(t, "count"), spec.Last()-first+1))
		var want []byte
		for i := range int64(count) {
			want = append(printer.Append(want, first+i), `","`...)
		}
		batch := printer.Batch(idtext.Cursor{{Start: first, End: first + int64(count)}})
		require.Equal(t, len(want)-3*count, batch.TextLen())
		require.Equal(t, string(want), string(batch.Append(batch.Append(nil, count/3, `","`), count-count/3, `","`)))
	})
}
