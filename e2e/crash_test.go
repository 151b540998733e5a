package e2e

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func TestS01EachStartAfterAKillContinuesAboveAllBefore(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(*testing.T) *scene{"embedded": newScene, "mysql": newCluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := setUp(t)
			node := s.startReady(1)[0]
			s.addTag(node, smallOrders)
			s.startLoad(orders, node)
			s.startLoad(snowflake, node)
			upTo := func(most time.Duration) { time.Sleep(rand.N(most)) }

			for range 20 {
				upTo(200 * time.Millisecond)
				node.Kill()
				// Once more, in the middle of starting.
				node.Launch()
				upTo(150 * time.Millisecond)
				node.Kill()

				node.Start()
				s.takeWithin(patience, node, orders)
				s.takeWithin(patience, node, snowflake)
			}
		})
	}
}

// Without etcd, so that only the rule about commits stands between the node and a repeat.
func TestS04RangeOfAnUnclearCommitIsNotUsed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fate testbed.CommitFate
		// next is where the range after [1, 101) must start.
		next int64
	}{
		"commit lost": {testbed.CommitLost, 101},
		"reply lost":  {testbed.ReplyLost, 201},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, s *scene) {
				link, throughLink := s.linkToDatabase()
				node := s.start(throughLink)
				s.addTag(node, smallOrders)
				s.take(node, orders, 1)

				sprung := link.TrapCommit(test.fate)
				s.take(node, orders, 50)
				s.await(sprung, "a commit is trapped")
				next := s.awaitPrefetch(node).Ranges[1]
				require.Equal(t, test.next, next.Start)
				require.Equal(t, next.End, s.db.MaxID("order"), "the node holds a range that the database has not given")

				require.NoError(t, s.takeAsLeaf())
				s.startLoad(orders, node).requireNoFailure()
			})
		})
	}
}

func TestS19NodeFrozenOnARowLockHoldsUpOthersForSecondsOnly(t *testing.T) {
	onEachCluster(t, func(t *testing.T, s *scene) {
		link, throughLink := s.linkToDatabase()
		frozen, other := s.start(throughLink), s.start()
		s.addTag(other, smallOrders)
		s.takeWithin(patience, frozen, orders)

		sprung := link.TrapCommit(testbed.CommitHeld)
		s.take(frozen, orders, 50)
		s.await(sprung, "a commit is held")
		frozen.Freeze()
		_, err := s.db.Root.Exec("SELECT max_id FROM leaf_alloc WHERE biz_tag = 'order' FOR UPDATE NOWAIT")
		require.Error(t, err, "the frozen node should hold the row lock")

		s.takeWithin(10*time.Second, other, orders)
		frozen.Thaw()
		s.startLoad(orders, frozen, other).awaitProgress()
	})
}
