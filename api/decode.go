package api

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/snowflake"
)

// Decoded is a snowflake ID taken apart. Fields that its layout lacks are nil.
type Decoded struct {
	ID           int64  `json:"id,string"`
	Time         string `json:"time"`
	DatacenterID *int64 `json:"datacenter_id,omitempty"`
	WorkerID     int64  `json:"worker_id"`
	Business     *int64 `json:"business,omitempty"`
	Sequence     int64  `json:"sequence"`
}

// Decode takes apart the ID in text.
func Decode(layout snowflake.Layout, text string) (Decoded, error) {
	id, err := layout.ParseID(text)
	parts := layout.Decode(id)
	return Decoded{
		ID: id, Time: snowflake.FormatMs(parts.TimeMs), WorkerID: parts.Worker, Sequence: parts.Sequence,
		DatacenterID: ifWide(layout.DatacenterBits, parts.Datacenter), Business: ifWide(layout.BusinessBits, parts.Business),
	}, err
}

func ifWide(bits int, field int64) *int64 {
	if bits == 0 {
		return nil
	}
	return &field
}

func (a *API) decodeSnowflake(c *gin.Context) error {
	decoded, err := Decode(a.Node.Layout, c.Param("id"))
	if err == nil {
		c.JSON(http.StatusOK, decoded)
	}
	return err
}

// decodeAsLeaf answers in Leaf's form, whose workerId is the whole slot and
// whose date is in the server's zone.
func (a *API) decodeAsLeaf(c *gin.Context) {
	layout := a.Node.Layout
	id, err := layout.ParseID(c.Query("snowflakeId"))
	if err != nil {
		document := documentOf(err)
		document.Detail = "snowflakeId: " + document.Detail
		document.ErrorMsg = document.Detail
		a.failWith(c.Writer, document)
		return
	}
	parts := layout.Decode(id)
	c.JSON(http.StatusOK, struct {
		WorkerID   int64  `json:"workerId,string"`
		SequenceID int64  `json:"sequenceId,string"`
		Timestamp  string `json:"timestamp"`
	}{
		layout.Slot(parts.Datacenter, parts.Worker), parts.Sequence,
		fmt.Sprintf("%d(%s)", parts.TimeMs, time.UnixMilli(parts.TimeMs).Format("2006-01-02 15:04:05.000")),
	})
}

// Bounds is the lowest and the highest snowflake ID of a span of time.
type Bounds struct {
	Min int64 `json:"min,string"`
	Max int64 `json:"max,string"`
}

func (a *API) showBounds(c *gin.Context) error {
	from, _, fromErr := param(c.Request.URL.RawQuery, "from")
	to, _, toErr := param(c.Request.URL.RawQuery, "to")
	lowest, highest, err := a.Node.Layout.Bounds(from, to)
	if err = cmp.Or(fromErr, toErr, err); err == nil {
		c.JSON(http.StatusOK, Bounds{lowest, highest})
	}
	return err
}

// DecodedFormat is a formatted ID taken apart.
type DecodedFormat struct {
	// Tag is set where the request did not name it.
	Tag     string `json:"biz_tag,omitempty"`
	ID      string `json:"id"`
	Date    string `json:"date,omitempty"`
	Counter int64  `json:"counter,string"`
}

// Matches is an ID taken apart with each tag whose format fits it.
type Matches struct {
	Matches []DecodedFormat `json:"matches"`
}

func (a *API) decodeFormatted(c *gin.Context) error {
	id := strings.TrimPrefix(c.Param("id"), "/")
	decoded, err := a.Admin.Decode(c.Request.Context(), a.callerOf(c), c.Param("key"), id)
	if err == nil {
		c.JSON(http.StatusOK, DecodedFormat{ID: id, Date: decoded.Date, Counter: decoded.Counter})
	}
	return err
}

func (a *API) findFormatted(c *gin.Context) error {
	id, _, err := param(c.Request.URL.RawQuery, "id")
	if err != nil || id == "" {
		return cmp.Or(err, invalidField("id", "is required"))
	}
	found, err := a.Admin.Find(c.Request.Context(), a.callerOf(c), id)
	if err != nil {
		return err
	}
	answer := Matches{make([]DecodedFormat, len(found))}
	for i, decoded := range found {
		answer.Matches[i] = DecodedFormat{decoded.Tag, id, decoded.Date, decoded.Counter}
	}
	c.JSON(http.StatusOK, answer)
	return nil
}
