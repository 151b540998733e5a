package tag_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func TestFingerprintsNeverChange(t *testing.T) {
	for want, kind := range map[string]tag.Kind{
		"1d07c002b73d5dab": {},
		"ca3f64b082a787ea": {Strict: true},
		"d2600eeaa3248063": {Key: "key", Format: format.Spec{Prefix: "SO-", Date: "YYMMDD", TimeZone: "UTC", Digits: 7, Scramble: true}},
	} {
		assert.Equal(t, want, kind.Fingerprint())
	}
}

func TestNamesThatNoTagCanHaveAreRefused(t *testing.T) {
	for _, name := range []string{"", strings.Repeat("a", 129), "a/b", "a\n", " a", "a ", ".", "..", "\xff"} {
		assert.ErrorIs(t, tag.CheckName(name), problem.InvalidRequest, name)
	}
	assert.NoError(t, tag.CheckName(strings.Repeat("单", 128)))
}

func TestBadFieldIsNamed(t *testing.T) {
	for want, fields := range map[string]tag.Fields{
		"max_id must":                {MaxID: new(int64(0))},
		"step must":                  {Step: new(int64(1 << 31))},
		"max_step 5 is below":        {Step: new(int64(6)), MaxStep: new(int64(5))},
		"max_value must":             {MaxValue: new(int64(-1))},
		"max_id 6 is past":           {MaxID: new(int64(6)), MaxValue: new(int64(5))},
		"description":                {Description: new(strings.Repeat("a", 257))},
		"format.digits must":         {Format: &format.Spec{Digits: 19}},
		"format.scramble needs":      {Format: &format.Spec{Digits: 5, Scramble: true}},
		"format.scramble and strict": {Format: &format.Spec{Digits: 6, Scramble: true}, Strict: new(true)},
		"format.prefix":              {Format: &format.Spec{Digits: 6, Prefix: "a b"}},
		"format.date":                {Format: &format.Spec{Digits: 6, Date: "DD", TimeZone: "UTC"}},
		"format.time_zone is":        {Format: &format.Spec{Digits: 6, Date: "YYYY"}},
		"\"Local\" is unknown":       {Format: &format.Spec{Digits: 6, Date: "YYYY", TimeZone: "Local"}},
	} {
		_, err := tag.New("order", fields)
		assert.ErrorIs(t, err, problem.InvalidRequest)
		assert.ErrorContains(t, err, want)
	}
}

func TestKindCannotChange(t *testing.T) {
	order, err := tag.New("order", tag.Fields{Format: &format.Spec{Digits: 6}})
	require.NoError(t, err)
	_, err = order.Change(tag.Fields{Format: &format.Spec{Digits: 7}})
	assert.ErrorContains(t, err, "format cannot change")
	_, err = order.Change(tag.Fields{Strict: new(true)})
	assert.ErrorContains(t, err, "strict cannot change")
	_, err = order.Change(tag.Fields{Format: &order.Format})
	assert.NoError(t, err)
}
