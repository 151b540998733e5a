package format_test

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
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
	batch := newFormat(t, format.Spec{Digits: 6, Scramble: true}).PrinterAt(0, time.Time{}).Batch(idtext.Cursor{{Start: 1, End: int64(count) + 1}})
	ids := make([]int, 0, count)
	for text := range strings.FieldsSeq(string(batch.Append(nil, count, " "))) {
		id, _ := strconv.Atoi(text) // 0 fails every test
		ids = append(ids, id)
	}
	return ids
}

func TestScrambledIDsUnderAKeyNeverChange(t *testing.T) {
	assert.Equal(t, "SO-202703013018524", string(newFormat(t, dated()).PrinterAt(20270301, time.Time{}).Append(nil, 42)))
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

func idAt(f *format.Format, now time.Time, counter int64) string {
	return string(f.PrinterAt(f.PeriodAt(now), now).Append(nil, counter))
}

func TestSchemesThatBusinessesPrint(t *testing.T) {
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	for _, scheme := range []struct {
		id, date     string
		counter      int64
		period, next format.Period
		spec         format.Spec
	}{
		{"20270102-001", "20270102", 1, 20270102, 20270103, format.Spec{Template: "{YYYY}{MM}{DD}-{N}", Digits: 3}},
		{"FI/2701/0001", "2701", 1, 2701, 2702, format.Spec{Template: "FI/{YY}{MM}/{N}", Digits: 4}},
		{"INV-2701-063", "2701", 63, 0, 0, format.Spec{Template: "INV-{YY}{MM}-{N}", Reset: "never", Digits: 3}},
		{"2700001", "27", 1, 2027, 2028, format.Spec{Template: "{YY}{N}", Digits: 5}},
		{"001/2027", "2027", 1, 2027, 2028, format.Spec{Template: "{N}/{YYYY}", Digits: 3}},
		{"20270102SH000001", "20270102", 1, 20270102, 20270103, format.Spec{Template: "{YYYY}{MM}{DD}SH{N}", Digits: 6}},
		{"INV/2027/00413-0", "2027", 413, 2027, 2028, format.Spec{Template: "INV/{YYYY}/{N}-{C}", Digits: 5}},
		{"02.01.27 7", "270102", 7, 2027, 2028, format.Spec{Template: "{DD}.{MM}.{YY} {N}", Reset: "year", Digits: 1}},
		{"7K3Q9X", "", 7<<25 | 19<<20 | 3<<15 | 23<<10 | 9<<5 | 29, 0, 0, format.Spec{Alphabet: "base32", Digits: 6}},
		{"0Az", "", 10*62 + 61, 0, 0, format.Spec{Alphabet: "base62", Digits: 3}},
		// Luhn's textbook number, and by hand: 2·31 = 62 gives 1 + 30, and 10 + 31 + 23 = 64.
		{"79927398713", "", 7992739871, 0, 0, format.Spec{Template: "{N}{C}", Digits: 10}},
		{"Q-AZ", "", 10*32 + 31, 0, 0, format.Spec{Template: "{C}-{N}", Alphabet: "base32", Digits: 2}},
	} {
		if scheme.date != "" {
			scheme.spec.TimeZone = "UTC"
		}
		f := newFormat(t, scheme.spec)
		assert.Equal(t, scheme.id, idAt(f, now, scheme.counter))
		assert.Equal(t, [2]format.Period{scheme.period, scheme.next}, [2]format.Period{f.PeriodAt(now), f.NextPeriod(now)}, scheme.id)
		date, counter, err := f.Decode(scheme.id)
		require.NoError(t, err)
		assert.Equal(t, scheme.date, date)
		assert.Equal(t, scheme.counter, counter)
	}
}

func TestNextPeriodFollowsTheZonesCalendar(t *testing.T) {
	now := time.Date(2027, 1, 30, 17, 0, 0, 0, time.UTC) // the 31st in Shanghai
	for date, want := range map[string]format.Period{"YYYYMMDD": 20270201, "YYMM": 2702, "YYYY": 2028} {
		assert.Equal(t, want, newFormat(t, format.Spec{Date: date, TimeZone: "Asia/Shanghai", Digits: 1}).NextPeriod(now))
	}
}

func TestClockBehindAPeriodShowsItsFirstDay(t *testing.T) {
	f := newFormat(t, format.Spec{Template: "{YY}{MM}{DD}-{N}", Reset: "year", TimeZone: "UTC", Digits: 2})
	assert.Equal(t, "280101-05", string(f.PrinterAt(2028, time.Date(2027, 12, 31, 23, 59, 0, 0, time.UTC)).Append(nil, 5)))
}

func TestFormatThatCannotWorkIsRefusedWithTheReason(t *testing.T) {
	for want, spec := range map[string]format.Spec{
		"twice: the counter starts again each day, and {MM}{DD}{N} does not show the year": {Template: "{MM}{DD}{N}"},
		"does not show the month; add {MM} to the template, or set format.reset to year":   {Template: "{YY}{DD}{N}"},
		"each day, and A{YYYY}{N} does not show the day":                                   {Prefix: "A", Date: "YYYY", Reset: "day"},
		"add {MM} and {DD} to the template, or set format.reset to year":                   {Template: "{YYYY}{N}", Reset: "day"},
		"add {YYYY} and {MM} to the template, or set format.reset to never":                {Template: "{DD}{N}"},
		"each year, and {N} does not show the year":                                        {Reset: "year"},

		"twice: it needs {N}":     {Template: "A{YYYY}"},
		"only one {N}":            {Template: "{N}{N}"},
		"only one {C}":            {Template: "{C}{N}{C}"},
		`has "{NNNN}"`:            {Template: "{NNNN}"},
		`has "{N"`:                {Template: "A{N"},
		`has "}"`:                 {Template: "{N}}"},
		`not "\""`:                {Template: `"{N}`},
		"up to 96":                {Template: strings.Repeat("a", 94) + "{N}"},
		"excludes format.prefix":  {Template: "{N}", Prefix: "A"},
		"reset must be":           {Reset: "week"},
		"alphabet must be":        {Alphabet: "hex"},
		"from 1 to 12, not 13":    {Alphabet: "base32", Digits: 13},
		"from 1 to 10, not 11":    {Alphabet: "base62", Digits: 11},
		"of at least 4, not 3":    {Alphabet: "base32", Scramble: true},
		"start must be from 1 to": {Start: 1000},
		"time_zone is required":   {Template: "{YY}{N}", Reset: "never"},
	} {
		spec.Digits = max(spec.Digits, 3)
		assert.ErrorIs(t, spec.Validate(), problem.InvalidRequest)
		assert.ErrorContains(t, spec.Validate(), want)
	}
}

func TestEachMistypedCharacterFailsTheCheck(t *testing.T) {
	for alphabet, characters := range map[string]string{"": "0123456789", "base32": "09AHJZ", "base62": "09AZaz"} {
		f := newFormat(t, format.Spec{Template: "{YY}{N}{C}", TimeZone: "UTC", Alphabet: alphabet, Digits: 5})
		id := idAt(f, time.Now(), 12345)
		for at := range id {
			for _, c := range strings.ReplaceAll(characters, id[at:at+1], "") {
				_, _, err := f.Decode(id[:at] + string(c) + id[at+1:])
				require.ErrorIs(t, err, problem.InvalidRequest)
				require.Contains(t, problem.Detail(err), "check character")
			}
		}
	}
}

func TestBase32IsReadAsItIsSpoken(t *testing.T) {
	f := newFormat(t, format.Spec{Template: "PO-{N}", Alphabet: "base32", Digits: 4})
	for _, id := range []string{"PO-011Z", "po-oilz", "PO-OLIz", "PO-01-1Z", "P O - 01 1z-"} {
		_, counter, err := f.Decode(id)
		require.NoError(t, err)
		assert.EqualValues(t, 1<<10|1<<5|31, counter)
	}
	_, _, err := f.Decode("PO-011U")
	assert.ErrorContains(t, err, "look like PO-NNNN")
	_, _, err = newFormat(t, format.Spec{Digits: 4}).Decode("01-12")
	assert.ErrorContains(t, err, "look like NNNN")
}

func FuzzDecode(f *testing.F) {
	for _, id := range []string{"SO-202703010000000", "SO-202702300000001", "SO-20270301+000001", ""} {
		f.Add("SO-{YYYY}{MM}{DD}{N}", id)
	}
	f.Add("{C}/{dd}{YY}{MM}{N}}{", "0/0127030000001")
	f.Fuzz(func(t *testing.T, template, id string) {
		spec := format.Spec{Template: template, TimeZone: "UTC", Digits: 7, Scramble: true}.Normal()
		if spec.Validate() != nil {
			return
		}
		scrambled := newFormat(t, spec)
		if date, counter, err := scrambled.Decode(id); err == nil {
			period, err := strconv.Atoi(date)
			require.NoError(t, err)
			require.Equal(t, id, string(scrambled.PrinterAt(format.Period(period), time.Time{}).Append(nil, counter)))
		}
	})
}
