package format

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/frond-id/frond/service/idtext"
)

// Printer writes the IDs that show one date.
type Printer struct {
	// blank is an ID with zeros for the counter.
	blank    []byte
	counter  part
	alphabet *alphabet
	check    *luhn // nil without {C}
	cipher   *ff1  // nil unless scrambled
	least    int64
	lanes    sync.Pool
}

// PrinterAt returns the printer for the counter of period p, at the time now.
// What IDs show of the date beyond their period comes from now; if that lies
// outside p, they show p's first day.
func (f *Format) PrinterAt(p Period, now time.Time) *Printer {
	shown := dateOf(now.In(f.location))
	if f.periodOf(shown) != p {
		shown = f.firstDay(p)
	}
	return f.printer(shown)
}

func (f *Format) printer(shown date) *Printer {
	p := &Printer{blank: bytes.Repeat([]byte{'0'}, f.parts.width()), alphabet: f.alphabet, check: f.check}
	for _, part := range f.parts {
		switch {
		case part.fixed():
			copy(part.in(p.blank), part.text)
		case part.text == counterPart:
			p.counter = part
		case part.text != checkPart:
			putDate(part.in(p.blank), shown, part.text)
		}
	}
	if f.spec.Scramble {
		// The tweak is the period, so that each counter has one permutation.
		p.cipher = newFF1(f.key, []byte(f.dateText(shown, f.reset)), f.alphabet.radix(), f.spec.Digits)
		p.least, p.lanes.New = f.spec.leastScrambled(), func() any { return new(lanes) }
	}
	return p
}

// Append writes the ID of one counter value.
func (p *Printer) Append(dst []byte, counter int64) []byte {
	if p.cipher == nil {
		return p.appendNumber(dst, counter)
	}
	return p.appendScrambled(dst, counter, 1, "")
}

// appendNumber writes the ID that shows number.
func (p *Printer) appendNumber(dst []byte, number int64) []byte {
	dst = append(dst, p.blank...)
	id := dst[len(dst)-len(p.blank):]
	p.alphabet.put(p.counter.in(id), uint64(number))
	if p.check != nil {
		p.check.seal(id)
	}
	return dst
}

// appendRun writes the IDs of n consecutive counter values. Only the first is
// converted. The text of value+10 is that of value with one added to the tens,
// and so on for hundreds and in any radix, so the rest is block copies that
// each change about one byte an ID.
func (p *Printer) appendRun(dst []byte, first int64, n int, sep string) []byte {
	base, stride := len(dst), len(p.blank)+len(sep)
	dst = append(p.appendNumber(slices.Grow(dst, n*stride), first), sep...)[:base+n*stride]
	text, place := dst[base:], p.counter.at+p.counter.width-1
	// Of each block of IDs, the first alike agree from place up, and so do the rest.
	for block, alike, done := 1, 1, 1; done < n; {
		added := text[done*stride:]
		added = added[:copy(added, text[(done-block)*stride:done*stride])]
		if p.check == nil {
			p.alphabet.addOne(added, place, stride)
		} else {
			split := min(alike*stride, len(added))
			p.check.addOne(added[:split], place, stride)
			p.check.addOne(added[split:], place, stride)
		}
		if done += block; done == p.alphabet.radix()*block {
			block, alike, place = done, done-int(first%int64(done)), place-1
		}
	}
	return dst
}

// appendScrambled writes the IDs of n ≤ laneCount counter values from first on.
func (p *Printer) appendScrambled(dst []byte, first int64, n int, sep string) []byte {
	l := p.lanes.Get().(*lanes)
	defer p.lanes.Put(l)

	// A value that lands below least is encrypted again until it does not. That
	// walk makes a permutation of the values from least on out of one of them all.
	values, walking := l.values[:n], l.walking[:n]
	for i := range values {
		values[i], walking[i] = first+int64(i)-1+p.least, uint8(i)
	}
	for len(walking) > 0 {
		p.cipher.encrypt(l, walking)
		below := walking[:0]
		for _, i := range walking {
			if values[i] < p.least {
				below = append(below, i)
			}
		}
		walking = below
	}
	for _, value := range values {
		dst = append(p.appendNumber(dst, value), sep...)
	}
	return dst
}

func (p *Printer) unscramble(value int64) (counter int64) {
	for value = p.cipher.decrypt(value); value < p.least; {
		value = p.cipher.decrypt(value)
	}
	return value - p.least + 1
}

// Batch returns the IDs of the counter values in ranges.
func (p *Printer) Batch(ranges idtext.Cursor) idtext.Batch { return &batch{p, ranges} }

type batch struct {
	printer *Printer
	ranges  idtext.Cursor
}

func (b *batch) TextLen() int { return b.ranges.Len() * len(b.printer.blank) }

func (b *batch) Append(dst []byte, n int, sep string) []byte {
	write, most := b.printer.appendRun, n
	if b.printer.cipher != nil {
		write, most = b.printer.appendScrambled, laneCount
	}
	for n > 0 {
		run := b.ranges.Advance(min(n, most))
		dst = write(dst, run.Start, int(run.Len()), sep)
		n -= int(run.Len())
	}
	return dst
}
