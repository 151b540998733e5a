package buffer_test

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
)

// source gives adjoining ranges from 0 up, so that no ID has a reason to be dropped.
type source struct {
	end, last int64
	// delay comes before a fetch is sized, and commit after.
	delay, commit time.Duration
	sizes         []int64
	// refills is shared with other sources, if it is set.
	refills *buffer.Refills
}

func (s *source) buffer(t *testing.T, least, most int64, strict bool) *buffer.Buffer {
	return buffer.New(t.Context(), func(_ context.Context, demand buffer.Demand) (buffer.Fetched, error) {
		time.Sleep(s.delay)
		size := demand.Size(buffer.Limits{Least: least, Most: most, MostHeld: s.last}, s.last-s.end)
		time.Sleep(s.commit)
		s.end, s.sizes = s.end+size, append(s.sizes, size)
		return buffer.Fetched{Range: buffer.Range{Start: s.end - size, End: s.end}, Room: s.last - s.end, Exhausted: func() error { return problem.Exhausted }}, nil
	}, buffer.Options{Cover: time.Minute, Wait: time.Minute, Refills: cmp.Or(s.refills, buffer.NewRefills(1)), Strict: strict})
}

func newBuffer(t *testing.T, least, most int64) (*buffer.Buffer, *source) {
	s := &source{last: 1 << 62}
	return s.buffer(t, least, most, false), s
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
					run, _, err = b.Run(t.Context(), 20, 1)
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

func TestRefillsRunAFewAtATimeAndACallerWhoWaitsOvertakesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refills, buffers := buffer.NewRefills(4), make([]*buffer.Buffer, 100)
		for i := range buffers {
			buffers[i] = (&source{last: 1 << 62, delay: time.Second, refills: refills}).buffer(t, 10, 10, false)
			buffers[i].Warm()
		}
		stocked := func() int {
			synctest.Wait()
			return len(slices.DeleteFunc(slices.Clone(buffers), func(b *buffer.Buffer) bool { return b.Stats().Left == 0 }))
		}
		began := time.Now()
		take(t, buffers[99], 1)
		assert.Equal(t, time.Second, time.Since(began))
		assert.Equal(t, 4+1, stocked())
		time.Sleep(24 * time.Second)
		assert.Equal(t, 100, stocked())
	})
}

func TestRefillThatKeepsFailingIsRetriedAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refills := buffer.NewRefills(1)
		var attempts atomic.Int64
		buffer.New(t.Context(), func(context.Context, buffer.Demand) (buffer.Fetched, error) {
			attempts.Add(1)
			return buffer.Fetched{}, problem.New(problem.Unavailable, "away")
		}, buffer.Options{Wait: time.Minute, Refills: refills}).Warm()
		healthy := (&source{last: 1000, refills: refills}).buffer(t, 10, 10, false)
		healthy.Warm()
		time.Sleep(10 * time.Second)
		assert.EqualValues(t, 10, healthy.Stats().Left)
		assert.InDelta(t, 25, attempts.Load(), 2, "twice a second, after a quicker start")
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

func TestRequestThatCannotBeMetTakesNothingAndHindersNoSmallerOne(t *testing.T) {
	for _, strict := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := &source{last: 1000}
			b := s.buffer(t, 5, 5, strict)
			for range 5 {
				_, err := b.Take(t.Context(), 1001, nil)
				require.ErrorIs(t, err, problem.Exhausted)
				time.Sleep(300 * time.Millisecond)
			}
			assert.Zero(t, s.end)
			assert.EqualValues(t, 5005, b.Stats().Asked)
			take(t, b, 1000)
		})
	}
}

func TestRunIsCutToWhatIsLeftOnlyDownToItsLeast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := (&source{last: 130}).buffer(t, 10, 10, false)
		take(t, b, 1)
		_, _, err := b.Run(t.Context(), 130, 130)
		require.ErrorIs(t, err, problem.Exhausted)
		run, _, err := b.Run(t.Context(), 130, 1)
		assert.Equal(t, buffer.Range{Start: 1, End: 130}, run, err)
		_, _, err = b.Run(t.Context(), 130, 1)
		assert.ErrorIs(t, err, problem.Exhausted)
	})
}

func TestStrictCallersWhoArriveDuringAFetchShareTheNextOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &source{last: 1000, delay: 10 * time.Millisecond}
		b := s.buffer(t, 100, 100, true)
		var callers sync.WaitGroup
		for i := range int64(64) {
			callers.Go(func() {
				run, _, err := b.Run(t.Context(), 2, 2)
				assert.Equal(t, buffer.Range{Start: 2 * i, End: 2*i + 2}, run, err)
			})
			synctest.Wait()
		}
		callers.Wait()
		time.Sleep(time.Second)
		assert.Equal(t, []int64{2, 126}, s.sizes, "nothing is taken ahead")
	})
}

func TestStrictCallerGetsNoIDFromAFetchThatBeganBeforeItArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := (&source{last: 1000, commit: time.Second}).buffer(t, 100, 100, true)
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := b.Next(impatient)
		require.ErrorIs(t, err, problem.Unavailable)
		id, err := b.Next(t.Context())
		assert.EqualValues(t, 1, id, err)
	})
}

func TestStrictRequestWithoutRoomIsExhaustedAndASmallerOneBesideItIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := (&source{last: 10, delay: 10 * time.Millisecond}).buffer(t, 1, 1, true)
		var callers sync.WaitGroup
		for _, request := range []struct{ count, end int64 }{{1, 1}, {5, 6}, {5, 0}, {4, 10}} {
			callers.Go(func() {
				run, _, err := b.Run(t.Context(), request.count, request.count)
				if assert.Equal(t, request.end, run.End); request.end == 0 {
					assert.ErrorIs(t, err, problem.Exhausted)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
	})
}

func TestSlowSourceTakesNothingForAStrictCallerWhoHasLeftAndKeepsOneWhoseIDsItIsTaking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &source{last: 1000, delay: 61 * time.Second, commit: 50 * time.Second}
		b := s.buffer(t, 1, 1, true)
		_, err := b.Take(t.Context(), 100, nil)
		require.ErrorIs(t, err, problem.Unavailable)
		time.Sleep(time.Hour)
		synctest.Wait()

		b = (&source{end: s.end, last: 1000, delay: 50 * time.Second, commit: 50 * time.Second}).buffer(t, 1, 1, true)
		got, err := b.Take(t.Context(), 100, nil)
		assert.Equal(t, []buffer.Range{{Start: 0, End: 100}}, got, err)
	})
}
