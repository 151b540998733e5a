// Package idtext writes claimed IDs as text. A batch is claimed in one step
// and held as a few ranges; its text is made piece by piece as it is sent, so
// a caller who does not read costs little memory.
package idtext

import "github.com/frond-id/frond/service/buffer"

// Batch is IDs that have been claimed and not yet written.
type Batch interface {
	// TextLen returns the length of all the IDs together, without separators.
	TextLen() int
	// Append writes the next n IDs, each followed by sep, which has at most
	// four bytes.
	Append(dst []byte, n int, sep string) []byte
}

// Cursor walks through ranges.
type Cursor []buffer.Range

// Len returns how many IDs are left.
func (c Cursor) Len() (n int) {
	for _, r := range c {
		n += int(r.Len())
	}
	return n
}

// Advance removes and returns up to n consecutive IDs.
func (c *Cursor) Advance(n int) buffer.Range {
	r := &(*c)[0]
	run := buffer.Range{Start: r.Start, End: r.Start + min(int64(n), r.Len())}
	if r.Start = run.End; r.Len() == 0 {
		*c = (*c)[1:]
	}
	return run
}
