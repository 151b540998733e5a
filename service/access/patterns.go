package access

import "strings"

// Patterns returns the caller's tag patterns as they were written.
func (c *Caller) Patterns() (written []string) {
	for _, parts := range c.patterns {
		written = append(written, strings.Join(parts, "*"))
	}
	return written
}
