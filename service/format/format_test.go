package format_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/idtext"
)

func newFormat(t require.TestingT, spec format.Spec) *format.Format {
	f, err := format.New(spec, []byte("0123456789abcdef"))
	require.NoError(t, err)
	return f
}

func dated() format.Spec {
	return format.Spec{Prefix: "SO-", Date: "YYYYMMDD", TimeZone: "UTC", Digits: 7, Scramble: true}
}

// bareIDs returns the first IDs of a scrambled tag of six digits.
func bareIDs(t *testing.T, count int) []int {
	batch := newFormat(t, format.Spec{Digits: 6, Scramble: true}).Printer(0).Batch(idtext.Cursor{{Start: 1, End: int64(count) + 1}})
	ids := make([]int, 0, count)
	for text := range strings.FieldsSeq(string(batch.Append(nil, count, " "))) {
		id, _ := strconv.Atoi(text) // 0 fails every test
		ids = append(ids, id)
	}
	return ids
}

func TestScrambledIDsUnderAKeyNeverChange(t *testing.T) {
	assert.Equal(t, "SO-202703013018524", string(newFormat(t, dated()).Printer(20270301).Append(nil, 42)))
	assert.Equal(t, []int{154312, 637125, 873630}, bareIDs(t, 3))
}

func TestBareScrambledIDsAreEachValueWithoutALeadingZeroOnce(t *testing.T) {
	require.EqualValues(t, 900_000, format.Spec{Digits: 6, Scramble: true}.Last())
	seen := make([]bool, 1_000_000)
	for _, id := range bareIDs(t, 900_000) {
		if id < 100_000 || seen[id] {
			t.Fatalf("%06d is too short, or a repeat", id)
		}
		seen[id] = true
	}
}

func TestDifferenceOfScrambledIDsSaysNothingOfHowManyLieBetween(t *testing.T) {
	const pairs, bins = 10_000, 10
	ids := bareIDs(t, 2*pairs)
	for _, between := range []int{1, 2, 10, 1000, pairs} {
		var counts [bins]int
		for i := range pairs {
			counts[(ids[i+between]-ids[i]+900_000)%900_000/(900_000/bins)]++
		}
		for _, count := range counts {
			assert.InDelta(t, pairs/bins, count, 5*math.Sqrt(pairs/bins), "%d apart", between)
		}
	}
}

func TestEveryIDDecodesToItsCounter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, period := dated(), format.Period(20270301)
		spec.Digits, spec.Scramble = rapid.IntRange(6, 18).Draw(t, "digits"), rapid.Bool().Draw(t, "scramble")
		if rapid.Bool().Draw(t, "bare") {
			spec, period = format.Spec{Digits: spec.Digits, Scramble: spec.Scramble}, 0
		}
		f, counter := newFormat(t, spec), rapid.Int64Range(1, spec.Last()).Draw(t, "counter")
		date, decoded, err := f.Decode(string(f.Printer(period).Append(nil, counter)))
		require.NoError(t, err)
		require.Equal(t, counter, decoded)
		require.Equal(t, f.Date(period), date)
	})
}

func FuzzDecode(f *testing.F) {
	for _, id := range []string{"SO-202703010000000", "SO-202702300000001", "SO-20270301+000001", ""} {
		f.Add(id)
	}
	scrambled := newFormat(f, dated())
	f.Fuzz(func(t *testing.T, id string) {
		if date, counter, err := scrambled.Decode(id); err == nil {
			period, err := strconv.Atoi(date)
			require.NoError(t, err)
			require.Equal(t, id, string(scrambled.Printer(format.Period(period)).Append(nil, counter)))
		}
	})
}
