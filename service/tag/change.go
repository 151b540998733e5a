package tag

import (
	"cmp"
	"crypto/rand"
	"errors"
	"strings"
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
	if fields.MaxStep != nil {
		t.Step = DefaultStepUnder(*fields.MaxStep)
	}
	if fields.Format != nil {
		if err := t.Format.Validate(); err != nil {
			return Tag{}, t.AndFaultsOf(err, fields)
		}
	}
	if t.Format.Scramble {
		if t.Strict {
			return Tag{}, t.AndFaultsOf(invalid("format.scramble", "and strict exclude each other: scrambled IDs have no order"), fields)
		}
		key := make([]byte, format.KeyLen)
		_, _ = rand.Read(key) // documented never to fail
		t.Key = string(key)
	}
	if !t.Dated() {
		t.MaxID, t.Lowest = t.First(), t.First()
	}
	t, err := t.with(fields)
	if !t.Dated() {
		t.Origin = t.MaxID
	}
	return t, err
}

// AndFaultsOf joins to the refusal of a kind the faults that fields would have
// on a tag of any kind.
func (t Tag) AndFaultsOf(refusal error, fields Fields) error {
	t.Kind, fields.Label = Kind{}, nil
	_, err := t.with(fields)
	return errors.Join(refusal, err)
}

// DefaultStepUnder returns the step of a tag for which only max_step is given.
func DefaultStepUnder(maxStep int64) int64 {
	if maxStep > 0 {
		return min(DefaultStep, maxStep)
	}
	return DefaultStep
}

// Change returns t with fields applied. max_id only rises and the kind stays.
func (t Tag) Change(fields Fields) (Tag, error) {
	if err := t.sameKind(fields.kindOver(t.Kind)); err != nil {
		return Tag{}, t.AndFaultsOf(err, fields)
	}
	changed, err := t.with(fields)
	if err == nil && changed.MaxID < t.MaxID {
		return Tag{}, problem.New(problem.Conflict, "max_id only moves up, and tag %q is at %d", t.Name, t.MaxID).In("max_id")
	}
	// A tag that is moved before its first use begins where it is moved to.
	if !t.Dated() && t.MaxID == t.origin() && fields.MaxID != nil {
		changed.Origin = changed.MaxID
	}
	return changed, err
}

// Revive returns the new tag t as the successor of a removed one of its name:
// of the same kind, with the same key, and above every ID that one gave out.
func (t Tag) Revive(removed Tag) (Tag, error) {
	if err := removed.sameKind(t.Kind); err != nil {
		return Tag{}, err
	}
	t.Kind = removed.Kind
	if !t.Dated() && (t.MaxID <= removed.MaxID || removed.MaxID > removed.origin()) {
		t.Origin = removed.Origin
	}
	t.MaxID = max(t.MaxID, removed.MaxID)
	t.Lowest = t.MaxID
	return t, nil
}

func (t Tag) sameKind(other Kind) error {
	field := "format"
	if t.Strict != other.Strict {
		field = "strict"
	} else if t.Format.Same(other.Format) {
		return nil
	}
	return problem.New(problem.Conflict,
		"%s cannot change: the name %q keeps its kind (%s) for ever, even after removal; use a new name", field, t.Name, t.describe()).In(field)
}

func (k Kind) describe() string {
	if k.Formatted() && k.Strict {
		return "strict, " + k.Format.String()
	}
	return cmp.Or(k.Format.String(), k.Label())
}

func (f Fields) kindOver(k Kind) Kind {
	assign(&k.Strict, f.Strict)
	assign(&k.Format, f.Format)
	return k
}

// with applies and checks the fields that may change. It checks only those that
// are given, so that a row with two bad values can be mended one at a time. The
// error joins all the faults.
func (t Tag) with(f Fields) (Tag, error) {
	assign(&t.MaxID, f.MaxID)
	assign(&t.Lowest, f.MaxID)
	assign(&t.Step, f.Step)
	assign(&t.MaxStep, f.MaxStep)
	assign(&t.MaxValue, f.MaxValue)
	assign(&t.Description, f.Description)

	var faults []error
	refuse := func(wrong bool, field, fault string, args ...any) {
		if wrong {
			faults = append(faults, invalid(field, fault, args...))
		}
	}
	refuse(f.Label != nil && *f.Label != t.Label(), "kind", "is %q here; it follows from strict and format, and cannot be set", t.Label())
	refuse(f.MaxID != nil && t.MaxID < t.First(), "max_id", "must be at least %d, not %d", t.First(), t.MaxID)
	refuse(f.Step != nil && (t.Step < 1 || t.Step > LargestStep), "step", "must be from 1 to %d, not %d", LargestStep, t.Step)
	refuse(t.MaxStep != 0 && t.MaxStep < t.Step, "max_step", "%d is below step %d", t.MaxStep, t.Step)
	refuse(t.MaxValue < 0, "max_value", "must be positive, not %d", t.MaxValue)
	refuse(t.MaxValue > 0 && t.MaxValue < t.First(), "max_value", "%d is below format.start, %d", t.MaxValue, t.First())
	refuse(t.MaxValue != 0 && t.Format.Scramble, "max_value", "cannot bound a scrambled ID; choose format.digits instead")
	refuse(f.MaxID != nil && t.MaxID > t.Last(), "max_id", "%d is past the tag's last ID, %d, which max_value or format.digits sets", t.MaxID, t.Last())
	refuse(f.Description != nil && utf8.RuneCountInString(t.Description) > LongestDescription, "description", "may have up to %d characters", LongestDescription)
	refuse(f.Description != nil && strings.ContainsRune(t.Description, 0), "description", "must not contain the character NUL")
	return t, errors.Join(faults...)
}

func assign[T int64 | string | bool | format.Spec](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func invalid(field, fault string, args ...any) error {
	return problem.New(problem.InvalidRequest, field+" "+fault, args...).In(field)
}
