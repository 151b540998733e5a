package idtext

import (
	"slices"
	"strconv"

	"github.com/frond-id/frond/service/buffer"
)

// Decimal is a Batch of bare numbers.
type Decimal struct{ Ranges Cursor }

// TextLen implements Batch.
func (d *Decimal) TextLen() (total int) {
	for _, r := range d.Ranges {
		for r.Len() > 0 {
			run, digits := sameWidth(r)
			total += int(run.Len()) * digits
			r.Start = run.End
		}
	}
	return total
}

// Append implements Batch.
func (d *Decimal) Append(dst []byte, n int, sep string) []byte {
	for n > 0 {
		r := d.Ranges.Advance(n)
		n -= int(r.Len())
		for r.Len() > 0 {
			run, digits := sameWidth(r)
			dst = appendRun(dst, run, digits, sep)
			r.Start = run.End
		}
	}
	return dst
}

// sameWidth returns the leading part of r whose numbers are written with the
// same count of digits, and that count.
func sameWidth(r buffer.Range) (buffer.Range, int) {
	digits := 1
	for limit := int64(10); digits < 19; digits, limit = digits+1, limit*10 {
		if r.Start < limit {
			return buffer.Range{Start: r.Start, End: min(r.End, limit)}, digits
		}
	}
	return r, digits
}

// appendRun writes consecutive numbers of one width. Only the first is
// converted. The text of n+10 is that of n with one added to the tens, and so
// on for hundreds, so the rest is block copies that each change about one byte
// a number.
func appendRun(dst []byte, run buffer.Range, digits int, sep string) []byte {
	count, stride := int(run.Len()), digits+len(sep)
	base := len(dst)
	dst = slices.Grow(dst, count*stride)
	dst = append(strconv.AppendInt(dst, run.Start, 10), sep...)
	dst = dst[:base+count*stride]
	text := dst[base:]

	place := digits - 1
	for block, done := stride, stride; done < len(text); {
		end := done + copy(text[done:], text[done-block:done])
		addOne(text[:end], done+place, stride)
		if done = end; done == 10*block {
			block, place = done, place-1
		}
	}
	return dst
}

// addOne adds one to the digit at from and at every stride after it.
func addOne(text []byte, from, stride int) {
	for at := from; uint(at) < uint(len(text)); at += stride {
		if text[at] != '9' {
			text[at]++
			continue
		}
		carry := at
		for ; text[carry] == '9'; carry-- {
			text[carry] = '0'
		}
		text[carry]++
	}
}
