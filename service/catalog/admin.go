package catalog

import (
	"context"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/tag"
)

// Show returns a tag as the database has it.
func (c *Catalog) Show(ctx context.Context, name string) (tag.Tag, error) {
	tags, err := c.Store.Tags(ctx, []string{name})
	t, exists := tags[name]
	if err == nil && !exists {
		err = problem.UnknownTagNamed(name)
	}
	return t, err
}

// List returns a page of tags, and the name that the next page comes after,
// which is "" on the last.
func (c *Catalog) List(ctx context.Context, search, after string, limit int) (page []tag.Tag, next string, err error) {
	names, err := c.Store.Names(ctx, search, after, limit+1)
	if err != nil || len(names) == 0 {
		return nil, "", err
	}
	if len(names) > limit {
		names, next = names[:limit], names[limit-1]
	}
	tags, err := c.Store.Tags(ctx, names)
	for _, name := range names {
		if t, exists := tags[name]; exists {
			page = append(page, t)
		}
	}
	return page, next, err
}

// Add makes a tag. It works on this node at once.
func (c *Catalog) Add(ctx context.Context, name string, fields tag.Fields) (tag.Tag, error) {
	t, err := tag.New(name, fields)
	if err != nil {
		return tag.Tag{}, err
	}
	if t, err = c.Store.Add(ctx, t); err != nil {
		return tag.Tag{}, err
	}
	// An entry of this name is left from a tag that was removed elsewhere.
	c.inUse.Delete(name)
	c.loads.Forget(name)
	c.index.add(name)
	return t, nil
}

// Change alters a tag. This node follows at once.
func (c *Catalog) Change(ctx context.Context, name string, fields tag.Fields) (tag.Tag, error) {
	t, err := c.Store.Change(ctx, name, fields)
	if e, inUse := c.inUse.Load(name); inUse && err == nil && t.Kind == e.tag.Load().Kind {
		e.follow(t)
	}
	return t, err
}

// Remove removes a tag. It stops on this node at once.
func (c *Catalog) Remove(ctx context.Context, name string) error {
	err := c.Store.Remove(ctx, name)
	if e, inUse := c.inUse.Load(name); inUse && err == nil {
		c.retire(e, problem.UnknownTagNamed(name))
	}
	return err
}

// Decode returns the date and the counter behind an ID of a formatted tag.
func (c *Catalog) Decode(ctx context.Context, name, id string) (date string, counter int64, err error) {
	t, err := c.Show(ctx, name)
	if err != nil {
		return "", 0, err
	}
	if !t.Formatted() {
		return "", 0, problem.New(problem.Conflict, "tag %q has no format: each of its IDs is its counter", name)
	}
	f, err := formatOf(t)
	if err != nil {
		return "", 0, err
	}
	return f.Decode(id)
}
