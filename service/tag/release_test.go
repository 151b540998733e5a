package tag_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func TestTagsOfTheFirstReleasePrintDecodeAndFingerprintAsBefore(t *testing.T) {
	file, err := os.Open("testdata/e667e30.csv")
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 48)

	now := time.Date(2027, 2, 28, 17, 30, 0, 0, time.UTC)
	for _, row := range rows {
		digits, _ := strconv.Atoi(row[2])
		counter, _ := strconv.ParseInt(row[7], 10, 64)
		kind := tag.Kind{Format: format.Spec{Prefix: row[0], Date: row[1], Digits: digits, Scramble: row[3] == "true"}}
		wantDate := ""
		if kind.Dated() {
			kind.Format.TimeZone, wantDate = "Asia/Shanghai", row[5]
		}
		if kind.Format.Scramble {
			kind.Key = "0123456789abcdef"
		}
		f, err := format.New(kind.Format, []byte(kind.Key))
		require.NoError(t, err)
		period := f.PeriodAt(now)
		assert.Equal(t, row[4:], []string{kind.Fingerprint(), fmt.Sprint(period), fmt.Sprint(kind.Format.Last()), row[7], string(f.PrinterAt(period, now).Append(nil, counter))})

		date, decoded, err := f.Decode(row[8])
		require.NoError(t, err)
		assert.Equal(t, wantDate, date)
		assert.Equal(t, counter, decoded)
	}
}
