// Package admin lists, adds, changes and removes tags, for a caller and within
// that caller's patterns.
package admin

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/tag"
)

// MostAtOnce bounds the tags of one Apply, whose rows are locked together.
const MostAtOnce = 200

// Store is the database of tags. Names match exactly.
type Store interface {
	// Records returns a record for each name, in the same order.
	Records(ctx context.Context, names []string) ([]Record, error)
	// Edit runs one transaction. It locks the records of distinct names, shows
	// them to decide, and stores those that come back different. If decide
	// returns none, nothing is stored. It may be called again after a race.
	Edit(ctx context.Context, names []string, decide func([]Record) []Record) error
	// Names returns, in any order, the names of the tags that hold search in
	// their name or description.
	Names(ctx context.Context, search string) ([]string, error)
	// FormattedNames returns the names of the tags that have a format.
	FormattedNames(ctx context.Context) ([]string, error)
}

// Follower hears of each change, so that it holds on this node at once.
type Follower interface {
	Added(name string)
	Changed(tag.Tag)
	Removed(name string)
}

// Admin works on the tags in the database. Each call to the store gets
// problem.StoreWait.
type Admin struct {
	store    Store
	follower Follower
	listed   atomic.Pointer[listing]
}

// New returns an Admin.
func New(store Store, follower Follower) *Admin { return &Admin{store: store, follower: follower} }

// Outcome is what a request does, or would do, to one name.
type Outcome struct {
	Before, After Record
	Err           error
}

// Show returns a tag as the database has it.
func (a *Admin) Show(ctx context.Context, caller *access.Caller, name string) (Record, error) {
	r, err := a.record(ctx, caller, name)
	if err != nil {
		return r, err
	}
	return r, r.mustBePresent()
}

// ShowRemoved returns what a removed tag has left for the next of its name.
func (a *Admin) ShowRemoved(ctx context.Context, caller *access.Caller, name string) (Record, error) {
	r, err := a.record(ctx, caller, name)
	if err == nil && r.State != Removed {
		err = problem.New(problem.UnknownTag, "there is no removed tag %.140q", name)
	}
	return r, err
}

func (a *Admin) record(ctx context.Context, caller *access.Caller, name string) (Record, error) {
	if !within(caller, name) {
		return Record{Tag: tag.Tag{Name: name}}, nil
	}
	found, err := a.records(ctx, []string{name})
	if err != nil {
		return Record{}, err
	}
	return found[0], nil
}

func (a *Admin) records(ctx context.Context, names []string) ([]Record, error) {
	ctx, cancel := context.WithTimeout(ctx, problem.StoreWait)
	defer cancel()
	return a.store.Records(ctx, names)
}

func within(caller *access.Caller, name string) bool { return caller.Sees(name) && storable(name) }

// storable reports whether a database can be asked for name. A row that SQL gave
// an odd name can still be shown and removed.
func storable(name string) bool {
	return len(name) <= 4*tag.LongestName && strings.ToValidUTF8(name, "") == name && !strings.ContainsRune(name, 0)
}

// Add makes a tag.
func (a *Admin) Add(ctx context.Context, caller *access.Caller, q Request) Outcome {
	return a.editOne(ctx, caller, q, mayAdd(caller, q.Name), Record.add)
}

// Put adds a tag or brings it to the state in q.
func (a *Admin) Put(ctx context.Context, caller *access.Caller, q Request) Outcome {
	return a.editOne(ctx, caller, q, mayAdd(caller, q.Name), Record.put)
}

// Change sets the fields that q gives.
func (a *Admin) Change(ctx context.Context, caller *access.Caller, q Request) Outcome {
	return a.editOne(ctx, caller, q, mayChange(caller, q.Name), Record.change)
}

// Remove removes a tag.
func (a *Admin) Remove(ctx context.Context, caller *access.Caller, name string) Outcome {
	return a.editOne(ctx, caller, Request{Name: name}, mayChange(caller, name), Record.remove)
}

// Apply is Put for up to MostAtOnce tags in one transaction: if any outcome has
// an error, or with dryRun, nothing changes.
func (a *Admin) Apply(ctx context.Context, caller *access.Caller, requests []Request, dryRun bool) ([]Outcome, error) {
	if len(requests) > MostAtOnce {
		return nil, problem.New(problem.InvalidRequest, "tags may hold up to %d tags, not %d", MostAtOnce, len(requests)).In("tags")
	}
	outcomes, seen := make([]Outcome, len(requests)), map[string]string{}
	for i, q := range requests {
		other, repeated := seen[strings.ToLower(q.Name)]
		if outcomes[i].Err = cmp.Or(q.Fault, mayAdd(caller, q.Name)); repeated && outcomes[i].Err == nil {
			outcomes[i].Err = problem.New(problem.InvalidRequest, "biz_tag %q comes twice, the first time as %q", q.Name, other).In("biz_tag")
		}
		seen[strings.ToLower(q.Name)] = q.Name
	}
	return outcomes, a.edit(ctx, caller, requests, outcomes, dryRun, Record.put)
}

// mayAdd gives one answer for all names outside the caller's patterns, whether
// they are tags or not.
func mayAdd(caller *access.Caller, name string) error {
	if err := tag.CheckName(name); err != nil || caller.Sees(name) {
		return err
	}
	return problem.New(problem.Forbidden, "the name %q is outside the patterns of the token %q", name, caller.Name).In("biz_tag")
}

func mayChange(caller *access.Caller, name string) error {
	if !within(caller, name) {
		return problem.UnknownTagNamed(name)
	}
	return nil
}

type decision func(Record, Request) (Record, error)

func (a *Admin) editOne(ctx context.Context, caller *access.Caller, q Request, refusal error, decide decision) Outcome {
	outcomes := []Outcome{{Err: refusal}}
	if err := a.edit(ctx, caller, []Request{q}, outcomes, false, decide); err != nil {
		return Outcome{Err: err}
	}
	return outcomes[0]
}

// edit fills in the outcomes that have no error yet.
func (a *Admin) edit(ctx context.Context, caller *access.Caller, requests []Request, outcomes []Outcome, dryRun bool, decide decision) error {
	var names []string
	var places []int
	for i, q := range requests {
		if outcomes[i].Err == nil {
			names, places = append(names, q.Name), append(places, i)
		}
	}
	if len(names) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, problem.StoreWait)
	defer cancel()
	var store bool
	err := a.store.Edit(ctx, names, func(records []Record) (next []Record) {
		store = !dryRun && len(names) == len(requests)
		for i, before := range records {
			before.Alike = nameFor(caller, before.Alike)
			after, err := decide(before, requests[places[i]])
			outcomes[places[i]], next, store = Outcome{before, after, err}, append(next, after), store && err == nil
		}
		if !store {
			return nil
		}
		return next
	})
	if err == nil && store {
		a.announce(outcomes)
	}
	return err
}

// nameFor words another tag's name for a caller who may not know of it.
func nameFor(caller *access.Caller, name string) string {
	switch {
	case name == "":
		return ""
	case caller.Sees(name):
		return "the tag " + strconv.Quote(name)
	}
	return "another name"
}

func (a *Admin) announce(outcomes []Outcome) {
	a.listed.Store(nil)
	for _, o := range outcomes {
		switch {
		case o.After.State == Removed:
			a.follower.Removed(o.After.Name)
		case o.Before.State != Present:
			a.follower.Added(o.After.Name)
		default:
			a.follower.Changed(o.After.stored())
		}
	}
}

// Faults returns each of the refusals that an error joins.
func Faults(err error) (faults []*problem.Error) {
	var joined interface{ Unwrap() []error }
	if _, single := err.(*problem.Error); single || !errors.As(err, &joined) { //nolint:errorlint // a refusal's causes are not its faults
		return []*problem.Error{problem.From(err)}
	}
	for _, err := range joined.Unwrap() {
		faults = append(faults, Faults(err)...)
	}
	return faults
}
