// Package uuid issues UUIDs of versions 7 and 4 (RFC 9562). Neither holds a
// MAC address.
package uuid

import (
	"crypto/rand"
	"encoding/binary"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Version is 7 or 4.
type Version int

// The versions issued.
const (
	V4 Version = 4
	V7 Version = 7
)

// counterBits is the width of the counter that orders version 7 UUIDs within a
// millisecond. With it, a stamp fits an int64 until the year 3084.
const counterBits = 18

// Generator issues UUIDs. Those of version 7 rise, whatever the clock does.
//
//	| unix ms: 48 | version: 4 | counter: 12 | variant: 2 | counter: 6 | random: 56 |
//
// The counter starts each millisecond at a random point in its lower half, and
// carries into the next millisecond when it is full.
type Generator struct {
	now     func() time.Time
	stamp   atomic.Int64 // ms<<counterBits | counter, of the last UUID
	entropy sync.Pool
}

// NewGenerator returns a generator that reads the wall clock from now.
func NewGenerator(now func() time.Time) *Generator {
	return &Generator{now: now, entropy: sync.Pool{New: func() any { return new(entropy) }}}
}

// Batch is UUIDs that have been claimed. It implements idtext.Batch.
type Batch struct {
	generator *Generator
	version   Version
	compact   bool
	count     int
	stamp     int64
}

// Take claims count UUIDs. Compact ones have no hyphens.
func (g *Generator) Take(version Version, compact bool, count int) Batch {
	batch := Batch{generator: g, version: version, compact: compact, count: count}
	for version == V7 {
		last := g.stamp.Load()
		batch.stamp = last + 1
		if wall := g.now().UnixMilli() << counterBits; wall > last {
			e := g.entropy.Get().(*entropy)
			batch.stamp = wall | int64(e.uint64()>>(64-counterBits+1))
			g.entropy.Put(e)
		}
		if g.stamp.CompareAndSwap(last, batch.stamp+int64(count)-1) {
			break
		}
	}
	return batch
}

// TextLen returns the length of all the UUIDs together.
func (b *Batch) TextLen() int { return b.count * b.width() }

func (b *Batch) width() int {
	if b.compact {
		return 32
	}
	return 36
}

// Append writes the next n UUIDs, each followed by sep.
func (b *Batch) Append(dst []byte, n int, sep string) []byte {
	e := b.generator.entropy.Get().(*entropy)
	defer b.generator.entropy.Put(e)
	dst = slices.Grow(dst, n*(b.width()+len(sep)))
	for range n {
		var high, low uint64
		if stamp := uint64(b.stamp); b.version == V7 {
			high, low = stamp>>counterBits<<16|stamp>>6&0xfff, stamp&0x3f<<56|e.uint64()>>8
			b.stamp++
		} else {
			high, low = e.uint64()&^0xf000, e.uint64()>>2
		}
		dst = append(appendText(dst, high|uint64(b.version)<<12, low|1<<63, b.compact), sep...)
	}
	return dst
}

func appendText(dst []byte, high, low uint64, compact bool) []byte {
	order := binary.BigEndian
	a, b, c, d := hex8(high>>32), hex8(high), hex8(low>>32), hex8(low)
	dst = order.AppendUint64(dst, a)
	if compact {
		dst = order.AppendUint64(order.AppendUint64(dst, b), c)
	} else {
		dst = order.AppendUint32(append(dst, '-'), uint32(b>>32))
		dst = order.AppendUint32(append(dst, '-'), uint32(b))
		dst = order.AppendUint32(append(dst, '-'), uint32(c>>32))
		dst = order.AppendUint32(append(dst, '-'), uint32(c))
	}
	return order.AppendUint64(dst, d)
}

// hex8 returns the eight hex digits of x's low half, one in each byte.
func hex8(x uint64) uint64 {
	x = (x&0xffff0000<<16 | x&0xffff)
	x = (x<<8 | x) & 0x00ff00ff00ff00ff
	x = (x<<4 | x) & 0x0f0f0f0f0f0f0f0f
	isLetter := (x + 0x0606060606060606) >> 4 & 0x0101010101010101
	return x + 0x3030303030303030 + isLetter*('a'-'0'-10)
}

// entropy is a cryptographically strong generator, several times faster than the
// operating system's. It takes a new seed from that every thousand numbers, so
// that the clones of a machine soon part ways.
type entropy struct {
	stream mathrand.ChaCha8
	left   int
}

func (e *entropy) uint64() uint64 {
	if e.left == 0 {
		var seed [32]byte
		_, _ = rand.Read(seed[:]) // documented never to fail
		e.stream.Seed(seed)
		e.left = 1000
	}
	e.left--
	return e.stream.Uint64()
}
