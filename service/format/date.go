package format

import "time"

// unit is a part of a date. The finer is the greater.
type unit int

const (
	never unit = iota
	year
	month
	day
)

func (u unit) String() string { return [...]string{"never", "year", "month", "day"}[u] }

func (u unit) part() string { return [...]string{"", yearPart, monthPart, dayPart}[u] }

// date is a day of the calendar.
type date struct{ year, month, day int }

func dateOf(t time.Time) date {
	y, m, d := t.Date()
	return date{y, int(m), d}
}

// add moves d by whole units, and makes a day that does not exist into one that does.
func (d date) add(years, months, days int) date {
	return dateOf(time.Date(d.year+years, time.Month(d.month+months), d.day+days, 0, 0, 0, 0, time.UTC))
}

// number returns what a part of a template shows of d.
func (d date) number(part string) int {
	switch part {
	case yearPart:
		return d.year % 10_000
	case shortYearPart:
		return d.year % 100
	case monthPart:
		return d.month
	}
	return d.day
}

// Period names a counter. It is the year, month and day that the counter is
// for, as far as it resets by them, read as one number; and 0 for a counter
// that never resets. A year that IDs show with two digits has two here, so that
// one which comes round again continues its counter.
type Period int64

// century places a year of two digits. It also keeps the period of such a year
// alone from being 0.
const century = 2000

func (f *Format) periodOf(d date) Period {
	y := d.number(f.yearPart)
	switch f.reset {
	case day:
		return Period(y*10_000 + d.month*100 + d.day)
	case month:
		return Period(y*100 + d.month)
	case year:
		if f.yearPart == shortYearPart {
			y += century
		}
		return Period(y)
	default:
		return 0
	}
}

// firstDay is the inverse of periodOf.
func (f *Format) firstDay(p Period) date {
	switch n := int(p); f.reset {
	case day:
		return date{n / 10_000, n / 100 % 100, n % 100}
	case month:
		return date{n / 100, n % 100, 1}
	default:
		return date{n, 1, 1}
	}
}

// PeriodAt returns the period that holds t.
func (f *Format) PeriodAt(t time.Time) Period { return f.periodOf(dateOf(t.In(f.location))) }

// NextPeriod returns the period after the one that holds now, and 0 for a
// counter that never resets.
func (f *Format) NextPeriod(now time.Time) Period {
	today := dateOf(now.In(f.location))
	switch f.reset {
	case day:
		return f.periodOf(today.add(0, 0, 1))
	case month:
		return f.periodOf(today.add(0, 1, 1-today.day))
	default:
		return f.periodOf(today.add(1, 0, 1-today.day))
	}
}

// Date returns a period in the digits that IDs show of it, the year first.
func (f *Format) Date(p Period) string { return f.dateText(f.firstDay(p), f.reset) }

// dateText returns the parts of d that IDs show, from the year down to finest.
func (f *Format) dateText(d date, finest unit) string {
	var text []byte
	for _, part := range []string{f.yearPart, monthPart, dayPart}[:finest] {
		if f.spec.shows(part) {
			at := len(text)
			text = append(text, "0000"[:len(part)-len("{}")]...)
			putDate(text[at:], d, part)
		}
	}
	return string(text)
}

func putDate(field []byte, d date, part string) {
	putDigits(field, uint64(d.number(part)), 10, "0123456789")
}
