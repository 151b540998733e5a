package sim

import (
	"fmt"
	"slices"

	"github.com/frond-id/frond/service/snowflake"
)

// Issue is a snowflake ID and the node that returned it.
type Issue struct {
	Node string
	ID   int64
}

// Span is one owner's hold on a slot, as it was last stored.
type Span struct {
	snowflake.Slot
	// Losses is how often the registry had been wiped or restored by then.
	Losses int
}

// Spans returns every hold that there has been on a slot, the oldest first.
func (s *Slots) Spans(number int64) []Span {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.spans[number])
}

// CheckSpans is Slots.CheckSpans on etcd's slots.
func (c *Cluster) CheckSpans(issues []Issue) error { return c.Etcd.Slots.CheckSpans(c.Layout, issues) }

// CheckSpans says how the issues break the rule of the slots, or returns nil:
// each lies in a span that the registry stored for its node, and no two spans of
// a slot overlap unless the registry has gone back.
func (s *Slots) CheckSpans(layout snowflake.Layout, issues []Issue) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for number, spans := range s.spans {
		for i, a := range spans {
			for _, b := range spans[:i] {
				if a.Losses+b.Losses == 0 && max(a.FloorMs, b.FloorMs) < min(a.CeilingMs, b.CeilingMs) {
					return fmt.Errorf("on slot %d the spans %+v and %+v overlap", number, b, a)
				}
			}
		}
	}
	for _, issue := range issues {
		parts := layout.Decode(issue.ID)
		held := s.spans[layout.Slot(parts.Datacenter, parts.Worker)]
		if !slices.ContainsFunc(held, func(s Span) bool {
			return s.Node == issue.Node && s.FloorMs < parts.TimeMs && parts.TimeMs <= s.CeilingMs
		}) {
			return fmt.Errorf("%s issued %+v outside its spans; the slot had %+v", issue.Node, parts, held)
		}
	}
	return nil
}
