package admin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func absent() Record {
	return Record{Tag: tag.Tag{Name: "order"}, Now: time.Date(2027, 6, 1, 0, 0, 0, 0, time.UTC)}
}

func added(t *testing.T, fields tag.Fields) Record {
	r, err := absent().add(Request{Fields: fields})
	require.NoError(t, err)
	return r
}

func n(value int64) *int64 { return &value }

func yearly() *format.Spec { return &format.Spec{Template: "{YYYY}/{N}", TimeZone: "UTC", Digits: 5} }

func TestChangeThatStopsATagOrCannotBeUndoneNeedsConfirming(t *testing.T) {
	narrow, wide := added(t, tag.Fields{MaxID: n(101), MaxValue: n(1100)}), added(t, tag.Fields{})
	for _, c := range []struct {
		on     Record
		fields tag.Fields
		want   string
	}{
		{narrow, tag.Fields{MaxValue: n(101)}, ""},
		{narrow, tag.Fields{MaxValue: n(100)}, "leaves no ID"},
		{narrow, tag.Fields{MaxID: n(601)}, ""},
		{narrow, tag.Fields{MaxID: n(602)}, "skips 501 of the 1000 IDs"},
		{narrow, tag.Fields{MaxID: n(1000), MaxValue: n(5000)}, ""},
		{wide, tag.Fields{MaxID: n(1000), MaxValue: n(1500)}, "skips 999 of the 1500 IDs"},
		{wide, tag.Fields{MaxID: n(1<<53 - 1)}, ""},
		{wide, tag.Fields{MaxID: n(1 << 53)}, "past 2^53"},
		{added(t, tag.Fields{MaxID: n(1 << 53)}), tag.Fields{MaxID: n(1 << 54)}, ""},
		{added(t, tag.Fields{Format: yearly()}), tag.Fields{MaxID: n(60_000), Format: yearly()}, "skips"},
	} {
		for _, decide := range []decision{Record.change, Record.put} {
			if c.fields.MaxValue == nil {
				c.fields.MaxValue = &c.on.MaxValue
			}
			if _, err := decide(c.on, Request{Fields: c.fields}); c.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, problem.Conflict)
				assert.ErrorContains(t, err, c.want)
			}
			done, err := decide(c.on, Request{Fields: c.fields, Confirmed: true})
			require.NoError(t, err)
			_, err = decide(done, Request{Fields: c.fields})
			assert.NoError(t, err, "what has been done needs no confirming")
		}
	}
}

func TestSpaceIsCountedFromWhereATagBegan(t *testing.T) {
	band := added(t, tag.Fields{MaxID: n(6_000_000), MaxValue: n(6_999_999)})
	assert.Zero(t, band.SpaceUsed())
	assert.EqualValues(t, 1_000_000, band.Space())

	moved, err := added(t, tag.Fields{}).change(Request{Fields: tag.Fields{MaxID: n(6_000_000), MaxValue: n(6_999_999)}, Confirmed: true})
	require.NoError(t, err)
	assert.Equal(t, band, moved, "a tag that is moved before its first use begins there")

	band.MaxID += 100_000
	band, err = band.change(Request{Fields: tag.Fields{MaxID: n(6_250_000)}})
	require.NoError(t, err)
	band, err = band.remove(Request{})
	require.NoError(t, err)
	band, err = band.add(Request{})
	require.NoError(t, err)
	assert.InDelta(t, 0.25, band.SpaceUsed(), 1e-12)
}

func TestPutGivesDefaultsToWhatIsLeftOutAndLowersNothing(t *testing.T) {
	r, err := added(t, tag.Fields{MaxID: n(500), Step: n(5), MaxStep: n(9), MaxValue: n(900), Description: new("x")}).put(Request{Fields: tag.Fields{MaxID: n(7)}})
	require.NoError(t, err)
	assert.Equal(t, added(t, tag.Fields{MaxID: n(500)}), r)

	_, err = added(t, tag.Fields{Format: yearly()}).put(Request{})
	assert.ErrorContains(t, err, "format cannot change")
	short := added(t, tag.Fields{Format: &format.Spec{Prefix: "A", Digits: 3}})
	r, err = short.put(Request{Fields: tag.Fields{Format: &format.Spec{Template: "A{N}", Digits: 3}}})
	require.NoError(t, err)
	assert.Equal(t, short, r, "the stored form stays, and with it the fingerprint")
}

func TestMaxIDOfADatedTagHoldsForOnePeriod(t *testing.T) {
	r := added(t, tag.Fields{Format: yearly(), MaxID: n(413)})
	assert.Equal(t, []int64{1, 413, 1}, []int64{r.LowestIn(2026), r.LowestIn(2027), r.LowestIn(2028)})

	lastYears := Request{Fields: tag.Fields{Format: yearly(), MaxID: n(900)}, Period: "2026"}
	for from, want := range map[Record]int64{r: 413, absent(): 1} {
		next, err := from.put(lastYears)
		require.NoError(t, err)
		assert.Equal(t, want, next.MaxID)
	}
	_, err := r.change(lastYears)
	assert.ErrorContains(t, err, "period 2026 is over")
	lastYears.Period = "2028"
	_, err = r.put(lastYears)
	assert.ErrorContains(t, err, "period must be the present one, 2027")
}

func TestPutRepeatedInANewPeriodSkipsNothing(t *testing.T) {
	file := Request{Fields: tag.Fields{Format: yearly(), MaxID: n(413)}}
	r, err := absent().put(file)
	require.NoError(t, err)
	r.MaxID = 3
	r = r.At(r.Now.AddDate(1, 0, 0))

	again, err := r.put(file)
	require.NoError(t, err)
	assert.Equal(t, r, again)

	patched, err := r.change(file)
	require.NoError(t, err)
	assert.EqualValues(t, 413, patched.MaxID)
	for period, maxID := range map[string]int64{"2028": 413, "": 414} {
		raised, err := r.put(Request{Fields: tag.Fields{Format: yearly(), MaxID: &maxID}, Period: period})
		require.NoError(t, err)
		assert.Equal(t, maxID, raised.MaxID)
	}
}

func TestWrongFormatHidesNoOtherMistake(t *testing.T) {
	for _, on := range []Record{absent(), added(t, tag.Fields{Format: yearly()})} {
		for _, spec := range []format.Spec{{Digits: 19}, {Digits: 6, Scramble: true}} {
			_, err := on.put(Request{Fields: tag.Fields{
				Format: &spec, Strict: &spec.Scramble, Label: new("formatted"), MaxID: n(5), Step: n(0), MaxValue: n(-1),
			}})
			var fields []string
			for _, fault := range Faults(err) {
				fields = append(fields, fault.Field)
			}
			require.Len(t, fields, 3, err)
			assert.Equal(t, []string{"step", "max_value"}, fields[1:])
		}
	}
}

func TestTagThatHasRunOutIsPutOnlyWhenConfirmed(t *testing.T) {
	q := Request{Fields: tag.Fields{MaxID: n(11), MaxValue: n(10)}}
	_, err := absent().put(q)
	assert.ErrorIs(t, err, ErrUnconfirmed)
	q.Confirmed = true
	r, err := absent().put(q)
	require.NoError(t, err)
	assert.EqualValues(t, 1, r.SpaceUsed())
}
