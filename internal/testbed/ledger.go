package testbed

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// Ledger keeps every ID of one series, such as a tag, to find repeats. It stores
// runs of consecutive IDs, so a batch costs about as much as a single ID.
type Ledger struct {
	mu      sync.Mutex
	runs    []run
	count   int64
	highest int64
}

type run struct {
	first, last int64
	source      string
}

// Record adds the IDs that source returned.
func (l *Ledger) Record(source string, ids []int64) {
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] > ids[n-1] && ids[n]-1 == ids[n-1] {
			n++
		}
		l.RecordRun(source, ids[0], ids[n-1])
		ids = ids[n:]
	}
}

// RecordRun adds the IDs from first to last, both included.
func (l *Ledger) RecordRun(source string, first, last int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs = append(l.runs, run{first, last, source})
	l.count += last - first + 1
	l.highest = max(l.highest, last)
}

// Count is how many IDs were recorded.
func (l *Ledger) Count() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.count
}

// Highest is the largest ID recorded.
func (l *Ledger) Highest() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.highest
}

// Check returns an error that names the lowest repeated or negative ID, if any.
func (l *Ledger) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.SortFunc(l.runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	for i, r := range l.runs {
		if r.first < 0 {
			return fmt.Errorf("%s returned the negative ID %d", r.source, r.first)
		}
		// If any two sorted runs overlap, two neighbours do.
		if i > 0 && r.first <= l.runs[i-1].last {
			return fmt.Errorf("ID %d was returned twice, by %s and by %s", r.first, l.runs[i-1].source, r.source)
		}
	}
	return nil
}
