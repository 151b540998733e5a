package sqlstore_test

import (
	"errors"
	"time"

	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// advance takes ten IDs, and returns the row as it was before.
func (d database) advance(t tag.Tag, period format.Period) (before segment.Row, err error) {
	err = d.Advance(d.t.Context(), t, func(time.Time) format.Period { return period }, func(row segment.Row, write segment.Write) error {
		before = row
		return write(segment.Record{Fingerprint: "f", Mark: row.MaxID + 10, Term: "T", Ceiling: row.MaxID + 100}, true)
	})
	return before, err
}

// refuse makes a fetch that is refused as exhausted after it has written.
func (d database) refuse(t tag.Tag) error {
	return d.Advance(d.t.Context(), t, func(time.Time) format.Period { return 0 }, func(row segment.Row, write segment.Write) error {
		return errors.Join(write(segment.Record{Fingerprint: "f", Mark: 999, Term: "T", Ceiling: 999}, true), row.Exhausted())
	})
}
