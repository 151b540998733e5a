package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a small image has no zone files
	"unicode"
	"unicode/utf8"

	"github.com/frond-id/frond/problem"
)

const (
	longestPrefix = 32
	// leastScrambledValues is the smallest domain that FF1 is approved for.
	leastScrambledValues = 1_000_000
)

// Spec is a tag's format, as users write it. A zero field has its default.
type Spec struct {
	// Prefix and Date are the short form of a Template.
	Prefix   string `json:"prefix,omitempty"`
	Date     string `json:"date,omitempty"`
	Template string `json:"template,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
	Reset    string `json:"reset,omitempty"`
	Start    int64  `json:"start,string,omitempty"`
	Alphabet string `json:"alphabet,omitempty"`
	Digits   int    `json:"digits"`
	Scramble bool   `json:"scramble,omitempty"`
}

// Short reports whether s has only the fields that the first release knew.
func (s Spec) Short() bool {
	return s.Template == "" && s.Reset == "" && s.Start == 0 && s.Alphabet == ""
}

// Normal returns s in its usual letter case, and without the values that are
// defaults.
func (s Spec) Normal() Spec {
	s.Date, s.TimeZone = strings.ToUpper(strings.TrimSpace(s.Date)), strings.TrimSpace(s.TimeZone)
	s.Reset, s.Alphabet = strings.ToLower(strings.TrimSpace(s.Reset)), strings.ToLower(strings.TrimSpace(s.Alphabet))
	s.Template = upperParts(strings.TrimSpace(s.Template))
	if s.Reset == s.finest().String() {
		s.Reset = ""
	}
	if s.Start == 1 {
		s.Start = 0
	}
	if s.Alphabet == "decimal" {
		s.Alphabet = ""
	}
	return s
}

// Same reports whether two normal specs give the same IDs, as a short form and
// its template do.
func (s Spec) Same(other Spec) bool { return s.long() == other.long() }

func (s Spec) long() Spec {
	s.Prefix, s.Date, s.Template = "", "", s.template()
	return s
}

func (s Spec) template() string {
	if s.Template != "" {
		return s.Template
	}
	return s.Prefix + dateTemplate(s.Date) + counterPart
}

func dateTemplate(date string) string {
	switch date {
	case "YYYY":
		return "{YYYY}"
	case "YYYYMM":
		return "{YYYY}{MM}"
	case "YYYYMMDD":
		return "{YYYY}{MM}{DD}"
	case "YYMM":
		return "{YY}{MM}"
	case "YYMMDD":
		return "{YY}{MM}{DD}"
	}
	return ""
}

func (s Spec) shows(part string) bool {
	return strings.Contains(s.Template, part) || strings.Contains(dateTemplate(s.Date), part)
}

// finest returns the finest part of a date that IDs show.
func (s Spec) finest() unit {
	switch {
	case s.shows(dayPart):
		return day
	case s.shows(monthPart):
		return month
	case s.shows(yearPart) || s.shows(shortYearPart):
		return year
	}
	return never
}

// reset returns how often the counter starts again.
func (s Spec) reset() unit {
	for u := never; u <= day; u++ {
		if s.Reset == u.String() {
			return u
		}
	}
	return s.finest()
}

// ShowsDate reports whether an ID depends on the clock.
func (s Spec) ShowsDate() bool { return s.finest() != never }

// Resets reports whether each period has a counter of its own.
func (s Spec) Resets() bool { return s.reset() != never }

// Pattern shows what an ID looks like, with N for each character of the counter.
func (s Spec) Pattern() string {
	counter := strings.Repeat("N", min(max(s.Digits, 0), mostDigits(10)))
	return strings.NewReplacer(counterPart, counter, "{", "", "}", "").Replace(s.template())
}

// String describes s in a line, and is "" for the zero Spec.
func (s Spec) String() string {
	words := []string{s.Pattern(), s.TimeZone, s.Alphabet}
	if s.Reset != "" {
		words = append(words, "reset="+s.Reset)
	}
	if s.Start != 0 {
		words = append(words, fmt.Sprint("start=", s.Start))
	}
	if s.Scramble {
		words = append(words, "scrambled")
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// First returns the counter's first value in each period.
func (s Spec) First() int64 { return cmp.Or(s.Start, 1) }

// Last returns the highest counter that the format can show.
func (s Spec) Last() int64 {
	if s.Scramble {
		return s.values() - s.leastScrambled()
	}
	return s.values() - 1
}

func (s Spec) radix() int { return len(charactersOf(s.Alphabet)) }

func (s Spec) values() int64 { return power(s.radix(), s.Digits) }

// leastScrambled returns the lowest number that a scrambled ID may show. With
// nothing in front it must not start with 0, which an integer column would lose.
func (s Spec) leastScrambled() int64 {
	if s.radix() == 10 && strings.HasPrefix(s.template(), counterPart) {
		return power(10, s.Digits-1)
	}
	return 0
}

// Validate names the first field that is wrong.
func (s Spec) Validate() error {
	_, _, err := s.compile()
	return err
}

func (s Spec) compile() (template, *time.Location, error) {
	if err := cmp.Or(s.checkCounter(), s.checkShortForm()); err != nil {
		return nil, nil, err
	}
	parts, err := parseTemplate(s.template(), s.Digits)
	if err = cmp.Or(err, s.checkReset()); err != nil {
		return nil, nil, err
	}
	location, err := s.location()
	return parts, location, err
}

func (s Spec) checkCounter() error {
	switch radix := s.radix(); {
	case radix == 0:
		return invalid("alphabet", "must be decimal, base32 or base62, not %.40q", s.Alphabet)
	case s.Digits < 1 || s.Digits > mostDigits(radix):
		return invalid("digits", "must be from 1 to %d, not %d", mostDigits(radix), s.Digits)
	case s.Scramble && s.values() < leastScrambledValues:
		least := s.Digits
		for power(radix, least) < leastScrambledValues {
			least++
		}
		return invalid("scramble", "needs format.digits of at least %d, not %d", least, s.Digits)
	case s.Start < 0 || s.Start > s.Last():
		return invalid("start", "must be from 1 to %d, the last value that format.digits allows, not %d", s.Last(), s.Start)
	}
	return nil
}

func (s Spec) checkShortForm() error {
	switch {
	case s.Template != "" && s.Prefix+s.Date != "":
		return invalid("template", "excludes format.prefix and format.date, which are its short form; write them into the template")
	case utf8.RuneCountInString(s.Prefix) > longestPrefix || strings.ContainsFunc(s.Prefix, unfitForPrefix):
		return invalid("prefix", "may hold up to %d letters, digits and the signs - _ . : # + @, not %.40q", longestPrefix, s.Prefix)
	case s.Date != "" && dateTemplate(s.Date) == "":
		return invalid("date", "must be YYYY, YYYYMM, YYYYMMDD, YYMM or YYMMDD, not %.40q; format.template takes any order", s.Date)
	}
	return nil
}

// unfitForPrefix keeps IDs free of anything that needs escaping in JSON, or
// that would split a line or a path.
func unfitForPrefix(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:#+@", r)
}

// checkReset is what makes IDs unique. Every part has a fixed width, so two IDs
// are equal only if their counters and their dates are; and here the date that
// is shown must tell the period.
func (s Spec) checkReset() error {
	reset := s.reset()
	if s.Reset != "" && s.Reset != reset.String() {
		return invalid("reset", "must be day, month, year or never, not %.40q", s.Reset)
	}
	var lacks []unit
	var parts []string
	for u := year; u <= reset; u++ {
		if shown := s.shows(u.part()) || u == year && s.shows(shortYearPart); !shown {
			lacks, parts = append(lacks, u), append(parts, u.part())
		}
	}
	if len(lacks) == 0 {
		return nil
	}
	field := "reset"
	if s.Reset == "" {
		field = "template"
	}
	return invalid(field, "would print one ID twice: the counter starts again each %s, and %s does not show the %s; add %s to the template, or set format.reset to %s",
		reset, s.template(), lacks[len(lacks)-1], strings.Join(parts, " and "), lacks[0]-1)
}

func (s Spec) location() (*time.Location, error) {
	switch {
	case !s.ShowsDate() && s.TimeZone != "":
		return nil, invalid("time_zone", "has no use without a date in the format")
	case !s.ShowsDate():
		return time.UTC, nil
	case s.TimeZone == "":
		return nil, invalid("time_zone", "is required with a date, such as Asia/Shanghai or UTC")
	}
	location, err := time.LoadLocation(s.TimeZone)
	// "Local" and "localtime" would mean a different zone on each node.
	if err != nil || s.TimeZone == "Local" || s.TimeZone == "localtime" {
		return nil, invalid("time_zone", "%.60q is unknown; use an IANA name, such as Asia/Shanghai or UTC", s.TimeZone)
	}
	return location, nil
}

func invalid(field, fault string, args ...any) error {
	return problem.New(problem.InvalidRequest, "format.%s %s", field, fmt.Sprintf(fault, args...)).In("format." + field)
}
