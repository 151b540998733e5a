package resp

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/frond-id/frond/service/idtext"
)

const (
	// flushBytes is how much of the replies is in memory at a time.
	flushBytes = 16 << 10
	// idsAtOnce is how many IDs of a batch are turned into text at a time.
	idsAtOnce = 64
)

// replies collects answers, so that those to one read leave in one write. After
// a write has failed it drops them.
type replies struct {
	to     io.Writer
	out    []byte
	text   []byte // scratch, for IDs before their framing
	failed bool
}

func (r *replies) flush() {
	if len(r.out) > 0 && !r.failed {
		_, err := r.to.Write(r.out)
		r.failed = err != nil
	}
	r.out = r.out[:0]
}

func (r *replies) endLine() {
	if r.out = append(r.out, '\r', '\n'); len(r.out) >= flushBytes {
		r.flush()
	}
}

// number writes an integer, or the head of a string, an array or a map.
func (r *replies) number(mark byte, n int64) {
	r.out = strconv.AppendInt(append(r.out, mark), n, 10)
	r.endLine()
}

func (r *replies) line(text string) {
	r.out = append(r.out, text...)
	r.endLine()
}

func (r *replies) ok() { r.line("+OK") }

func (r *replies) bulk(text []byte) {
	r.number('$', int64(len(text)))
	r.out = append(r.out, text...)
	r.endLine()
}

func (r *replies) strings(texts ...string) {
	for _, text := range texts {
		r.bulk([]byte(text))
	}
}

// error keeps a line break in detail from passing for the next reply.
func (r *replies) error(word, detail string) {
	r.line("-" + word + " " + strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, detail))
}

// ids writes the next count IDs of a batch as strings. No ID holds a line break.
func (r *replies) ids(batch idtext.Batch, count int) {
	for ; count > 0 && !r.failed; count -= idsAtOnce {
		r.text = batch.Append(r.text[:0], min(count, idsAtOnce), "\n")
		for id := range bytes.Lines(r.text) {
			r.bulk(id[:len(id)-1])
		}
	}
}
