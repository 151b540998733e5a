package snowflake

import (
	"strconv"
	"strings"
	"time"

	"github.com/frond-id/frond/problem"
)

// Bounds returns the lowest and the highest ID whose time t has from ≤ t < to.
// Each is in RFC 3339 or Unix milliseconds. An empty to is the layout's end.
func (l Layout) Bounds(from, to string) (lowest, highest int64, err error) {
	fromMs, err := parseMs("from", from)
	toMs := max(l.LastMs(), fromMs) + 1
	if err == nil && strings.TrimSpace(to) != "" {
		toMs, err = parseMs("to", to)
	}
	switch {
	case err != nil:
		return 0, 0, err
	case toMs <= fromMs:
		return 0, 0, problem.New(problem.InvalidRequest, "to (%s) must be later than from (%s)", FormatMs(toMs), FormatMs(fromMs))
	case toMs <= l.EpochMs || fromMs > l.LastMs():
		return 0, 0, problem.New(problem.InvalidRequest, "no ID lies in that span: this layout's times run from %s to %s", FormatMs(l.EpochMs), FormatMs(l.LastMs()))
	}
	lowest = l.Encode(Parts{TimeMs: max(fromMs, l.EpochMs)})
	highest = l.Encode(Parts{TimeMs: min(toMs-1, l.LastMs())}) | (1<<l.timeShift() - 1)
	return lowest, highest, nil
}

// parseMs returns the first whole millisecond that is not before a time.
func parseMs(name, text string) (int64, error) {
	text = strings.TrimSpace(text)
	if ms, err := strconv.ParseInt(text, 10, 54); err == nil {
		if ms > 0 && ms < 1e11 {
			return 0, problem.New(problem.InvalidRequest, "%s is %d, which as milliseconds lies in %d; if it is in seconds, add three zeros", name, ms, time.UnixMilli(ms).UTC().Year())
		}
		return ms, nil
	}
	// SQL writes a space for the T, and a query string turns a bare + into one.
	tidy := strings.ToUpper(text)
	if strings.IndexByte(tidy, ' ') == len(time.DateOnly) {
		tidy = strings.Replace(tidy, " ", "T", 1)
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(tidy, " ", "+", 1))
	if err != nil {
		return 0, problem.New(problem.InvalidRequest, "%s must be a time with its zone, such as 2027-01-02T00:00:00+08:00, or Unix milliseconds, not %.40q", name, text)
	}
	return t.Add(time.Millisecond - 1).UnixMilli(), nil
}
