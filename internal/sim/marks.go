package sim

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/frond-id/frond/service/segment"
)

// pageSize is small, so that a copy of the marks can be interrupted.
const pageSize = 4

// markTable is the marks in a store, by key, and the lock on that whole store.
type markTable struct {
	mu     sync.Mutex
	marks  map[string]segment.Mark
	writes int64
}

// Mark returns a counter's mark.
func (m *markTable) Mark(counter segment.Counter) segment.Mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	mark := m.marks[counter.Key()]
	mark.Counter = counter
	return mark
}

func (m *markTable) put(mark segment.Mark) {
	m.marks[mark.Key()] = mark
	m.writes++
}

// markClient implements segment.Marks.
type markClient struct {
	route route
	table *markTable
}

func (c markClient) Page(ctx context.Context, afterKey string) ([]segment.Mark, error) {
	return call(ctx, c.route, OpRead, &c.table.mu, func() (page []segment.Mark) {
		for _, key := range slices.Sorted(maps.Keys(c.table.marks)) {
			if key > afterKey && len(page) < pageSize {
				page = append(page, c.table.marks[key])
			}
		}
		return page
	})
}

func (c markClient) Raise(ctx context.Context, marks ...segment.Mark) error {
	return send(ctx, c.route, OpRaise, &c.table.mu, func() {
		for _, mark := range marks {
			if mark.Supersedes(c.table.marks[mark.Key()]) {
				c.table.put(mark)
			}
		}
	})
}
