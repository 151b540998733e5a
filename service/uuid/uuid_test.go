package uuid_test

import (
	"strings"
	"testing"
	"time"

	google "github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/uuid"
)

func take(g *uuid.Generator, version uuid.Version, compact bool, count int) []string {
	batch := g.Take(version, compact, count)
	return strings.Fields(string(batch.Append(nil, count, " ")))
}

func TestUUIDsParseAndDiffer(t *testing.T) {
	g, seen := uuid.NewGenerator(time.Now), map[google.UUID]bool{}
	for _, version := range []uuid.Version{uuid.V4, uuid.V7} {
		for _, compact := range []bool{false, true} {
			for _, text := range take(g, version, compact, 2500) {
				parsed, err := google.Parse(text)
				require.NoError(t, err)
				require.EqualValues(t, version, parsed.Version())
				require.Equal(t, google.RFC4122, parsed.Variant())
				want := parsed.String()
				if compact {
					want = strings.ReplaceAll(want, "-", "")
				}
				require.Equal(t, want, text)
				seen[parsed] = true
			}
		}
	}
	require.Equal(t, 10_000, len(seen))
}

func TestVersion7HoldsTheTimeAndRisesUnderAClockSetBack(t *testing.T) {
	now := time.UnixMilli(0x01a3_1234_5678)
	g := uuid.NewGenerator(func() time.Time { return now })
	last := take(g, uuid.V7, false, 1)[0]
	require.Equal(t, "01a31234-5678", last[:13])
	for range 300 { // more than one millisecond's counter holds
		now = now.Add(-time.Second)
		for _, text := range take(g, uuid.V7, false, 1000) {
			if text <= last {
				t.Fatalf("%s came after %s", text, last)
			}
			last = text
		}
	}
	require.Equal(t, "01a31234-5679", last[:13])
}
