// Package tag defines a tag and the rules for adding and changing one.
package tag

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
)

// Limits and defaults.
const (
	LongestName        = 128
	LongestDescription = 256
	DefaultStep        = 1000
	// LargestStep is what the int column of Leaf's table holds.
	LargestStep = math.MaxInt32
	// LastID leaves room for the max_id after it.
	LastID = math.MaxInt64 - 1
)

// Tag is a named counter and the rules for taking IDs from it.
type Tag struct {
	Name        string
	Description string
	// MaxID is the next ID that no node has taken. For a dated tag it is that of
	// one period, and 0 where none is meant.
	MaxID int64
	Step  int64
	// MaxStep and MaxValue are 0 when unset.
	MaxStep  int64
	MaxValue int64
	// Lowest is the last max_id that an administrator set. Nodes drop the
	// buffered IDs below it. On a dated tag it holds for LowestPeriod alone.
	Lowest       int64
	LowestPeriod format.Period
	// Origin is the max_id at which an undated tag began, and 0 if unknown.
	Origin int64
	// Widest is the largest max_id that the row holds, where its column is narrower
	// than a BIGINT, and else 0.
	Widest int64
	Kind
	// Flaw says what is wrong with a row that cannot be read, and is "" if nothing is.
	Flaw string
}

// Kind is the part of a tag that never changes and outlives its removal:
// another permutation over the same digits would collide with issued IDs.
type Kind struct {
	Strict bool
	// Format is the zero Spec for a tag of bare numbers.
	Format format.Spec
	// Key scrambles the counter.
	Key string
}

// Plain reports whether the tag is one that Leaf could serve.
func (k Kind) Plain() bool { return !k.Strict && !k.Formatted() }

// Formatted reports whether IDs are written through a format.
func (k Kind) Formatted() bool { return k.Format != format.Spec{} }

// Dated reports whether each period has a counter of its own.
func (k Kind) Dated() bool { return k.Format.Resets() }

// Label names the kind in answers and logs.
func (k Kind) Label() string {
	switch {
	case k.Formatted():
		return "formatted"
	case k.Strict:
		return "strict"
	}
	return "plain"
}

// Fingerprint identifies the kind, key included, without revealing the key.
// Fences store it, so the bytes that are hashed must never change.
func (k Kind) Fingerprint() string {
	f := k.Format
	text := fmt.Appendf(nil, "%t/%s/%s/%s/%d/%t/%x", k.Strict, f.Prefix, f.Date, f.TimeZone, f.Digits, f.Scramble, k.Key)
	if !f.Short() {
		text = fmt.Appendf(text, "/%s/%d/%s/%s", f.Reset, f.Start, f.Alphabet, f.Template)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// First returns the first value of each of the tag's counters.
func (t Tag) First() int64 { return t.Format.First() }

// LowestIn returns the lowest value that a period's counter may issue. It is 0
// for a row of Leaf's that no administrator has set, which may start there.
func (t Tag) LowestIn(period format.Period) int64 {
	switch {
	case !t.Formatted():
		return t.Lowest
	case t.Dated() && period != t.LowestPeriod:
		return t.First()
	}
	return max(t.First(), t.Lowest)
}

// Last returns the highest counter value that may be issued.
func (t Tag) Last() int64 {
	last := int64(LastID)
	if t.Formatted() {
		last = t.Format.Last()
	}
	if t.MaxValue > 0 {
		last = min(last, t.MaxValue)
	}
	if t.Widest > 0 {
		last = min(last, t.Widest-1)
	}
	return last
}

// Space returns how many values a counter has, from where the tag began to its
// last. It is at least 1.
func (t Tag) Space() int64 { return max(t.Last()-t.origin()+1, 1) }

// Used returns the share of the space that lies below maxID, from 0 to 1.
func (t Tag) Used(maxID int64) float64 {
	if maxID > t.Last() {
		return 1
	}
	return float64(max(maxID, t.origin())-t.origin()) / float64(t.Space())
}

func (t Tag) origin() int64 { return max(t.Origin, t.First()) }

// LargestRange returns the most that is fetched ahead of need: max_step, and
// so little that the two ranges a node holds are a hundredth of the space.
func (t Tag) LargestRange() int64 {
	largest := t.Space() / 200
	if t.MaxStep > 0 {
		largest = min(largest, t.MaxStep)
	}
	return largest
}

// Exhausted is the refusal for a tag with too few IDs left.
func (t Tag) Exhausted() error {
	way := "use a new tag"
	switch {
	case t.Last() == t.MaxValue:
		way = "raise its max_value"
	case t.Last() == t.Widest-1:
		way = "widen the column max_id to BIGINT"
	}
	if t.Dated() {
		way += ", or wait for its next period"
	}
	return problem.New(problem.Exhausted, "tag %q has fewer IDs left than were asked for: its counter ends at %d; ask for fewer, or %s", t.Name, t.Last(), way)
}

// CheckName refuses what no tag can be called.
func CheckName(name string) error {
	var fault string
	switch length := utf8.RuneCountInString(name); {
	case length < 1 || length > LongestName:
		fault = fmt.Sprintf("must have 1 to %d characters, not %d", LongestName, length)
	case !utf8.ValidString(name) || strings.ContainsRune(name, utf8.RuneError):
		fault = "must be UTF-8"
	case strings.Contains(name, "/"):
		fault = `must not contain "/"`
	case strings.ContainsFunc(name, unicode.IsControl):
		fault = "must not contain control characters"
	case strings.TrimSpace(name) != name:
		fault = "must not start or end with a space"
	case name == "." || name == "..":
		fault = `must not be "." or ".."`
	default:
		return nil
	}
	return invalid("biz_tag", "%s", fault)
}
