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

// Mark is one counter's fence: no ID below End may be issued again.
//
// A dated tag also has a mark for period 0. It fixes the tag's kind across
// periods, and for a strict tag its End is the latest period used.
type Mark struct {
	Counter
	// Kind is the fingerprint of the tag's kind and key.
	Kind string
	End  int64
}

// Marks is a store of marks, none of which is ever lowered or removed.
type Marks interface {
	// Page returns the next marks in the order of their keys, and none at the
	// end. The first page comes after the key "".
	Page(ctx context.Context, afterKey string) ([]Mark, error)
	// Raise durably stores each mark that supersedes the stored one.
	Raise(ctx context.Context, marks ...Mark) error
}

// LocalMarks is the fence in the node's data directory.
type LocalMarks interface {
	Marks
	// Get returns a counter's mark, whose Kind is "" if there is none.
	Get(Counter) (Mark, error)
	// Server and SetServer keep the database server that the node trusts.
	Server() (string, error)
	SetServer(string) error
}

// SharedMarks is the cluster's fence.
type SharedMarks interface {
	Marks
	// Move stores mark, in one atomic step, if the counter has no mark or has
	// one of the same kind whose End is at most start. Otherwise it returns the
	// mark in the way.
	Move(ctx context.Context, mark Mark, start int64) (inTheWay Mark, moved bool, err error)
	// Probe succeeds if Move could. Its revision falls only when data is lost.
	Probe(ctx context.Context) (revision int64, err error)
}

// Supersedes reports whether m may replace stored, which may be empty.
func (m Mark) Supersedes(stored Mark) bool {
	return stored.Kind == "" || stored.Kind == m.Kind && stored.End < m.End
}

// markVersion is the version of the stored form of marks.
const markVersion = "1"

// Key returns the counter's name in a store of marks.
func (c Counter) Key() string { return c.Tag + "/" + strconv.FormatInt(int64(c.Period), 10) }

// Value returns the stored form of m. Its width is fixed, so that among marks
// of one kind the order of the bytes is the order of the ends.
func (m Mark) Value() string { return fmt.Sprintf("%s:%s:%019d", markVersion, m.Kind, m.End) }

// ParseMark reads what Key and Value wrote.
func ParseMark(key, value string) (Mark, error) {
	name, periodText, _ := strings.Cut(key, "/")
	_, rest, _ := strings.Cut(value, ":")
	kind, endText, _ := strings.Cut(rest, ":")
	period, _ := strconv.ParseInt(periodText, 10, 64)
	end, _ := strconv.ParseInt(endText, 10, 64)
	mark := Mark{Counter{name, format.Period(period)}, kind, end}
	if kind == "" || end < 0 || mark.Key() != key || mark.Value() != value {
		return Mark{}, fmt.Errorf("the fence %q holds %q, which is not a mark of version %s", key, value, markVersion)
	}
	return mark, nil
}

// EachPage calls visit with all the marks in a store, a page at a time.
func EachPage(ctx context.Context, marks Marks, visit func(context.Context, ...Mark) error) error {
	for after := ""; ; {
		page, err := marks.Page(ctx, after)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(ctx, page...); err != nil {
			return err
		}
		after = page[len(page)-1].Key()
	}
}
