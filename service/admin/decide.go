package admin

import (
	"cmp"
	"errors"
	"strings"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// Request is what an administrator asks of one name.
type Request struct {
	Name string
	tag.Fields
	// Period is the period that MaxID is meant for, and "" for the present one.
	Period string
	// KeyID is that of the tag which the request describes, if that has one.
	KeyID string
	// Confirmed allows a change that stops the tag or cannot be undone.
	Confirmed bool
	// Fault is why a request among several could not be read. Apply refuses it.
	Fault error
}

// ErrUnconfirmed is the cause of a refusal that Request.Confirmed lifts.
var ErrUnconfirmed = errors.New("not confirmed")

// add makes a tag of a free name. One that was removed keeps the limits that
// the request says nothing of.
func (r Record) add(q Request) (Record, error) {
	switch {
	case r.State == Present:
		return r, problem.New(problem.TagExists, "the tag %q exists; change it with PATCH or `frond tag update`", r.Name).In("biz_tag")
	case r.Alike != "":
		return r, problem.New(problem.TagExists,
			"the table would confuse %q with %s, present or removed; choose a name that differs by more than case or accents", r.Name, r.Alike).In("biz_tag")
	}
	t, err := tag.New(r.Name, q.Fields)
	if err != nil {
		return r, err
	}
	if past, err := r.with(t).isPast(q.Period); err != nil {
		return r, err
	} else if past {
		t.MaxID, t.Lowest = 0, 0
	}
	if r.State == Removed {
		if t, err = r.revive(t, q.Fields); err != nil {
			return r, err
		}
	}
	return r.withLowest(t), nil
}

func (r Record) revive(t tag.Tag, given tag.Fields) (tag.Tag, error) {
	t, err := t.Revive(r.Tag)
	if err != nil {
		return t, err
	}
	if given.MaxStep == nil && r.MaxStep != 0 {
		if given.Step == nil {
			t.Step = tag.DefaultStepUnder(r.MaxStep)
		}
		t.MaxStep = max(r.MaxStep, t.Step)
	}
	if given.MaxValue == nil && r.MaxValue != 0 {
		if t.MaxValue = r.MaxValue; t.MaxID > t.Last() {
			return t, problem.New(problem.Conflict,
				"max_value was %d when tag %q was removed, which leaves no ID from %d on; give a higher one, or 0 for none", r.MaxValue, r.Name, t.MaxID).In("max_value")
		}
	}
	return t, nil
}

// change sets the fields that the request gives.
func (r Record) change(q Request) (Record, error) {
	if err := cmp.Or(r.mustBePresent(), r.mustBeRead()); err != nil {
		return r, err
	}
	t, err := r.Change(q.Fields)
	if err != nil {
		return r, err
	}
	next := r.with(t)
	if q.MaxID != nil {
		past, err := r.isPast(q.Period)
		if past {
			err = problem.New(problem.Conflict, "period %s is over, and max_id can be set only for the present one, %s", q.Period, r.PeriodText).In("period")
		}
		if err != nil {
			return r, err
		}
		next = r.withLowest(t)
	}
	if q.Confirmed {
		return next, nil
	}
	return next, r.guard(next)
}

// guard refuses a change that stops the tag or cannot be undone.
func (r Record) guard(next Record) error {
	const exactInDouble = 1 << 53
	from := max(r.MaxID, 1)
	switch skipped, left := next.MaxID-from, next.Last()-from+1; {
	case next.Last() < next.MaxID && next.Last() < r.Last():
		return unconfirmed("max_value", "max_value %d leaves no ID, so it stops tag %q, which is at %d", next.MaxValue, r.Name, next.MaxID)
	case skipped > 0 && skipped > left/2:
		return unconfirmed("max_id", "max_id %d skips %d of the %d IDs that tag %q has left, and cannot be lowered again", next.MaxID, skipped, left, r.Name)
	case r.MaxID < exactInDouble && next.MaxID >= exactInDouble:
		return unconfirmed("max_id", "max_id %d takes tag %q past 2^53, where JavaScript rounds IDs, and cannot be lowered again", next.MaxID, r.Name)
	}
	return nil
}

func unconfirmed(field, effect string, args ...any) error {
	return problem.New(problem.Conflict, effect+"; if that is meant, repeat with ?confirm=true, or --yes", args...).In(field).Because(ErrUnconfirmed)
}

// put brings a name to the state in the request, in which a field that is left
// out has its default. A max_id that the tag has passed is left alone.
func (r Record) put(q Request) (next Record, err error) {
	q.MaxStep, q.MaxValue = cmp.Or(q.MaxStep, new(int64(0))), cmp.Or(q.MaxValue, new(int64(0)))
	q.Description, q.Strict = cmp.Or(q.Description, new("")), cmp.Or(q.Strict, new(false))
	if q.Step == nil {
		q.Step = new(tag.DefaultStepUnder(*q.MaxStep))
	}
	if r.State == Present {
		next, err = r.bringTo(q)
	} else {
		next, err = r.addAt(q)
	}
	if err == nil && q.KeyID != "" && q.KeyID != next.Fingerprint() {
		err = problem.New(problem.Conflict, "the scrambled tag %q has issued IDs under a key that this cluster lacks, and under another key the same IDs could come again; "+
			"copy its rows in the frond_ tables instead, or delete key_id if the IDs of the two clusters never meet", r.Name).In("key_id")
	}
	return next, err
}

func (r Record) bringTo(q Request) (Record, error) {
	if q.Format != nil {
		if err := q.Format.Validate(); err != nil {
			return r, r.AndFaultsOf(err, q.Fields)
		}
	}
	q.Format = cmp.Or(q.Format, &format.Spec{})
	past, err := r.isPast(q.Period)
	if err != nil {
		return r, err
	}
	if q.MaxID != nil && *q.MaxID > 0 && (past || *q.MaxID <= r.MaxID || r.hadInEarlierPeriod(q)) {
		q.MaxID = nil
	}
	return r.change(q)
}

// hadInEarlierPeriod reports whether a max_id that names no period has done its
// work in one that is over. Set again, it would skip the start of every period.
func (r Record) hadInEarlierPeriod(q Request) bool {
	return q.Period == "" && r.Dated() && r.LowestPeriod != r.Period && *q.MaxID == r.Lowest
}

// addAt is add, but also takes a tag that has run out, as an export may hold.
func (r Record) addAt(q Request) (Record, error) {
	maxID := q.MaxID
	q.MaxID = nil
	next, err := r.add(q)
	if past, _ := next.isPast(q.Period); err != nil || maxID == nil || past {
		return next, err
	}
	if q.MaxID = maxID; *maxID <= next.Last() {
		return r.add(q)
	}
	t := next.Tag
	t.MaxID = max(t.MaxID, *maxID)
	if t.Lowest = t.MaxID; !q.Confirmed {
		err = unconfirmed("max_id", "max_id %d is past the last ID of tag %q, %d, so it would issue none", *maxID, r.Name, t.Last())
	}
	return next.withLowest(t), err
}

// isPast reports whether a request's period is over.
func (r Record) isPast(period string) (bool, error) {
	switch {
	case period == "" || period == r.PeriodText:
		return false, nil
	case !r.Dated():
		return false, problem.New(problem.InvalidRequest, "period has no use on a tag whose counter never resets").In("period")
	case len(period) != len(r.PeriodText) || strings.Trim(period, "0123456789") != "" || period > r.PeriodText:
		return false, problem.New(problem.InvalidRequest, "period must be the present one, %s, or an earlier one, not %.40q", r.PeriodText, period).In("period")
	}
	return true, nil
}

// remove leaves a record that keeps the tag's kind and limits and, as its
// lowest ID, its max_id.
func (r Record) remove(Request) (Record, error) {
	if err := cmp.Or(r.mustBePresent(), r.mustBeRead()); err != nil {
		return r, err
	}
	if r.State = Removed; !r.Dated() {
		r.Lowest = max(r.Lowest, r.MaxID)
	}
	return r, nil
}
