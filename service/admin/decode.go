package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

const mostMatches = 100

// Decoded is a formatted ID taken apart.
type Decoded struct {
	Tag, Date string
	Counter   int64
}

func (r Record) decode(id string) (Decoded, error) {
	if !r.Formatted() {
		return Decoded{}, problem.New(problem.Conflict, "tag %q has no format: each of its IDs is its counter", r.Name)
	}
	f, err := r.format()
	if err != nil {
		return Decoded{}, err
	}
	date, counter, err := f.Decode(id)
	return Decoded{r.Name, date, counter}, err
}

// Decode takes apart an ID of a formatted tag.
func (a *Admin) Decode(ctx context.Context, caller *access.Caller, name, id string) (Decoded, error) {
	r, err := a.Show(ctx, caller, name)
	if err != nil {
		return Decoded{}, err
	}
	return r.decode(strings.TrimSpace(id))
}

// Find takes an ID apart with each tag whose format fits it. The lowest counter
// comes first: under the wrong key, a scrambled ID gives a random one. If no
// format fits but for a check character, the error says so. Hyphens and spaces are
// passed over only if no format fits with them.
func (a *Admin) Find(ctx context.Context, caller *access.Caller, id string) (matches []Decoded, err error) {
	names, err := namesFor(ctx, caller, a.store.FormattedNames)
	if err != nil {
		return nil, err
	}
	var exact, loose readings
	id = strings.TrimSpace(id)
	err = a.each(ctx, names, func(r Record) {
		if fits, exactly := r.Format.Fits(id); fits && exactly {
			exact.add(r.decode(id))
		} else if fits {
			loose.add(r.decode(id))
		}
	})
	found := exact
	if len(exact.matches) == 0 && exact.mistyped == nil {
		found = loose
	}
	if matches = found.matches; len(matches) == 0 {
		return nil, cmp.Or(err, found.mistyped)
	}
	slices.SortStableFunc(matches, func(a, b Decoded) int { return cmp.Compare(a.Counter, b.Counter) })
	return matches[:min(len(matches), mostMatches)], err
}

// readings is what several formats make of one ID.
type readings struct {
	matches  []Decoded
	mistyped error
}

func (r *readings) add(decoded Decoded, err error) {
	if err == nil {
		r.matches = append(r.matches, decoded)
	} else if errors.Is(err, format.ErrCheck) {
		r.mistyped = err
	}
}

// Sample returns the tag that fields describe and its first ID, were it added
// now. A scrambled one is made with a key that is thrown away.
func Sample(fields tag.Fields, now time.Time) (Record, string, error) {
	r, err := Record{Tag: tag.Tag{Name: "sample"}, Now: now}.add(Request{Fields: fields})
	if err != nil || !r.Formatted() {
		return r, strconv.FormatInt(r.MaxID, 10), err
	}
	f, err := r.format()
	if err != nil {
		return r, "", err
	}
	return r, string(f.PrinterAt(r.Period, now).Append(nil, r.MaxID)), nil
}
