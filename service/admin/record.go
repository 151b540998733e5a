package admin

import (
	"fmt"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// State is whether a name is a tag.
type State int

// The states.
const (
	Absent State = iota
	Present
	// Removed is a name whose kind, limits and counters are kept for its next use.
	Removed
)

// Record is what the database holds under one name.
type Record struct {
	// Tag has only its name while the record is Absent. On a dated tag its MaxID
	// is that of Period.
	tag.Tag
	State State
	// Now is the database's time, and Period the tag's period at that time.
	Now    time.Time
	Period format.Period
	// PeriodText is Period in the digits that IDs show.
	PeriodText string
	// Issued is whether a counter of the tag has moved, in any period.
	Issued bool
	// Alike is another name, in use now or once, that the database would
	// confuse with this one. It is looked for only in Edit.
	Alike string
}

// At returns r with its period at the time now.
func (r Record) At(now time.Time) Record {
	if r.Now = now; r.Dated() {
		if f, err := r.format(); err == nil {
			r.Period = f.PeriodAt(now)
			r.PeriodText, r.MaxID = f.Date(r.Period), max(r.MaxID, r.LowestIn(r.Period))
		}
	}
	return r
}

func (r Record) format() (*format.Format, error) {
	f, err := format.New(r.Format, []byte(r.Key))
	if err != nil {
		return nil, problem.New(problem.Unavailable, "the row of tag %q in frond_tag is damaged: %s", r.Name, err).ForOperator()
	}
	return f, nil
}

// Fault says why the tag cannot be served as its row stands, and is "" if it can.
func (r Record) Fault() string {
	switch err := tag.CheckName(r.Name); {
	case err != nil:
		return fmt.Sprintf("the row %+q cannot be a tag: %s; rename it with SQL", r.Name, err)
	case r.Flaw != "":
		return r.Flaw
	case r.Step < 1:
		return fmt.Sprintf("the row has step %d; set a step of at least 1", r.Step)
	case r.MaxID < 0:
		return fmt.Sprintf("the row has max_id %d; set a max_id that is not negative", r.MaxID)
	case r.Formatted() && r.Period == 0: // one that has a period has had its format checked
		_, err := r.format()
		return problem.Detail(err)
	}
	return ""
}

// SpaceUsed returns the share of the tag's space that nodes have taken; on a
// dated tag, in its present period.
func (r Record) SpaceUsed() float64 { return r.Used(r.MaxID) }

// KeyID identifies the key of a scrambled tag that has issued IDs, without
// revealing it. For any other tag it is "".
func (r Record) KeyID() string {
	if !r.Format.Scramble || !r.Issued {
		return ""
	}
	return r.Fingerprint()
}

// with returns r as the present tag t.
func (r Record) with(t tag.Tag) Record {
	r.Tag, r.State = t, Present
	return r.At(r.Now)
}

// withLowest is with, for a tag whose lowest ID has just been set.
func (r Record) withLowest(t tag.Tag) Record {
	if r = r.with(t); t.Lowest != 0 {
		r.LowestPeriod = r.Period
	}
	return r
}

// stored returns the tag as a node reads it, with no period in mind.
func (r Record) stored() tag.Tag {
	if r.Dated() {
		r.MaxID = 0
	}
	return r.Tag
}

// mustBePresent refuses a name that is no tag.
func (r Record) mustBePresent() error {
	if r.State != Present {
		return problem.UnknownTagNamed(r.Name)
	}
	return nil
}

// mustBeRead refuses to write over a row whose values are unknown.
func (r Record) mustBeRead() error {
	if r.Flaw != "" {
		return problem.New(problem.Conflict, "the row of tag %q cannot be changed here: %s", r.Name, r.Flaw)
	}
	return nil
}
