package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

const scrambledOrders = `{"biz_tag": "order", "format": {"digits": 6, "scramble": true}}`

// risingCounter allows gaps, so a request that failed needs no place in a history.
func risingCounter() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return int64(0) },
		Step: func(state, _, output any) (bool, any) {
			ids := output.([]int64)
			return ids[0] > state.(int64), ids[len(ids)-1]
		},
	}
}

func TestStrictTagIsLinearizableThroughAKillAndALossyFailover(t *testing.T) {
	t.Parallel()
	s := newScene(t).useEtcd(shared.etcd)
	set := s.ownReplicaSet()
	nodes := s.startReady(3)
	s.addTag(nodes[0], `{"biz_tag": "order", "strict": true}`)

	var mu sync.Mutex
	var history []porcupine.Operation
	origin := time.Now()
	traffic := s.startCallers(len(nodes), func(i int) outcome {
		called := time.Since(origin)
		o := s.try(nodes[i], orders, i+1)
		returned := time.Since(origin)
		if o.served() {
			mu.Lock()
			defer mu.Unlock()
			history = append(history, porcupine.Operation{Call: int64(called), Return: int64(returned), Output: o.ids})
		}
		return o
	})
	traffic.awaitProgress()

	nodes[1].Kill()
	nodes[1].Start()
	traffic.awaitProgress()

	set.StopReplication()
	traffic.awaitProgress()
	// One node misses the last commits, and then reaches the new primary alone.
	nodes[0].Kill()
	s.takeWithin(patience, nodes[1], orders)
	set.Primary.Kill()
	nodes[1].Freeze()
	nodes[2].Freeze()
	highest := s.ledger(orders).Highest()
	set.Promote()
	nodes[0].Start()
	require.Greater(t, s.takeWithin(patience, nodes[0], orders), highest)
	s.eventually("the lost commits are logged", func() bool { return strings.Contains(nodes[0].Log(), "behind the fence") })
	nodes[1].Thaw()
	nodes[2].Thaw()
	traffic.awaitProgress()

	set.Primary.Kill()
	s.requireUnavailable(s.try(nodes[0], orders, 1))
	traffic.stop()
	require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(risingCounter(), history, patience))
}

func TestScrambledTagYieldsEachValueOnceAndIsThenExhausted(t *testing.T) {
	s := newCluster(t)
	s.unordered = true
	nodes := s.startReady(2)
	s.addTag(nodes[0], scrambledOrders)

	var drains sync.WaitGroup
	for _, node := range nodes {
		drains.Go(func() {
			// A request gets all of its IDs or none, so the last ones take smaller requests.
			for count := 10000; count > 0; {
				o := s.try(node, orders, count)
				if !o.served() {
					assert.Equal(t, "exhausted", o.Code(), o.Body)
					count /= 10
				}
				for _, id := range o.ids {
					if id < 100000 || id > 999999 {
						t.Errorf("%d is not a number of six digits", id)
						return
					}
				}
			}
		})
	}
	drains.Wait()
	require.EqualValues(t, 900000, s.ledger(orders).Count())
}

// scrambleSome returns a node that has issued so much of scrambledOrders that the
// same number under another key would be certain to collide.
func scrambleSome(t *testing.T) (*scene, *testbed.Node) {
	s := newCluster(t)
	s.unordered = true
	node := s.startReady(1)[0]
	s.addTag(node, scrambledOrders)
	s.take(node, orders, 10000)
	return s, node
}

func TestScrambledTagRemovedAndAddedAgainRepeatsNothing(t *testing.T) {
	t.Parallel()
	s, node := scrambleSome(t)
	s.removeTag(node, "order")
	for _, otherKind := range []string{`{"biz_tag": "order"}`, `{"biz_tag": "order", "format": {"digits": 6}}`} {
		s.requireProblem(node.AddTag(otherKind), http.StatusConflict, "conflict")
	}
	s.addTag(node, scrambledOrders)
	s.take(node, orders, 10000)
	s.take(s.startReady(1)[0], orders, 10000)
}

func TestScrambledTagWhoseKeyWasLostInARestoreIsRefused(t *testing.T) {
	t.Parallel()
	s, node := scrambleSome(t)
	unaware := s.prepare()
	node.Stop()
	s.db.Exec("DELETE FROM frond_tag; DELETE FROM frond_counter")

	node.Start()
	unaware.Start()
	unaware.WaitReady()
	s.addTag(unaware, scrambledOrders)
	for _, n := range []*testbed.Node{unaware, node} {
		o := s.try(n, orders, 10000)
		s.requireUnavailable(o)
		require.Contains(t, o.Body, "restore")
	}
}
