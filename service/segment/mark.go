package segment

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/frond-id/frond/service/format"
)

// Counter is one tag's count in one period. Undated tags have only period 0.
type Counter struct {
	Tag    string
	Period format.Period
}

// Mark is the highest end of a counter's ranges: no ID below End may be issued again.
//
// A dated tag also has a mark for period 0. It fixes the tag's fingerprint
// across periods, and for a strict tag its End is the latest period used.
type Mark struct {
	Counter
	// Fingerprint identifies the tag's kind and key. It is "" for no mark.
	Fingerprint string
	End         int64
}

// Marks is a store of marks, none of which is ever lowered or removed.
type Marks interface {
	// Page returns the next marks in an order of the store's own, and none at the
	// end. The first page comes after the zero Counter.
	Page(ctx context.Context, after Counter) ([]Mark, error)
}

// LocalMarks is the marks of a node without etcd, in its data directory.
type LocalMarks interface {
	Marks
	Get(Counter) (Mark, error)
	// Raise durably stores each mark that may replace the stored one.
	Raise(ctx context.Context, marks ...Mark) error
	// Term and SetTerm keep the latest term whose counters were raised to the marks.
	Term() (string, error)
	SetTerm(string) error
}

// Replaces reports whether m may replace stored, which may be empty.
func (m Mark) Replaces(stored Mark) bool {
	return stored.Fingerprint == "" || stored.Fingerprint == m.Fingerprint && stored.End <= m.End
}

// markVersion is the version of the stored form of marks.
const markVersion = "1"

// Key returns the counter's name in a store of marks.
func (c Counter) Key() string { return c.Tag + "/" + strconv.FormatInt(int64(c.Period), 10) }

// KeyAfter returns the least key that a page after c may begin with.
func (c Counter) KeyAfter() string {
	if c == (Counter{}) {
		return ""
	}
	return c.Key() + "\x00"
}

// Value returns the stored form of m. The released nodes compare these as
// bytes, so the width is fixed.
func (m Mark) Value() string { return fmt.Sprintf("%s:%s:%019d", markVersion, m.Fingerprint, m.End) }

// ParseMark reads what Key and Value wrote.
func ParseMark(key, value string) (Mark, error) {
	slash := strings.LastIndex(key, "/")
	_, rest, _ := strings.Cut(value, ":")
	fingerprint, endText, _ := strings.Cut(rest, ":")
	period, _ := strconv.ParseInt(key[slash+1:], 10, 64)
	end, _ := strconv.ParseInt(endText, 10, 64)
	mark := Mark{Counter{key[:max(slash, 0)], format.Period(period)}, fingerprint, end}
	if fingerprint == "" || end < 0 || mark.Key() != key || mark.Value() != value {
		return Mark{}, fmt.Errorf("the fence %q holds %.80q, which is not a mark of version %s", key, value, markVersion)
	}
	return mark, nil
}

// EachPage calls visit with all the marks in a store, a page at a time.
func EachPage(ctx context.Context, marks Marks, visit func([]Mark) error) error {
	for after := (Counter{}); ; {
		page, err := marks.Page(ctx, after)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		after = page[len(page)-1].Counter
	}
}

func countersOf(marks []Mark) []Counter {
	counters := make([]Counter, len(marks))
	for i, mark := range marks {
		counters[i] = mark.Counter
	}
	return counters
}
