package api

import (
	"cmp"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/format"
)

const defaultPage = 100

// Tag is a tag in an answer. It never holds the key.
type Tag struct {
	Name string `json:"biz_tag"`
	Kind string `json:"kind"`
	// MaxID is that of Period on a dated tag, and nil in a row that cannot be read.
	MaxID       *int64      `json:"max_id,string,omitempty"`
	Period      string      `json:"period,omitempty"`
	Step        int64       `json:"step"`
	Description string      `json:"description"`
	MaxStep     int64       `json:"max_step,omitzero"`
	MaxValue    int64       `json:"max_value,string,omitzero"`
	Strict      bool        `json:"strict"`
	Format      format.Spec `json:"format,omitzero"`
	KeyID       string      `json:"key_id,omitempty"`
	SpaceUsed   float64     `json:"space_used"`
	Error       string      `json:"error,omitempty"`
}

// TagPage is a page of the list of tags. Next is "" on the last.
type TagPage struct {
	Tags  []Tag  `json:"tags"`
	Next  string `json:"next"`
	Total int    `json:"total"`
}

func tagAnswer(r admin.Record) Tag {
	answer := Tag{
		Name: r.Name, Kind: r.Label(), Period: r.PeriodText, Step: r.Step, Description: r.Description,
		MaxStep: r.MaxStep, MaxValue: r.MaxValue, Strict: r.Strict, Format: r.Format, KeyID: r.KeyID(), Error: r.Fault(),
	}
	if r.Flaw == "" && r.State != admin.Absent {
		answer.MaxID, answer.SpaceUsed = &r.MaxID, r.SpaceUsed()
	}
	return answer
}

func (a *API) listTags(c *gin.Context) error {
	raw := c.Request.URL.RawQuery
	limit, limitErr := numberParam(raw, "limit", mostPage)
	search, _, searchErr := param(raw, "q")
	fullest, sortErr := choiceParam(raw, "sort", "biz_tag", "space_used")
	if err := cmp.Or(limitErr, searchErr, sortErr); err != nil {
		return err
	}
	after := c.Query("after")
	if !utf8.ValidString(search) || !utf8.ValidString(after) || strings.ContainsRune(search, 0) {
		return invalid("q and after must be UTF-8 text")
	}
	found, err := a.Admin.List(c.Request.Context(), a.callerOf(c), admin.Query{Search: search, Fullest: fullest}, after, int(cmp.Or(limit, defaultPage)))
	if err != nil {
		return err
	}
	page := TagPage{Tags: make([]Tag, len(found.Tags)), Next: found.Next, Total: found.Total}
	for i, r := range found.Tags {
		page.Tags[i] = tagAnswer(r)
	}
	c.JSON(http.StatusOK, page)
	return nil
}

func (a *API) showTag(c *gin.Context) error {
	r, err := a.Admin.Show(c.Request.Context(), a.callerOf(c), c.Param("key"))
	if err == nil {
		c.JSON(http.StatusOK, tagAnswer(r))
	}
	return err
}

func (a *API) showRemoved(c *gin.Context) error {
	r, err := a.Admin.ShowRemoved(c.Request.Context(), a.callerOf(c), c.Param("key"))
	if err == nil {
		c.JSON(http.StatusOK, tagAnswer(r))
	}
	return err
}

// Sample shows what a tag that is not yet added would issue.
type Sample struct {
	ID string `json:"id"`
	// Last is the highest value of each counter.
	Last int64 `json:"last,string"`
}

func (a *API) showSample(c *gin.Context) error {
	request, err := readTagRequest(c)
	if err != nil {
		return err
	}
	r, id, err := admin.Sample(request.Fields, time.Now())
	if err == nil {
		c.JSON(http.StatusOK, Sample{id, r.Last()})
	}
	return err
}
