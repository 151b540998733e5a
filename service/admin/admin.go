// Package admin lists, adds, changes and removes tags.
package admin

import (
	"context"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// Store is the database of tags. Names match exactly.
type Store interface {
	// Tags returns those of the named tags that exist.
	Tags(ctx context.Context, names []string) (map[string]tag.Tag, error)
	// Names returns, in byte order, the names after a given one whose tags hold
	// search in their name or description.
	Names(ctx context.Context, search, after string, limit int) ([]string, error)
	// Add stores a new tag, through Revive if one of its name was removed.
	Add(ctx context.Context, t tag.Tag) (tag.Tag, error)
	Change(ctx context.Context, name string, fields tag.Fields) (tag.Tag, error)
	Remove(ctx context.Context, name string) error
}

// Follower hears of each change, so that it holds on this node at once.
type Follower interface {
	Added(name string)
	Changed(tag.Tag)
	Removed(name string)
}

// Admin works on the tags in the database.
type Admin struct {
	store    Store
	follower Follower
}

// New returns an Admin.
func New(store Store, follower Follower) *Admin { return &Admin{store, follower} }

// Show returns a tag as the database has it.
func (a *Admin) Show(ctx context.Context, name string) (tag.Tag, error) {
	tags, err := a.store.Tags(ctx, []string{name})
	t, exists := tags[name]
	if err == nil && !exists {
		err = problem.UnknownTagNamed(name)
	}
	return t, err
}

// List returns a page of tags, and the name that the next page comes after,
// which is "" on the last.
func (a *Admin) List(ctx context.Context, search, after string, limit int) (page []tag.Tag, next string, err error) {
	names, err := a.store.Names(ctx, search, after, limit+1)
	if err != nil || len(names) == 0 {
		return nil, "", err
	}
	if len(names) > limit {
		names, next = names[:limit], names[limit-1]
	}
	tags, err := a.store.Tags(ctx, names)
	for _, name := range names {
		if t, exists := tags[name]; exists {
			page = append(page, t)
		}
	}
	return page, next, err
}

// Add makes a tag. It works on this node at once.
func (a *Admin) Add(ctx context.Context, name string, fields tag.Fields) (tag.Tag, error) {
	t, err := tag.New(name, fields)
	if err != nil {
		return tag.Tag{}, err
	}
	if t, err = a.store.Add(ctx, t); err != nil {
		return tag.Tag{}, err
	}
	a.follower.Added(name)
	return t, nil
}

// Change alters a tag. This node follows at once.
func (a *Admin) Change(ctx context.Context, name string, fields tag.Fields) (tag.Tag, error) {
	t, err := a.store.Change(ctx, name, fields)
	if err == nil {
		a.follower.Changed(t)
	}
	return t, err
}

// Remove removes a tag. It stops on this node at once.
func (a *Admin) Remove(ctx context.Context, name string) error {
	err := a.store.Remove(ctx, name)
	if err == nil {
		a.follower.Removed(name)
	}
	return err
}

// Decode returns the date and the counter behind an ID of a formatted tag.
func (a *Admin) Decode(ctx context.Context, name, id string) (date string, counter int64, err error) {
	t, err := a.Show(ctx, name)
	if err != nil {
		return "", 0, err
	}
	if !t.Formatted() {
		return "", 0, problem.New(problem.Conflict, "tag %q has no format: each of its IDs is its counter", name)
	}
	f, err := format.New(t.Format, []byte(t.Key))
	if err != nil {
		return "", 0, err
	}
	return f.Decode(id)
}
