// Package access tells callers apart by their tokens, and says what each may do.
package access

import (
	"strings"

	"github.com/frond-id/frond/problem"
)

// Rights is a set of things that a caller may do.
type Rights uint8

// The rights. All but Get's snowflake IDs and UUIDs hold for the caller's tags only.
const (
	// Get is to take IDs.
	Get Rights = 1 << iota
	// Lease is to take ranges.
	Lease
	// Read is to see tags and the node's status.
	Read
	// Manage is to add, change and remove tags. It includes Read.
	Manage

	All = Get | Lease | Read | Manage
)

// Named returns the right that settings and messages call by name.
func Named(name string) (Rights, bool) {
	for right := Get; right <= Manage; right <<= 1 {
		if right.String() == name {
			return right, true
		}
	}
	return 0, false
}

// String lists the rights as alternatives.
func (r Rights) String() string {
	var names []string
	for i, name := range []string{"get", "lease", "read", "manage"} {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// Caller is whoever holds a token, or holds none. It never changes.
type Caller struct {
	// Name is for the log. It is "" without a token.
	Name string
	// Label is for metrics. It is Name for an entry of the tokens setting, and else "".
	Label string

	rights Rights
	all    bool
	// patterns are split at each *.
	patterns [][]string
}

// NewCaller returns a caller with rights on the tags that match a pattern, in
// which * matches any run of characters.
func NewCaller(name string, rights Rights, patterns ...string) *Caller {
	c := &Caller{Name: name, rights: rights}
	if c.Can(Manage) {
		c.rights |= Read
	}
	for _, pattern := range patterns {
		c.all = c.all || pattern != "" && strings.Trim(pattern, "*") == ""
		c.patterns = append(c.patterns, strings.Split(pattern, "*"))
	}
	return c
}

// Can reports whether the caller has any of rights.
func (c *Caller) Can(rights Rights) bool { return c.rights&rights != 0 }

// Require refuses a caller who has none of rights.
func (c *Caller) Require(rights Rights) error {
	switch {
	case c.Can(rights):
		return nil
	case c.Name == "":
		return problem.New(problem.Unauthorized, "the token is missing or unknown; send one that can %s, as \"Authorization: Bearer …\"", rights)
	}
	return problem.New(problem.Forbidden, "the token %q cannot %s; use the admin token, or one that can", c.Name, rights)
}

// SeesAll reports whether no tag is hidden from the caller.
func (c *Caller) SeesAll() bool { return c.all }

// Sees reports whether a tag is within the caller's patterns.
func (c *Caller) Sees(tag string) bool {
	if c.all {
		return true
	}
	for _, parts := range c.patterns {
		if matches(parts, tag) {
			return true
		}
	}
	return false
}

// RequireTag refuses a tag outside the caller's patterns as one that does not exist.
func (c *Caller) RequireTag(tag string) error {
	if c.Sees(tag) {
		return nil
	}
	return problem.UnknownTagNamed(tag)
}

// matches takes each inner part at its first place, which leaves the most for
// the rest, and so never goes back.
func matches(parts []string, name string) bool {
	last := len(parts) - 1
	if last == 0 {
		return name == parts[0]
	}
	rest, found := strings.CutPrefix(name, parts[0])
	for i := 1; found && i < last; i++ {
		_, rest, found = strings.Cut(rest, parts[i])
	}
	return found && strings.HasSuffix(rest, parts[last])
}
