package segment_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/buffer"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

func TestRangeIsDroppedUnlessItsCommitIsKnown(t *testing.T) {
	for _, fate := range []sim.Fate{sim.Lost, sim.Unanswered, sim.Late} {
		withoutEtcd(t, func(t *testing.T, c *cluster) {
			n := c.StartNode()
			n.ToDatabase.Trap(sim.OpCommit, fate, nil)
			_, err := c.try(n)
			assert.ErrorIs(t, err, problem.Unavailable)
			assert.Equal(t, c.takeSoon(n).End, c.Database.MaxID(c.counter))
		})
	}
}

func TestRangeIsCutShortAtTheLastIDAndThenThereIsNone(t *testing.T) {
	for last, fields := range map[int64]tag.Fields{
		130:               {MaxValue: new(int64(130))},
		math.MaxInt64 - 1: {MaxID: new(int64(math.MaxInt64 - 130))},
	} {
		inCluster(t, func(t *testing.T, c *cluster) {
			c.use("short", fields)
			n := c.StartNode()
			c.take(n)
			assert.Equal(t, buffer.Range{Start: last - 29, End: last + 1}, c.take(n))
			assert.Zero(t, c.take(n).Len())
		})
	}
}

func TestSpoiltRowIsRefusedByName(t *testing.T) {
	for want, row := range map[string]tag.Tag{
		`"bad" has step 0`:    {Name: "bad", MaxID: 1},
		`"bad" has max_id -5`: {Name: "bad", MaxID: -5, Step: 10},
	} {
		inCluster(t, func(t *testing.T, c *cluster) {
			var err error
			c.tag, err = c.Database.Store().Add(t.Context(), row)
			require.NoError(t, err)
			_, err = c.try(c.StartNode())
			assert.ErrorContains(t, err, want)
			assert.False(t, problem.Retryable(err))
		})
	}
}

func TestRowOfAnotherKindThanOrderedIsRefused(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		c.tag.Strict = true
		_, err := c.try(c.StartNode())
		assert.ErrorIs(t, err, segment.ErrKindChanged)
	})
}

func TestRangeStartsAtTheLowestIDOfARowThatSQLPutBack(t *testing.T) {
	inCluster(t, func(t *testing.T, c *cluster) {
		var err error
		c.tag, err = c.Database.Store().Add(t.Context(), tag.Tag{Name: "revived", MaxID: 1, Lowest: 5000, Step: 10})
		require.NoError(t, err)
		assert.EqualValues(t, 5000, c.take(c.StartNode()).Start)
	})
}
