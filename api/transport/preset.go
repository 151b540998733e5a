package transport

import (
	"io"
	"net/http"
	"strconv"
)

// Preset is the headers of a successful answer, prepared once. On this listener
// its methods skip the header map, which would be the adapter's largest cost. On
// any other ResponseWriter they work the ordinary way.
type Preset struct{ contentType, cacheControlName, cacheControl []byte }

// NewPreset returns a preset with the values given.
func NewPreset(contentType, cacheControl string) *Preset {
	return &Preset{[]byte(contentType), []byte("Cache-Control"), []byte(cacheControl)}
}

// Body is a response body that is made while it is sent.
type Body interface {
	io.WriterTo
	// Len returns how many bytes WriteTo will write.
	Len() int
}

// Send answers with a copy of body.
func (p *Preset) Send(w http.ResponseWriter, body []byte) {
	if x := p.begin(w, len(body)); x != nil {
		x.ctx.Response.SetBody(body)
	} else {
		_, _ = w.Write(body) // a caller who has left needs no answer
	}
}

// Stream answers with body. On this listener it is written after the handler
// returns, as fast as the connection takes it, and is never whole in memory.
func (p *Preset) Stream(w http.ResponseWriter, body Body) {
	if x := p.begin(w, body.Len()); x != nil {
		x.ctx.Response.SetBodyStream(writeOnly{body}, body.Len())
	} else {
		_, _ = body.WriteTo(w) // a caller who has left needs no answer
	}
}

// begin sets the headers, and returns the exchange behind w if there is one.
func (p *Preset) begin(w http.ResponseWriter, length int) *exchange {
	inner := w
	if wrapper, wraps := w.(interface{ Unwrap() http.ResponseWriter }); wraps {
		inner = wrapper.Unwrap()
	}
	if x, ours := inner.(*exchange); ours {
		x.ctx.Response.Header.SetContentTypeBytes(p.contentType)
		x.ctx.Response.Header.SetCanonical(p.cacheControlName, p.cacheControl)
		return x
	}
	w.Header().Set("Content-Type", string(p.contentType))
	w.Header().Set("Cache-Control", string(p.cacheControl))
	w.Header().Set("Content-Length", strconv.Itoa(length))
	return nil
}

// writeOnly is the io.Reader that fasthttp asks for and, given WriteTo, never reads.
type writeOnly struct{ Body }

func (writeOnly) Read([]byte) (int, error) { return 0, io.ErrNoProgress }
