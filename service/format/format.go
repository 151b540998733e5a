// Package format turns counters into the numbers that businesses print: a
// template filled in with a date, a check character, and the counter in a fixed
// count of characters, scrambled or not.
package format

import (
	"bytes"
	"errors"
	"time"

	"github.com/frond-id/frond/problem"
)

// KeyLen is the length of a scrambling key: AES-128.
const KeyLen = 16

// ErrCheck is the cause of a refusal for an ID whose check character is wrong.
var ErrCheck = errors.New("wrong check character")

// Format is a Spec made ready for use.
type Format struct {
	spec     Spec
	key      []byte
	parts    template
	alphabet *alphabet
	check    *luhn // nil without {C}
	location *time.Location
	reset    unit
	// yearPart is the longest form of the year that IDs show.
	yearPart string
}

// New checks spec. Only a scrambled format uses key.
func New(spec Spec, key []byte) (*Format, error) {
	parts, location, err := spec.compile()
	if err != nil {
		return nil, err
	}
	if spec.Scramble && len(key) != KeyLen {
		return nil, invalid("scramble", "needs a key of %d bytes, not %d", KeyLen, len(key))
	}
	f := &Format{spec: spec, key: key, parts: parts, alphabet: newAlphabet(spec.Alphabet), location: location, reset: spec.reset(), yearPart: yearPart}
	if f.check = newLuhn(parts, f.alphabet); !spec.shows(yearPart) {
		f.yearPart = shortYearPart
	}
	return f, nil
}

// Fits reports whether id has the length of this format's IDs, and whether it has
// that as it stands. It is a quick way to pass over most formats before New and Decode.
func (s Spec) Fits(id string) (fits, exactly bool) {
	parts, err := parseTemplate(s.template(), s.Digits)
	if err != nil {
		return false, false
	}
	return parts.width() == len(s.ungroup(parts, id)), parts.width() == len(id)
}

// ungroup drops the hyphens and spaces that were put into a base32 ID to make it
// easier to read. Only fixed text holds either, so their places tell them apart.
func (s Spec) ungroup(parts template, id string) []byte {
	if s.Alphabet != "base32" {
		return []byte(id)
	}
	var text []byte
	for _, c := range []byte(id) {
		if c != '-' && c != ' ' || parts.prints(c, len(text)) {
			text = append(text, c)
		}
	}
	return text
}

// Decode returns the date that an ID shows, the year first, and its counter.
func (f *Format) Decode(id string) (date string, counter int64, err error) {
	mismatch := problem.New(problem.InvalidRequest, "%.80q is not an ID of this tag, whose IDs look like %s", id, f.spec.Pattern())
	text, fits := f.tidy(id)
	if !fits {
		return "", 0, mismatch
	}
	if f.check != nil {
		given := text[f.check.at]
		if f.check.seal(text); text[f.check.at] != given {
			return "", 0, problem.New(problem.InvalidRequest, "the check character of %.80q is wrong, so a character was mistyped or two were swapped", id).Because(ErrCheck)
		}
	}
	shown, counter := f.read(text)
	p := f.printer(shown)
	if f.spec.Scramble && counter >= p.least {
		counter = p.unscramble(counter)
	} else if f.spec.Scramble {
		return "", 0, mismatch
	}
	// Printing it again also catches parts that disagree, as {YYYY} and {YY} can.
	if counter < f.spec.First() || shown.add(0, 0, 0) != shown || !bytes.Equal(p.Append(nil, counter), text) {
		return "", 0, mismatch
	}
	return f.dateText(shown, day), counter, nil
}

// tidy returns id as it was printed, if each of its characters fits its place.
func (f *Format) tidy(id string) (text []byte, fits bool) {
	if text = f.spec.ungroup(f.parts, id); len(text) != f.parts.width() {
		return nil, false
	}
	for _, p := range f.parts {
		field := p.in(text)
		if p.fixed() {
			if string(field) != p.text && (!f.alphabet.spoken() || !bytes.EqualFold(field, []byte(p.text))) {
				return nil, false
			}
			copy(field, p.text)
			continue
		}
		for i, c := range field {
			if f.alphabet.value[c] == noValue {
				return nil, false
			}
			field[i] = f.alphabet.characters[f.alphabet.value[c]]
		}
	}
	return text, true
}

// read returns the numbers in a tidy ID. The parts of the date that it does not
// show are those under which any day can exist.
func (f *Format) read(text []byte) (shown date, number int64) {
	shown = date{century, 1, 1}
	for _, p := range f.parts {
		switch n := f.alphabet.read(p.in(text), 10); p.text {
		case counterPart:
			number = f.alphabet.read(p.in(text), f.alphabet.radix())
		case yearPart:
			shown.year = int(n)
		case shortYearPart:
			if f.yearPart == shortYearPart {
				shown.year = century + int(n)
			}
		case monthPart:
			shown.month = int(n)
		case dayPart:
			shown.day = int(n)
		}
	}
	return shown, number
}
