package format

import (
	"sync"

	"github.com/frond-id/frond/service/idtext"
)

// Printer writes the IDs of one period.
type Printer struct {
	lead   string // prefix and date
	digits int
	cipher *ff1 // nil unless scrambled
	least  int64
	lanes  sync.Pool
}

// Printer returns the printer for a period.
func (f *Format) Printer(p Period) *Printer { return f.printer(f.Date(p)) }

func (f *Format) printer(date string) *Printer {
	p := &Printer{lead: f.spec.Prefix + date, digits: f.spec.Digits}
	if f.spec.Scramble {
		p.cipher, p.least = newFF1(f.key, []byte(date), f.spec.Digits), f.spec.leastScrambled()
		p.lanes.New = func() any { return new(lanes) }
	}
	return p
}

// Append writes the ID of one counter value.
func (p *Printer) Append(dst []byte, counter int64) []byte {
	if p.cipher == nil {
		return idtext.AppendPadded(append(dst, p.lead...), counter, p.digits)
	}
	return p.appendScrambled(dst, counter, 1, "")
}

// Batch returns the IDs of the counter values in ranges.
func (p *Printer) Batch(ranges idtext.Cursor) idtext.Batch {
	if p.cipher == nil {
		return &idtext.Decimal{Ranges: ranges, Prefix: p.lead, Width: p.digits}
	}
	return &scrambledBatch{p, ranges}
}

// appendScrambled writes the IDs of n ≤ laneCount counter values from first on.
func (p *Printer) appendScrambled(dst []byte, first int64, n int, sep string) []byte {
	l := p.lanes.Get().(*lanes)
	defer p.lanes.Put(l)

	// A value that lands below least is encrypted again until it does not. That
	// walk makes a permutation of [least, 10^digits) out of one of [0, 10^digits).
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
		dst = append(idtext.AppendPadded(append(dst, p.lead...), value, p.digits), sep...)
	}
	return dst
}

func (p *Printer) unscramble(value int64) (counter int64) {
	for value = p.cipher.decrypt(value); value < p.least; {
		value = p.cipher.decrypt(value)
	}
	return value - p.least + 1
}

type scrambledBatch struct {
	printer *Printer
	ranges  idtext.Cursor
}

func (b *scrambledBatch) TextLen() int {
	return b.ranges.Len() * (len(b.printer.lead) + b.printer.digits)
}

func (b *scrambledBatch) Append(dst []byte, n int, sep string) []byte {
	for n > 0 {
		run := b.ranges.Advance(min(n, laneCount))
		dst = b.printer.appendScrambled(dst, run.Start, int(run.Len()), sep)
		n -= int(run.Len())
	}
	return dst
}
