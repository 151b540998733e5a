package buffer_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/buffer"
)

// source gives adjoining ranges from 0 up, so that no ID has a reason to be dropped.
type source struct {
	end   int64
	sizes []int64
}

func newBuffer(t *testing.T, least, most int64) (*buffer.Buffer, *source) {
	s := &source{}
	return buffer.New(t.Context(), func(_ context.Context, demand buffer.Demand) (buffer.Range, error) {
		size := demand.Size(least, most)
		s.end, s.sizes = s.end+size, append(s.sizes, size)
		return buffer.Range{Start: s.end - size, End: s.end}, nil
	}, buffer.Options{Cover: time.Minute, Wait: time.Minute}), s
}

// take takes count IDs and lets the fetch that it starts end.
func take(t *testing.T, b *buffer.Buffer, count int64) {
	_, err := b.Take(t.Context(), count, nil)
	require.NoError(t, err)
	synctest.Wait()
}

func TestNoIDIsLostOrRepeatedAmongSinglesBatchesAndLeases(t *testing.T) {
	b, _ := newBuffer(t, 7, 300)
	got := make([][]buffer.Range, 9)
	var callers sync.WaitGroup
	for i := range got {
		callers.Go(func() {
			for range 2000 {
				var err error
				var run buffer.Range
				switch i % 3 {
				case 0:
					run.Start, err = b.Next(t.Context())
					got[i] = append(got[i], buffer.Range{Start: run.Start, End: run.Start + 1})
				case 1:
					got[i], err = b.Take(t.Context(), 5, got[i])
				case 2:
					run, err = b.Lease(t.Context(), 20)
					got[i] = append(got[i], run)
				}
				assert.NoError(t, err)
			}
			assert.True(t, slices.IsSortedFunc(got[i], byStart), "a caller's IDs rise")
		})
	}
	callers.Wait()
	var end int64
	for _, run := range slices.SortedFunc(slices.Values(slices.Concat(got...)), byStart) {
		require.Equal(t, end, run.Start)
		end = run.End
	}
	assert.EqualValues(t, 3*2000*26, end)
	assert.Equal(t, end, b.Stats().Issued)
}

func byStart(a, b buffer.Range) int { return int(a.Start - b.Start) }

func TestNextRangeIsFetchedWhenATenthIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := newBuffer(t, 1000, 1000)
		for taken := 1; taken <= 2500; taken++ {
			take(t, b, 1)
			require.Len(t, s.sizes, 1+(taken+900)/1000, "after %d IDs", taken)
		}
	})
}

func TestRangesGrowAtMostThreefoldHoldWhatWasServedAndShrinkAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := newBuffer(t, 100, 1<<40)
		for range 3000 {
			take(t, b, 10)
			stats := b.Stats()
			require.GreaterOrEqual(t, stats.Left, stats.Issued)
			time.Sleep(10 * time.Millisecond)
		}
		for i, size := range s.sizes[1:] {
			assert.LessOrEqual(t, size, 3*s.sizes[i])
		}
		for busy := len(s.sizes); len(s.sizes) < busy+2; time.Sleep(time.Hour) {
			take(t, b, 100)
		}
		assert.EqualValues(t, 100, s.sizes[len(s.sizes)-1])
	})
}

func TestNextAndTakeDoNotAllocate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newBuffer(t, 1<<30, 1<<30)
		take(t, b, 1)
		ctx, dst := t.Context(), make([]buffer.Range, 0, 1)
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			_, _ = b.Next(ctx)
			_, _ = b.Take(ctx, 1000, dst)
		}))
		assert.EqualValues(t, 1+101*1001, b.Stats().Issued)
	})
}
