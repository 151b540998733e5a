package catalog_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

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
