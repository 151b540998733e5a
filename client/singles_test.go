package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
)

// queue starts a call for each context: the first, and while its request is
// held up, the others one by one. Then release lets the node answer.
func queue(t *testing.T, n *fakeNode, contexts ...context.Context) (outcomes []chan string, release func()) {
	held := make(chan struct{})
	n.answer(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-held:
			n.issue(w, r)
		case <-r.Context().Done():
		}
	})
	c := connect(t, nodes(n.url))
	for i, ctx := range contexts {
		outcome := make(chan string, 1)
		outcomes = append(outcomes, outcome)
		go func() {
			id, err := c.Formatted(ctx, "ticket")
			var refusal *Error
			if errors.As(err, &refusal) {
				err = refusal.Code
			}
			if err != nil {
				id = err.Error()
			}
			outcome <- id
		}()
		eventually(t, func() bool {
			c.singles.mu.Lock()
			defer c.singles.mu.Unlock()
			return len(n.requests()) == 1 && len(c.singles.waiting[segmentRoute("ticket")]) == i
		})
	}
	return outcomes, func() { close(held) }
}

func patient(count int) (contexts []context.Context) {
	for range count {
		contexts = append(contexts, context.Background())
	}
	return contexts
}

func TestCallsShareOnlyARequestThatBeginsAfterThem(t *testing.T) {
	n := newFakeNode(t)
	outcomes, release := queue(t, n, patient(20)...)
	release()
	for i, outcome := range outcomes {
		equal(t, <-outcome, fmt.Sprint(i+1))
	}
	equal(t, n.requests(), []int64{1, 19})
}

func TestSharingCallsGetATagsLastIDs(t *testing.T) {
	n := newFakeNode(t)
	n.maxValue = 4
	outcomes, release := queue(t, n, patient(7)...)
	release()
	for i, want := range []string{"1", "2", "3", "4", "exhausted", "exhausted", "exhausted"} {
		equal(t, <-outcomes[i], want)
	}
}

func TestACallerWhoLeavesBeforeItsRequestCostsNoID(t *testing.T) {
	n := newFakeNode(t)
	ctx, cancel := context.WithCancel(context.Background())
	outcomes, release := queue(t, n, context.Background(), ctx, context.Background())
	cancel()
	equal(t, <-outcomes[1], context.Canceled.Error())
	release()
	equal(t, <-outcomes[2], "2")
	equal(t, n.requests(), []int64{1, 1})
}

func TestARequestOutlivesTheCallerWhoLeavesIt(t *testing.T) {
	n := newFakeNode(t)
	ctx, cancel := context.WithCancel(context.Background())
	outcomes, release := queue(t, n, context.Background(), ctx, context.Background())
	n.answer(func(w http.ResponseWriter, r *http.Request) {
		cancel()
		<-outcomes[1]
		n.issue(w, r)
	})
	release()
	equal(t, <-outcomes[2], "3")
}

func TestAnIdleKeyIsForgotten(t *testing.T) {
	c := connect(t, nodes(newFakeNode(t).url))
	for key := range 50 {
		must(c.Snowflake(context.Background(), fmt.Sprint(key)))
	}
	eventually(t, func() bool {
		c.singles.mu.Lock()
		defer c.singles.mu.Unlock()
		return len(c.singles.waiting) == 0
	})
}
