package tag

import (
	"crypto/rand"
	"unicode/utf8"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
)

// Fields is what an administrator asks of a tag. A nil field is left as it is.
type Fields struct {
	MaxID, Step, MaxStep, MaxValue *int64
	Description                    *string
	Strict                         *bool
	Format                         *format.Spec
	// Label sets nothing. It is checked, so that a tag can be sent back as it was shown.
	Label *string
}

// New returns the tag that fields describe, with a fresh key if it needs one.
func New(name string, fields Fields) (Tag, error) {
	if err := CheckName(name); err != nil {
		return Tag{}, err
	}
	t := Tag{Name: name, Step: DefaultStep, Kind: fields.kindOver(Kind{})}
	if fields.Format != nil {
		if err := t.Format.Validate(); err != nil {
			return Tag{}, err
		}
	}
	if t.Format.Scramble {
		if t.Strict {
			return Tag{}, invalid("format.scramble and strict exclude each other: scrambled IDs have no order")
		}
		key := make([]byte, format.KeyLen)
		_, _ = rand.Read(key) // documented never to fail
		t.Key = string(key)
	}
	if !t.Dated() {
		t.MaxID, t.Floor = t.First(), t.First()
	}
	if fields.Step == nil && fields.MaxStep != nil && *fields.MaxStep > 0 {
		t.Step = min(t.Step, *fields.MaxStep)
	}
	return t.with(fields)
}

// Change returns t with fields applied. max_id only rises and the kind stays.
func (t Tag) Change(fields Fields) (Tag, error) {
	if err := t.sameKind(fields.kindOver(t.Kind)); err != nil {
		return Tag{}, err
	}
	changed, err := t.with(fields)
	if err == nil && changed.MaxID < t.MaxID {
		return Tag{}, problem.New(problem.Conflict, "max_id only moves up, and tag %q is at %d", t.Name, t.MaxID)
	}
	return changed, err
}

// Revive returns the new tag t as the successor of a removed one of its name:
// of the same kind, with the same key, and above every ID that one gave out.
func (t Tag) Revive(removed Tag) (Tag, error) {
	if err := removed.sameKind(t.Kind); err != nil {
		return Tag{}, err
	}
	t.Key = removed.Key
	t.MaxID = max(t.MaxID, removed.MaxID)
	t.Floor = t.MaxID
	return t, nil
}

func (t Tag) sameKind(other Kind) error {
	field := "format"
	if t.Strict != other.Strict {
		field = "strict"
	} else if t.Format == other.Format {
		return nil
	}
	return problem.New(problem.Conflict,
		"%s cannot change: the name %q keeps its kind (%s) for ever, even after removal; use a new name", field, t.Name, t.Label())
}

func (f Fields) kindOver(k Kind) Kind {
	assign(&k.Strict, f.Strict)
	assign(&k.Format, f.Format)
	return k
}

// with applies and checks the fields that may change. It checks only those that
// are given, so that a row with two bad values can be mended one at a time.
func (t Tag) with(f Fields) (Tag, error) {
	assign(&t.MaxID, f.MaxID)
	assign(&t.Floor, f.MaxID)
	assign(&t.Step, f.Step)
	assign(&t.MaxStep, f.MaxStep)
	assign(&t.MaxValue, f.MaxValue)
	assign(&t.Description, f.Description)

	var err error
	switch {
	case f.Label != nil && *f.Label != t.Label():
		err = invalid("kind is %q here; it follows from strict and format, and cannot be set", t.Label())
	case f.MaxID != nil && t.Dated():
		err = invalid("max_id cannot be set with format.date: each period starts at 1")
	case f.MaxID != nil && t.MaxID < 1:
		err = invalid("max_id must be at least 1, not %d", t.MaxID)
	case f.Step != nil && (t.Step < 1 || t.Step > LargestStep):
		err = invalid("step must be from 1 to %d, not %d", LargestStep, t.Step)
	case t.MaxStep != 0 && t.MaxStep < t.Step:
		err = invalid("max_step %d is below step %d", t.MaxStep, t.Step)
	case t.MaxValue < 0:
		err = invalid("max_value must be positive, not %d", t.MaxValue)
	case t.MaxValue != 0 && t.Format.Scramble:
		err = invalid("max_value cannot bound a scrambled ID; choose format.digits instead")
	case f.MaxID != nil && t.MaxID > t.Last():
		err = invalid("max_id %d is past the tag's last ID, %d, which max_value or format.digits sets", t.MaxID, t.Last())
	case f.Description != nil && utf8.RuneCountInString(t.Description) > LongestDescription:
		err = invalid("description may have up to %d characters", LongestDescription)
	}
	return t, err
}

func assign[T int64 | string | bool | format.Spec](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}
