package catalog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/tag"
)

// steadily asks each node for ten IDs of each tag a second, and fails on a
// refusal or a repeat.
func steadily(t *testing.T, span time.Duration, seen map[string]map[int64]bool, nodes ...*sim.Node) {
	for began := time.Now(); time.Since(began) < span; time.Sleep(5 * time.Second) {
		for name, ids := range seen {
			for _, n := range nodes {
				got, err := n.Take(name, 50)
				require.NoError(t, err, "%s of %s, at %s", name, n.Name, n.Clock.Now())
				for _, id := range got {
					if ids[id] {
						t.Fatalf("%d was issued twice", id)
					}
					ids[id] = true
				}
			}
		}
	}
}

func TestD02TagsInUseOutlastAnHourWithoutEtcdWithRestartsANewNodeAndMidnight(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.SetTime(at(t, "2027-03-01T23:10:00Z"))
		c.AddTag("plain", tag.Fields{})
		c.AddTag("daily", daily("UTC", false, false))
		seen, a, b := map[string]map[int64]bool{"plain": {}, "daily": {}}, c.StartNode(), c.StartNode()
		steadily(t, 20*time.Minute, seen, a, b)

		joiner := c.NewNode()
		for _, n := range []*sim.Node{a, b, joiner} {
			n.ToEtcd.Cut()
		}
		steadily(t, 10*time.Minute, seen, a, b)
		time.Sleep(time.Second) // or the killed node's open transaction would hold its row
		a.Kill()
		b.Stop()
		for _, n := range []*sim.Node{a, b, joiner} {
			n.Start()
		}
		steadily(t, 50*time.Minute, seen, a, b, joiner)
		assert.EqualValues(t, 270302, next(t, a, "daily")/perDay)
	})
}

func TestDatedTagPassesMidnightWithoutEtcdOnTheDayOfAFailover(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.SetTime(at(t, "2027-03-01T22:40:00Z"))
		c.AddTag("daily", daily("UTC", false, false))
		seen, n := map[string]map[int64]bool{"daily": {}}, c.StartNode()
		steadily(t, 5*time.Minute, seen, n)
		c.Database.FailOver(c.Database.Backup())
		steadily(t, 55*time.Minute, seen, n)

		n.ToEtcd.Cut()
		steadily(t, 35*time.Minute, seen, n)
		assert.EqualValues(t, 270302, next(t, n, "daily")/perDay)
	})
}

func TestTimeLeftWithoutEtcdIsHowLongTheTagThenLasts(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.Headroom = 20
		c.AddTag("plain", tag.Fields{Step: new(int64(200)), MaxStep: new(int64(200))})
		nodes := []*sim.Node{c.StartNode(), c.StartNode()}
		steadily(t, 3*time.Minute, map[string]map[int64]bool{"plain": {}}, nodes...)
		report := nodes[0].Started.Status()
		promised := *report.Segments.Tags[0].SecondsWithoutEtcd(report.Cluster.Nodes)

		began := time.Now()
		for _, n := range nodes {
			n.ToEtcd.Cut()
		}
		for i := 0; ; i++ {
			if _, err := nodes[i%2].Take("plain", 50); err != nil {
				break
			}
			time.Sleep(2500 * time.Millisecond)
		}
		assert.InEpsilon(t, time.Since(began).Seconds(), promised, 0.15)
	})
}

func TestF09TagThatHasRunDryHasNoTimeLeftAndKeepsItsRate(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("plain", tag.Fields{Step: new(int64(100)), MaxStep: new(int64(100))})
		n := c.StartNode()
		next(t, n, "plain")
		n.ToDatabase.Cut()
		// The first request is more than is held, so some IDs stay in the buffer.
		for range 200 {
			go func() { _, _ = n.Take("plain", 500) }()
			time.Sleep(5 * time.Second)
		}
		usage := n.Catalog.Usages()[0]
		assert.InEpsilon(t, 100, usage.Rate, 0.1)
		assert.Less(t, *usage.SecondsLeft, 2.0)
		assert.Error(t, usage.Err)
	})
}

func TestSpaceUsedCountsFromWhereATagBegan(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("band", tag.Fields{MaxID: new(int64(900_000_000)), MaxValue: new(int64(999_999_999))})
		n := c.StartNode()
		next(t, n, "band")
		assert.InDelta(t, 0, n.Catalog.Usages()[0].SpaceUsed, 0.001)
	})
}

func TestNodeHoldsAtMostAHundredthOfATagsSpace(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("narrow", tag.Fields{Step: new(int64(50_000)), MaxValue: new(int64(100_000))})
		n, dice := c.StartNode(), sim.NewDice(1, 0)
		for range 100 {
			_, err := n.Take("narrow", 1+dice.Below(1500))
			require.NoError(t, err)
			time.Sleep(100 * time.Millisecond)
			require.LessOrEqual(t, n.Catalog.Usages()[0].Buffered, int64(1000))
		}
	})
}
