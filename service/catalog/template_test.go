package catalog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func TestShownDateFollowsTheClockAndTheCounterFollowsReset(t *testing.T) {
	for reset, want := range map[string][]int64{
		"never": {2711_063, 2712_064, 2801_065},
		"year":  {2711_063, 2712_064, 2801_063},
		"":      {2711_063, 2712_063, 2801_063},
	} {
		for _, strict := range []bool{false, true} {
			sim.Test(t, func(t *testing.T, c *sim.Cluster) {
				c.SetTime(at(t, "2027-11-30T23:59:00Z"))
				c.AddTag("invoice", tag.Fields{Strict: &strict, Format: &format.Spec{Template: "{YY}{MM}{N}", Reset: reset, Start: 63, TimeZone: "UTC", Digits: 3}})
				n := c.StartNode()
				got := []int64{next(t, n, "invoice")}
				time.Sleep(2 * time.Minute)
				got = append(got, next(t, n, "invoice"))
				for _, clock := range []*sim.Clock{c.Database.Clock, n.Clock} {
					clock.Jump(31 * 24 * time.Hour)
				}
				time.Sleep(2 * time.Minute)
				assert.Equal(t, want, append(got, next(t, n, "invoice")), "reset %q, strict %t", reset, strict)
			})
		}
	}
}

func TestTagThatWasUsedUpShowsANewPeriodAsEmptyThoughNobodyHasAsked(t *testing.T) {
	for _, strict := range []bool{false, true} {
		sim.Test(t, func(t *testing.T, c *sim.Cluster) {
			c.SetTime(at(t, "2027-11-30T23:30:00Z"))
			c.AddTag("ticket", tag.Fields{Strict: &strict, Format: &format.Spec{Date: "YYMMDD", TimeZone: "UTC", Digits: 3}})
			n := c.StartNode()
			_, err := n.Take("ticket", 999)
			require.NoError(t, err)
			time.Sleep(time.Second)
			_, err = n.Take("ticket", 1)
			require.ErrorContains(t, err, "wait for its next period")
			assert.EqualValues(t, 1, n.Catalog.Usages()[0].SpaceUsed)

			time.Sleep(31 * time.Minute)
			usage := n.Catalog.Usages()[0]
			assert.Less(t, usage.SpaceUsed, 0.02, "strict %t", strict)
			assert.NoError(t, usage.Err)
		})
	}
}
