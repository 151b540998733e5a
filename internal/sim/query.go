package sim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/frond-id/frond/service/status"
	"github.com/frond-id/frond/service/tag"
)

func (c connection) Tags(ctx context.Context, names []string) (map[string]tag.Tag, error) {
	return call(ctx, c.route, OpRead, &c.db.mu, func() map[string]tag.Tag {
		tags := map[string]tag.Tag{}
		for _, name := range names {
			if row := c.db.tables.tags[name]; row.exists() {
				tags[name] = row.Tag
			}
		}
		return tags
	})
}

// namesWhere returns the first names, in byte order, of the tags that match.
func (c connection) namesWhere(ctx context.Context, limit int, match func(tagRow) bool) ([]string, error) {
	return call(ctx, c.route, OpRead, &c.db.mu, func() (names []string) {
		for _, name := range slices.Sorted(maps.Keys(c.db.tables.tags)) {
			if row := c.db.tables.tags[name]; row.exists() && match(row) && len(names) != limit {
				names = append(names, name)
			}
		}
		return names
	})
}

func (c connection) Names(ctx context.Context, search, after string, limit int) ([]string, error) {
	return c.namesWhere(ctx, limit, func(row tagRow) bool {
		return row.Name > after && strings.Contains(strings.ToLower(row.Name+"\x00"+row.Description), strings.ToLower(search))
	})
}

func (c connection) Active(ctx context.Context, limit int) ([]string, error) {
	return c.namesWhere(ctx, limit, func(row tagRow) bool { return !row.Strict && time.Since(row.fetchedAt) < time.Hour })
}

func (c connection) Digest(ctx context.Context) (string, error) {
	names, err := c.Names(ctx, "", "", -1)
	return "/" + strings.Join(names, "/"), err
}

func (c connection) EachName(ctx context.Context, visit func(string)) error {
	names, err := c.Names(ctx, "", "", -1)
	for _, name := range names {
		visit(name)
	}
	return err
}

func (c connection) Health() status.Database { return status.Database{Server: c.db.Server()} }
