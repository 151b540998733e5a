package sim

import (
	"fmt"
	"slices"
)

// Issue is a snowflake ID and the node that returned it.
type Issue struct {
	Node string
	ID   int64
}

// CheckSpans says how the issues break the rule of the slots, or returns nil:
// each lies in a span that etcd stored for its node, and no two spans of a slot
// overlap unless a wipe came between them.
func (c *Cluster) CheckSpans(issues []Issue) error {
	spans := map[int64][]Span{}
	for number := c.Pool.First; number <= c.Pool.Last; number++ {
		spans[number] = c.Etcd.Spans(number)
		for i, a := range spans[number] {
			for _, b := range spans[number][:i] {
				if a.Wipes == b.Wipes && max(a.FloorMs, b.FloorMs) < min(a.CeilingMs, b.CeilingMs) {
					return fmt.Errorf("on slot %d the spans %+v and %+v overlap", number, b, a)
				}
			}
		}
	}
	for _, issue := range issues {
		parts := c.Layout.Decode(issue.ID)
		held := spans[c.Layout.Slot(parts.Datacenter, parts.Worker)]
		if !slices.ContainsFunc(held, func(s Span) bool {
			return s.Node == issue.Node && s.FloorMs < parts.TimeMs && parts.TimeMs <= s.CeilingMs
		}) {
			return fmt.Errorf("%s issued %+v outside its spans; the slot had %+v", issue.Node, parts, held)
		}
	}
	return nil
}
