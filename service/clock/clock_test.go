package clock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/frond-id/frond/service/clock"
)

const year = 365 * 24 * time.Hour

// world is a node's clock and the errors of all clocks, against package time.
type world struct {
	*clock.Clock
	own      time.Duration
	database *time.Duration
	peers    []time.Duration
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{}
		w.Clock = clock.New(func() time.Time { return time.Now().Add(w.own) })
		test(t, w)
	})
}

// after lets time pass, with news of the other clocks each second, and returns
// the errors of the node's time and of a strict tag's.
func (w *world) after(span time.Duration) (own, strict time.Duration) {
	for range span / time.Second {
		time.Sleep(time.Second)
		var readings []clock.Reading
		for _, peer := range w.peers {
			readings = append(readings, clock.Reading{Wall: time.Now().Add(peer), At: time.Now()})
		}
		w.ObservePeers(readings)
		if w.database != nil {
			strict = time.Until(w.DatabaseTime(time.Now().Add(*w.database)))
		}
		time.Sleep(time.Millisecond)
		own = time.Until(w.Now())
	}
	return own, strict
}

func (w *world) ownAfter(span time.Duration) time.Duration {
	own, _ := w.after(span)
	return own
}

func (w *world) strictAfter(span time.Duration) time.Duration {
	_, strict := w.after(span)
	return strict
}

func TestClockIsFollowedBackAndInSmallStepsAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, w.own = range []time.Duration{900 * time.Millisecond, -year} {
			assert.Equal(t, w.own, w.ownAfter(time.Second))
		}
		assert.Equal(t, clock.Status{Steps: 2, LastStep: -year - 900*time.Millisecond}, w.Status())
	})
}

func TestLeapWithNobodyToAskIsBelievedAfterAMinute(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.own = time.Hour
		assert.Zero(t, w.ownAfter(59*time.Second))
		assert.Equal(t, time.Hour, w.Status().Leap)
		w.own = year
		assert.Zero(t, w.ownAfter(59*time.Second), "a second leap has its own minute")
		assert.Equal(t, year, w.ownAfter(3*time.Second))
	})
}

func TestLeapIsBelievedOnlyWithAMajority(t *testing.T) {
	for _, test := range []struct {
		database time.Duration
		peers    []time.Duration
		want     time.Duration
	}{
		{0, nil, 0},
		{year, nil, year},
		{0, []time.Duration{year}, year},
		{0, []time.Duration{0, year}, 0},
		{year, []time.Duration{0, 0, 0}, 0},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.database, w.peers = &test.database, test.peers
			w.after(time.Second)
			w.own = year
			assert.Equal(t, test.want, w.ownAfter(2*time.Second), "%+v", test)
			assert.Equal(t, test.want, w.ownAfter(time.Hour), "%+v", test)
		})
	}
}

func TestClocksThatAreNoLongerHeardStopCounting(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.database = new(time.Duration(0))
		w.after(time.Second)
		w.own, w.database = time.Hour, nil
		assert.Equal(t, time.Hour, w.ownAfter(62*time.Second))
	})
}

func TestD13LeapOfTheDatabasesClockDatesNoStrictID(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.database = new(time.Duration(0))
		w.after(time.Second)
		*w.database = year
		assert.Zero(t, w.strictAfter(time.Second))
		assert.Zero(t, w.strictAfter(time.Hour))
		*w.database = 0
		assert.Zero(t, w.strictAfter(time.Second))

		*w.database, w.own = year, year
		assert.Equal(t, year, w.strictAfter(time.Second), "the cluster agrees")
	})
}

func TestDatabaseThatWasAlwaysAheadIsBelievedUnlessOutvoted(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.database = new(year)
		assert.Equal(t, year, w.strictAfter(time.Second))
		assert.Equal(t, -year, w.Skew())
		w.peers = []time.Duration{0}
		assert.Zero(t, w.strictAfter(time.Second))
		assert.Zero(t, w.Skew())
	})
}

func TestNowDoesNotAllocate(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			time.Sleep(time.Millisecond)
			w.Now()
		}))
	})
}
