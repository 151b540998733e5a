package sqlstore_test

import (
	"time"

	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// advance takes ten IDs, and returns the row as it was before.
func (d database) advance(t tag.Tag, period format.Period) (before segment.Row, err error) {
	err = d.Advance(d.t.Context(), t, func(time.Time) format.Period { return period }, func(row segment.Row) (int64, error) {
		before = row
		return row.MaxID + 10, nil
	})
	return before, err
}

// refuse makes a fetch that is refused as exhausted under the row's lock.
func (d database) refuse(t tag.Tag) error {
	return d.Advance(d.t.Context(), t, nil, func(row segment.Row) (int64, error) { return 999, row.Exhausted() })
}
