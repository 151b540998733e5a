package segment

import (
	"context"
	"fmt"
)

// Audit compares each mark with the database, changing neither. It reports each
// tag that the fence would heal or refuse, and returns how many marks it read.
func Audit(ctx context.Context, marks Marks, database Store, report func(error)) (count int, err error) {
	// Marks are read first, so a fetch in between cannot look like a rewind.
	err = EachPage(ctx, marks, func(page []Mark) error {
		count += len(page)
		rows, _, err := database.Peek(ctx, countersOf(page))
		for _, mark := range page {
			switch row, exists := rows[mark.Counter]; {
			case !exists || row.Flaw != "":
			case row.Fingerprint() != mark.Fingerprint:
				if mark.Period == 0 {
					report(sameKind(row.Tag, mark.Fingerprint))
				}
			case row.Dated() && mark.Period == 0:
			case row.Below(mark.End):
				report(fmt.Errorf("tag %q, period %d: max_id %d is below its fence, %d; the database has lost commits, and Frond will continue above the fence, but a Leaf node would repeat IDs",
					mark.Tag, mark.Period, row.MaxID, max(mark.End, row.Copy.Mark)))
			}
		}
		return err
	})
	return count, err
}

// Carry gives the database all that only etcd knows, before etcd is dropped.
func Carry(ctx context.Context, fence Fence, database Store) error {
	return EachPage(ctx, fence, func(page []Mark) error {
		records, err := fence.Read(ctx, countersOf(page))
		if err != nil {
			return err
		}
		rows, _, err := database.Peek(ctx, countersOf(page))
		if err != nil {
			return err
		}
		var unknown []Mark
		for i, mark := range page {
			row, exists := rows[mark.Counter]
			if records[i].Ceiling > row.Copy.Ceiling {
				mark.End = max(mark.End, records[i].Ceiling)
			}
			if !exists || row.start() < mark.End && (mark.Period != 0 || !row.Dated()) {
				unknown = append(unknown, mark)
			}
		}
		return database.Remember(ctx, unknown)
	})
}
