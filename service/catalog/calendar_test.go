package catalog_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// perDay splits an ID into its date and its counter.
const perDay = 100_000_000

func daily(zone string, strict, scramble bool) tag.Fields {
	return tag.Fields{Step: new(int64(10)), Strict: &strict, Format: &format.Spec{Date: "YYMMDD", TimeZone: zone, Digits: 8, Scramble: scramble}}
}

func at(t *testing.T, text string) time.Time {
	moment, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return moment
}

// datesOf returns the dates that one caller saw, in order.
func datesOf(ids []int64) (dates []int64) {
	for _, id := range ids {
		dates = append(dates, id/perDay)
	}
	return slices.Compact(dates)
}

func TestDatesChangeUnderLoadWithNoDuplicateAndNoFailure(t *testing.T) {
	for _, test := range []struct {
		name, zone, start string
		// setBack is applied to every clock half way, 20 s after the start.
		setBack          time.Duration
		buffered, strict []int64
	}{
		{"midnight", "Asia/Shanghai", "2027-03-01T23:59:45+08:00", 0, []int64{270301, 270302}, nil},
		{"midnight in a zone off the hour", "Asia/Kathmandu", "2027-12-31T23:59:45+05:45", 0, []int64{271231, 280101}, nil},
		{"summer time skips midnight", "America/Havana", "2027-03-13T23:59:45-05:00", 0, []int64{270313, 270314}, nil},
		{"summer time ends at midnight", "America/Santiago", "2027-04-03T23:59:45-03:00", 0, []int64{270403}, nil},
		{"summer time ends after midnight", "America/Havana", "2027-11-07T00:59:45-04:00", 0, []int64{271107}, nil},
		{"clock set back over midnight", "UTC", "2027-03-01T23:59:45Z", 15 * time.Second, []int64{270301, 270302, 270301, 270302}, []int64{270301, 270302}},
	} {
		for kind, fields := range map[string]tag.Fields{
			"buffered": daily(test.zone, false, false), "scrambled": daily(test.zone, false, true), "strict": daily(test.zone, true, false),
		} {
			t.Run(fmt.Sprint(test.name, "/", kind), func(t *testing.T) {
				sim.Test(t, func(t *testing.T, c *sim.Cluster) {
					c.Cover = time.Second
					c.SetTime(at(t, test.start).Add(-time.Minute))
					c.AddTag("order", fields)
					nodes := threeNodes(c)
					clocks := []*sim.Clock{c.Database.Clock, nodes[0].Clock, nodes[1].Clock, nodes[2].Clock}
					time.Sleep(at(t, test.start).Sub(c.Clock.Now()))
					got := underLoad(t, nodes, "order", func() {
						time.Sleep(20 * time.Second)
						for _, clock := range clocks {
							clock.Jump(-test.setBack)
						}
						time.Sleep(15 * time.Second)
					})
					want := test.buffered
					if *fields.Strict && test.strict != nil {
						want = test.strict
					}
					for _, ids := range got {
						assert.Equal(t, want, datesOf(ids))
					}
				})
			})
		}
	}
}

func TestNextPeriodIsStockedBeforeMidnightAndStartsAtOne(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.SetTime(at(t, "2027-03-01T23:44:00Z"))
		c.AddTag("order", daily("UTC", false, false))
		n := c.StartNode()
		assert.EqualValues(t, 270301*perDay+1, next(t, n, "order"))
		time.Sleep(90 * time.Second)

		n.ToDatabase.Cut()
		time.Sleep(c.Cover)
		assert.EqualValues(t, 270302*perDay+1, next(t, n, "order"))
	})
}

func TestStrictTagTakesItsDateFromTheDatabase(t *testing.T) {
	sim.Test(t, func(t *testing.T, c *sim.Cluster) {
		c.AddTag("invoice", daily("UTC", true, false))
		n := c.StartNode()
		n.Clock.Jump(72 * time.Hour)
		assert.EqualValues(t, 270301*perDay+1, next(t, n, "invoice"))
	})
}

func TestStrictTagNeverTakesAnEarlierPeriodThoughTheDatabaseForgetsTheLaterOne(t *testing.T) {
	for _, standalone := range []bool{false, true} {
		sim.Test(t, func(t *testing.T, c *sim.Cluster) {
			if standalone {
				c.Etcd, c.Standalone = nil, true
			}
			c.SetTime(at(t, "2027-03-01T23:59:30Z"))
			c.AddTag("invoice", daily("UTC", true, false))
			first := c.StartNode()
			second := first
			if !standalone {
				second = c.StartNode()
			}
			next(t, second, "invoice")
			backup := c.Database.Backup()
			time.Sleep(time.Minute)
			assert.EqualValues(t, 270302*perDay+1, next(t, first, "invoice"))

			for _, clock := range []*sim.Clock{c.Database.Clock, second.Clock} {
				clock.Jump(-24 * time.Hour)
			}
			c.Database.Rewind(backup)
			assert.EqualValues(t, 270302*perDay+2, next(t, second, "invoice"))
		})
	}
}
