package testbed_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/internal/testbed"
)

func TestLedgerFindsEveryRepeatAndNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ledger testbed.Ledger
		var all []int64
		for _, batch := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(0, 30), 0, 4), 0, 4).Draw(t, "batches") {
			ledger.Record("node", batch)
			all = append(all, batch...)
		}
		require.EqualValues(t, len(all), ledger.Count())
		slices.Sort(all)
		repeats := len(slices.Compact(slices.Clone(all))) < len(all)
		require.Equal(t, repeats, ledger.Check() != nil)
	})
}
