// Package format turns counters into order numbers: a prefix, a date, and the
// counter in a fixed count of digits, scrambled or not.
package format

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a small image has no zone files
	"unicode"
	"unicode/utf8"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/idtext"
)

const (
	// KeyLen is the length of a scrambling key: AES-128.
	KeyLen = 16

	mostDigits           = 18 // 10^18 fits an int64
	leastScrambledDigits = 6  // FF1 is approved for a million values or more
	longestPrefix        = 32
)

// Spec is a tag's format, as users write it.
type Spec struct {
	Prefix   string `json:"prefix,omitempty"`
	Date     string `json:"date,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
	Digits   int    `json:"digits"`
	Scramble bool   `json:"scramble,omitempty"`
}

// Validate names the first field that is wrong.
func (s Spec) Validate() error {
	_, err := s.location()
	return err
}

func (s Spec) location() (*time.Location, error) {
	invalid := func(detail string) error { return problem.New(problem.InvalidRequest, "format.%s", detail) }
	switch {
	case s.Digits < 1 || s.Digits > mostDigits:
		return nil, invalid(fmt.Sprintf("digits must be from 1 to %d, not %d", mostDigits, s.Digits))
	case s.Scramble && s.Digits < leastScrambledDigits:
		return nil, invalid(fmt.Sprintf("scramble needs format.digits of at least %d, not %d", leastScrambledDigits, s.Digits))
	case utf8.RuneCountInString(s.Prefix) > longestPrefix || strings.ContainsFunc(s.Prefix, unfitForPrefix):
		return nil, invalid(fmt.Sprintf("prefix may hold up to %d letters, digits and the signs - _ . : # + @, not %.40q", longestPrefix, s.Prefix))
	case s.Date == "" && s.TimeZone != "":
		return nil, invalid("time_zone has no use without format.date")
	case s.Date == "":
		return time.UTC, nil
	case s.goLayout() == "":
		return nil, invalid(fmt.Sprintf("date must be YYYY, YYYYMM, YYYYMMDD, YYMM or YYMMDD, not %.40q", s.Date))
	case s.TimeZone == "":
		return nil, invalid("time_zone is required with format.date, such as Asia/Shanghai or UTC")
	}
	location, err := time.LoadLocation(s.TimeZone)
	// "Local" and "localtime" would mean a different zone on each node.
	if err != nil || s.TimeZone == "Local" || s.TimeZone == "localtime" {
		return nil, invalid(fmt.Sprintf("time_zone %.60q is unknown; use an IANA name, such as Asia/Shanghai or UTC", s.TimeZone))
	}
	return location, nil
}

// unfitForPrefix keeps IDs free of anything that needs escaping in JSON, or
// that would split a line or a path.
func unfitForPrefix(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:#+@", r)
}

func (s Spec) goLayout() string {
	switch s.Date {
	case "YYYY", "YYYYMM", "YYYYMMDD", "YYMM", "YYMMDD":
		return strings.NewReplacer("YYYY", "2006", "YY", "06", "MM", "01", "DD", "02").Replace(s.Date)
	}
	return ""
}

// Pattern shows what an ID looks like, with N for each digit of the counter.
func (s Spec) Pattern() string { return s.Prefix + s.Date + strings.Repeat("N", max(s.Digits, 0)) }

// Last returns the highest counter that the format can show. Counters start at 1.
func (s Spec) Last() int64 {
	if s.Scramble {
		return idtext.Pow10(s.Digits) - s.leastScrambled()
	}
	return idtext.Pow10(s.Digits) - 1
}

// leastScrambled returns the lowest number that a scrambled ID may show. With
// nothing in front it must not start with 0, which an integer column would lose.
func (s Spec) leastScrambled() int64 {
	if s.Prefix == "" && s.Date == "" {
		return idtext.Pow10(s.Digits - 1)
	}
	return 0
}

// Period is a date as its IDs show it, read as a number, or 0 for no date.
// Naming counters by what is shown means that a two-digit year which comes
// round again continues its counter.
type Period int64

// Format is a Spec made ready for use.
type Format struct {
	spec     Spec
	key      []byte
	layout   string
	location *time.Location
}

// New checks spec. Only a scrambled format uses key.
func New(spec Spec, key []byte) (*Format, error) {
	location, err := spec.location()
	if err != nil {
		return nil, err
	}
	if spec.Scramble && len(key) != KeyLen {
		return nil, problem.New(problem.InvalidRequest, "format.scramble needs a key of %d bytes, not %d", KeyLen, len(key))
	}
	return &Format{spec: spec, key: key, layout: spec.goLayout(), location: location}, nil
}

// PeriodAt returns the period that holds t.
func (f *Format) PeriodAt(t time.Time) Period {
	number, _ := strconv.ParseInt(t.In(f.location).Format(f.layout), 10, 64) // 0 without a date
	return Period(number)
}

// Date returns a period as IDs show it.
func (f *Format) Date(p Period) string {
	if f.layout == "" {
		return ""
	}
	return string(idtext.AppendPadded(nil, int64(p), len(f.layout)))
}

// Decode returns the date and the counter behind an ID.
func (f *Format) Decode(id string) (date string, counter int64, err error) {
	mismatch := problem.New(problem.InvalidRequest, "%.80q is not an ID of this tag, whose IDs look like %s", id, f.spec.Pattern())
	rest, found := strings.CutPrefix(id, f.spec.Prefix)
	if !found || len(rest) != len(f.layout)+f.spec.Digits || strings.Trim(rest, "0123456789") != "" {
		return "", 0, mismatch
	}
	date = rest[:len(f.layout)]
	if _, err := time.Parse(f.layout, date); err != nil {
		return "", 0, mismatch
	}
	counter, _ = strconv.ParseInt(rest[len(date):], 10, 64) // at most 18 digits
	if f.spec.Scramble && counter >= f.spec.leastScrambled() {
		return date, f.printer(date).unscramble(counter), nil
	}
	if f.spec.Scramble || counter == 0 {
		return "", 0, mismatch
	}
	return date, counter, nil
}
