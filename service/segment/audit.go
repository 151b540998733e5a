package segment

import (
	"context"
	"fmt"

	"github.com/frond-id/frond/service/tag"
)

// Counters reads the database's side of some marks.
type Counters interface {
	// Counters returns the marks' tags that exist, and their counters' max_id.
	Counters(context.Context, []Mark) (map[string]tag.Tag, map[Counter]int64, error)
}

// Audit compares each mark with the database, changing neither. It reports each
// tag that the fence would heal or refuse, and returns how many marks it read.
func Audit(ctx context.Context, marks Marks, database Counters, report func(error)) (count int, err error) {
	// Marks are read first, so a fetch in between cannot look like a rewind.
	err = EachPage(ctx, marks, func(ctx context.Context, page ...Mark) error {
		count += len(page)
		tags, maxIDs, err := database.Counters(ctx, page)
		for _, mark := range page {
			switch t, exists := tags[mark.Tag]; {
			case !exists:
			case t.Fingerprint() != mark.Kind:
				if mark.Period == 0 {
					report(errOtherKind(mark.Tag))
				}
			case t.Dated() && mark.Period == 0:
			case maxIDs[mark.Counter] < mark.End:
				report(fmt.Errorf("tag %q, period %d: max_id %d is below its fence, %d; the database has lost commits, and Frond will continue above the fence, but a Leaf node would repeat IDs",
					mark.Tag, mark.Period, maxIDs[mark.Counter], mark.End))
			}
		}
		return err
	})
	return count, err
}
