package segment_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/service/segment"
)

const (
	storedKey   = "订单:eu/20270301"
	storedValue = "1:0123456789abcdef:0000000000000004001"
)

func TestMarkOfVersion1OpensForEver(t *testing.T) {
	mark, err := segment.ParseMark(storedKey, storedValue)
	require.NoError(t, err)
	assert.Equal(t, segment.Mark{Counter: segment.Counter{Tag: "订单:eu", Period: 20270301}, Fingerprint: "0123456789abcdef", End: 4001}, mark)
}

func TestLaterOrDamagedMarkIsRefused(t *testing.T) {
	for _, value := range []string{
		"2:0123456789abcdef:0000000000000004001", "", "1::0000000000000004001", "1:0123456789abcdef:4001",
		"1:0123456789abcdef:-000000000000004001", "1:0123456789abcdef:9999999999999999999",
	} {
		_, err := segment.ParseMark(storedKey, value)
		assert.ErrorContains(t, err, "not a mark of version 1", value)
	}
}

func TestStoredMarksSortAsTheirEndsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ends := rapid.Int64Min(0)
		a, b := segment.Mark{Fingerprint: "k", End: ends.Draw(t, "a")}, segment.Mark{Fingerprint: "k", End: ends.Draw(t, "b")}
		require.Equal(t, cmp.Compare(a.End, b.End), cmp.Compare(a.Value(), b.Value()))
	})
}

func FuzzParseMark(f *testing.F) {
	f.Add(storedKey, storedValue)
	f.Add("a/+0", "1:k:+000000000000000001")
	f.Fuzz(func(t *testing.T, key, value string) {
		if mark, err := segment.ParseMark(key, value); err == nil {
			require.Equal(t, [2]string{key, value}, [2]string{mark.Key(), mark.Value()})
			require.GreaterOrEqual(t, mark.End, int64(0))
			require.NotEmpty(t, mark.Fingerprint, "an empty fingerprint would pass for no mark")
		}
	})
}
