package sim_test

import (
	"github.com/stretchr/testify/assert"
)

// waste is the stated bound on the ID space that a history may use:
//
//	multiple × IDs served + the ranges allowed for its events
//
// It does not grow with how long a fault lasts, or with how often anyone retries.
type waste struct {
	// rivals doubles the use, and so does each lossy link: there every failure
	// follows a success, and may cost a range.
	rivals, lossy bool
	ranges        int64
}

// Ranges that an event may cost.
const (
	// A buffer holds two ranges, and may have a third in flight.
	heldRanges = 3
	// A node loses the range in flight when a store fails under it.
	failedRanges = 1
)

func (w *world) checkWaste() {
	multiple := int64(1)
	for _, doubles := range []bool{w.waste.rivals, w.waste.lossy} {
		if doubles {
			multiple *= 2
		}
	}
	used := map[string]int64{}
	for counter, peak := range w.Database.Peaks() {
		if w.Etcd != nil {
			peak.Mark = max(peak.Mark, w.Etcd.Record(counter).Mark)
		}
		used[counter.Tag] += peak.Mark - 1
	}
	for _, s := range allSeries() {
		ranges, served := w.waste.ranges, w.witness.ledgers[s.name].Count()
		if s.fields.Format != nil && s.fields.Format.Date != "" {
			ranges *= periodsMet
		}
		assert.LessOrEqual(w.t, used[s.name], multiple*served+ranges*largestRange, "the space that %s has used, to serve %d IDs", s.name, served)
	}
}
