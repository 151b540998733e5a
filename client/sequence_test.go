package client

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"
)

func TestSequenceLeasesAheadAtATenthAndServesThroughAnOutage(t *testing.T) {
	t.Parallel()
	n, ctx := newFakeNode(t), context.Background()
	orders := connect(t, nodes(n.url)).Sequence("order")
	is(t, orders.Fill(ctx, make([]int64, 99)), nil)
	time.Sleep(50 * time.Millisecond)
	equal(t, n.requests(), []int64{1000})
	equal(t, must(orders.Next(ctx)), 100)
	eventually(t, func() bool { return slices.Equal(n.requests(), []int64{1000, 3000}) })

	n.answer(refuse(503, ErrUnavailable))
	for id := int64(101); id <= 4000; id++ {
		equal(t, must(orders.Next(ctx)), id)
	}
	is(t, errorOf(orders.Next(ctx)), ErrUnavailable)
	n.answer(n.issue)
	eventually(t, func() bool {
		id, _ := orders.Next(ctx)
		return id == 4001
	})
}

func TestSequenceRidesOutAShortOutage(t *testing.T) {
	n := newFakeNode(t)
	n.answer(func(w http.ResponseWriter, r *http.Request) {
		if len(n.requests()) == 3 {
			n.answer(n.issue)
		}
		refuse(503, ErrUnavailable)(w, r)
	})
	equal(t, must(connect(t, nodes(n.url)).Sequence("order").Next(context.Background())), 1)
}

func TestShortLeasesGiveEveryIDOnceAndInOrder(t *testing.T) {
	n, ctx := newFakeNode(t), context.Background()
	n.longestLease, n.maxValue = 70, 8*40*101
	orders := connect(t, nodes(n.url)).Sequence("order")
	count := takeAtOnce(t, 8, func() (ids []int64) {
		batch := make([]int64, 100)
		for range 40 {
			ids = append(ids, must(orders.Next(ctx)))
			ids = append(ids, must(batch, orders.Fill(ctx, batch))...)
		}
		if !slices.IsSorted(ids) {
			t.Error("the IDs do not rise")
		}
		return ids
	})
	equal(t, count(), n.maxValue)
	is(t, errorOf(orders.Next(ctx)), ErrExhausted)
}

func TestAFillThatCannotBeMetTakesNothing(t *testing.T) {
	n, ctx := newFakeNode(t), context.Background()
	n.maxValue = 10
	orders := connect(t, nodes(n.url)).Sequence("order")
	for range 100 {
		is(t, orders.Fill(ctx, make([]int64, 11)), ErrExhausted)
	}
	equal(t, must(orders.Next(ctx)), 1)
	if requests := len(n.requests()); requests > 50 {
		t.Errorf("100 refusals cost %d requests", requests)
	}
}

func TestSequenceServesFromMemoryWithoutAllocating(t *testing.T) {
	orders, ctx := connect(t, nodes(newFakeNode(t).url)).Sequence("order"), context.Background()
	must(orders.Next(ctx))
	equal(t, testing.AllocsPerRun(90, func() { must(orders.Next(ctx)) }), 0)
}

func TestContextEndsTheWaitForALease(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	is(t, errorOf(connect(t, nodes(newFakeNode(t).answer(hang).url)).Sequence("order").Next(ctx)), context.DeadlineExceeded)
}
