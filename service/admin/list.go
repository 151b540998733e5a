package admin

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
	"weak"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/tag"
)

const (
	// listingLife is how long later pages are cut from one reading of the names.
	// It is the time in which any change reaches every node.
	listingLife = 5 * time.Second
	readBatch   = 1000
)

// Query picks tags and their order.
type Query struct {
	// Search keeps the tags that hold it in their name or description.
	Search string
	// Fullest orders by space used, where the default is by the bytes of the name.
	Fullest bool
}

// Page is a part of a list.
type Page struct {
	Tags []Record
	// Next is what the next page comes after, and "" on the last.
	Next string
	// Total counts the tags on all pages.
	Total int
}

// place is where a tag stands in a list. In a list by name, used is 0.
type place struct {
	name string
	used float64
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(other.used, p.used), strings.Compare(p.name, other.name))
}

// cursor is a tag's name where that says all and survives JSON. Otherwise it
// begins with a slash, which no name does.
func (p place) cursor() string {
	if p.used == 0 && tag.CheckName(p.name) == nil {
		return p.name
	}
	return "/" + hex.EncodeToString([]byte(p.name)) + "/" + strconv.FormatFloat(p.used, 'g', -1, 64)
}

func parseCursor(cursor string) (place, error) {
	rest, coded := strings.CutPrefix(cursor, "/")
	if !coded {
		return place{name: cursor}, nil
	}
	nameText, usedText, _ := strings.Cut(rest, "/")
	name, nameErr := hex.DecodeString(nameText)
	used, usedErr := strconv.ParseFloat(usedText, 64)
	if nameErr != nil || usedErr != nil {
		return place{}, problem.New(problem.InvalidRequest, "after must be the next of the page before, not %.60q", cursor).In("after")
	}
	return place{string(name), used}, nil
}

// listing is all that one caller's query found, in order. No index of Leaf's
// table is in byte order, so each reading of it is a whole one; keeping the
// latest makes a walk through all pages take linear time.
type listing struct {
	caller *access.Caller
	query  Query
	places []place
}

// List returns up to limit tags. A first page, whose after is "", is always read anew.
func (a *Admin) List(ctx context.Context, caller *access.Caller, query Query, after string, limit int) (Page, error) {
	last, err := parseCursor(after)
	if err != nil {
		return Page{}, err
	}
	all := a.listed.Load()
	if after == "" || all == nil || all.caller != caller || all.query != query {
		if all, err = a.list(ctx, caller, query); err != nil {
			return Page{}, err
		}
	}
	places, page := all.places, Page{Total: len(all.places)}
	if after != "" {
		at, found := slices.BinarySearchFunc(places, last, place.compare)
		if found {
			at++
		}
		places = places[at:]
	}
	if len(places) > limit {
		places, page.Next = places[:limit], places[limit-1].cursor()
	}
	names := make([]string, len(places))
	for i, p := range places {
		names[i] = p.name
	}
	page.Tags = make([]Record, 0, len(names))
	err = a.each(ctx, names, func(r Record) { page.Tags = append(page.Tags, r) })
	return page, err
}

func (a *Admin) list(ctx context.Context, caller *access.Caller, query Query) (*listing, error) {
	names, err := namesFor(ctx, caller, func(ctx context.Context) ([]string, error) { return a.store.Names(ctx, query.Search) })
	if err != nil {
		return nil, err
	}
	all := &listing{caller, query, make([]place, 0, len(names))}
	if query.Fullest {
		if err := a.each(ctx, names, func(r Record) { all.places = append(all.places, place{r.Name, r.SpaceUsed()}) }); err != nil {
			return nil, err
		}
		slices.SortFunc(all.places, place.compare)
	} else {
		for _, name := range names {
			all.places = append(all.places, place{name: name})
		}
	}
	a.listed.Store(all)
	// The pointer is weak so that a listing which has been replaced is freed at once.
	kept := weak.Make(all)
	time.AfterFunc(listingLife, func() { a.listed.CompareAndSwap(kept.Value(), nil) })
	return all, nil
}

// namesFor returns, in byte order, those of read's names that the caller sees.
func namesFor(ctx context.Context, caller *access.Caller, read func(context.Context) ([]string, error)) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, problem.StoreWait)
	defer cancel()
	names, err := read(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return !caller.Sees(name) })
	slices.Sort(names)
	return slices.Compact(names), err
}

// each visits, in order, those of the listed names that are still tags.
func (a *Admin) each(ctx context.Context, names []string, visit func(Record)) error {
	for names := range slices.Chunk(names, readBatch) {
		records, err := a.records(ctx, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !storable(name) }))
		if err != nil {
			return err
		}
		for _, name := range names {
			r := Record{Tag: tag.Tag{Name: name}}
			if storable(name) {
				r, records = records[0], records[1:]
			}
			// A row with an odd name may not be found by it.
			if r.State == Present || r.State == Absent && tag.CheckName(name) != nil {
				visit(r)
			}
		}
	}
	return nil
}
