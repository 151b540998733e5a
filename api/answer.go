package api

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/idtext"
	"github.com/frond-id/frond/service/issuer"
)

const (
	scratchBytes = 256
	// chunkBytes is how much of a batch is in memory at a time.
	chunkBytes = 32 << 10
)

// sendOne answers with one ID. No ID needs escaping in JSON.
func (a *API) sendOne(c *gin.Context, caller *access.Caller, order issuer.Order, s shape) error {
	scratch := a.scratch.Get().(*[scratchBytes]byte)
	defer a.scratch.Put(scratch)
	body, preset := scratch[:0], a.text
	if s.json {
		body = append(body, `{"id":"`...)
	}
	body, err := a.Issuer.AppendOne(c.Request.Context(), caller, order, body)
	if err != nil {
		return err
	}
	if s.json {
		body, preset = append(body, `"}`...), a.json
	} else if acceptsJSONFirst(firstHeader(c, "Accept")) && isJSONNumber(body) {
		// Java clients that ask Leaf for a Long need this label on the same digits.
		preset = a.json
	}
	preset.Send(c.Writer, body)
	return nil
}

func acceptsJSONFirst(accept string) bool {
	const json = "application/json"
	return len(accept) >= len(json) && strings.EqualFold(accept[:len(json)], json) &&
		(len(accept) == len(json) || strings.Contains(",; ", accept[len(json):][:1]))
}

func isJSONNumber(id []byte) bool {
	return (id[0] != '0' || len(id) == 1) && !slices.ContainsFunc(id, func(b byte) bool { return b < '0' || b > '9' })
}

func (a *API) sendBatch(c *gin.Context, caller *access.Caller, order issuer.Order, s shape) error {
	ids, err := a.Issuer.Batch(c.Request.Context(), caller, order, s.count)
	if err != nil {
		return err
	}
	body, preset := &batchBody{ids: ids, count: int(s.count), textLen: ids.TextLen(), chunks: &a.chunks, between: "\n", close: "\n"}, a.text
	if s.json {
		body.open, body.between, body.close, preset = `{"ids":["`, `","`, `"]}`, a.json
	}
	preset.Stream(c.Writer, body)
	return nil
}

// batchBody writes a batch a chunk at a time. It implements transport.Body.
type batchBody struct {
	ids                  idtext.Batch
	count, textLen       int
	open, between, close string // close is as long as between
	chunks               *sync.Pool
}

func (b *batchBody) Len() int { return len(b.open) + b.textLen + b.count*len(b.between) }

func (b *batchBody) WriteTo(w io.Writer) (written int64, err error) {
	chunk := b.chunks.Get().(*[chunkBytes]byte)
	defer b.chunks.Put(chunk)
	// Later IDs may be a digit longer than the average.
	perChunk := (chunkBytes - len(b.open)) / (b.textLen/b.count + 1 + len(b.between))
	text := append(chunk[:0], b.open...)
	for left := b.count; left > 0 && err == nil; text = chunk[:0] {
		n := min(left, perChunk)
		text = b.ids.Append(text, n, b.between)
		if left -= n; left == 0 {
			copy(text[len(text)-len(b.close):], b.close)
		}
		n, err = w.Write(text)
		written += int64(n)
	}
	return written, err
}
