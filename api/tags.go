package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

const defaultPage = 100

// Tag is a tag in an answer. It never holds the key.
type Tag struct {
	Name        string      `json:"biz_tag"`
	Kind        string      `json:"kind"`
	MaxID       *int64      `json:"max_id,string,omitempty"`
	Step        int64       `json:"step"`
	Description string      `json:"description"`
	MaxStep     int64       `json:"max_step,omitzero"`
	MaxValue    int64       `json:"max_value,string,omitzero"`
	Strict      bool        `json:"strict"`
	Format      format.Spec `json:"format,omitzero"`
}

// TagPage is a page of the list of tags. Next is "" on the last.
type TagPage struct {
	Tags []Tag  `json:"tags"`
	Next string `json:"next"`
}

// DecodedFormat is a formatted ID taken apart.
type DecodedFormat struct {
	ID      string `json:"id"`
	Date    string `json:"date,omitempty"`
	Counter int64  `json:"counter,string"`
}

func tagAnswer(t tag.Tag) Tag {
	answer := Tag{
		Name: t.Name, Kind: t.Label(), Step: t.Step, Description: t.Description,
		MaxStep: t.MaxStep, MaxValue: t.MaxValue, Strict: t.Strict, Format: t.Format,
	}
	if !t.Dated() {
		answer.MaxID = &t.MaxID
	}
	return answer
}

// onTags adapts a handler that works on the database, within the wait for a store.
func (a *API) onTags(handle func(context.Context, *gin.Context, *admin.Admin) error) gin.HandlerFunc {
	return a.route(func(c *gin.Context) error {
		if a.Admin == nil {
			return errSegmentsOff()
		}
		if key := c.Param("key"); !utf8.ValidString(key) || utf8.RuneCountInString(key) > tag.LongestName {
			return problem.UnknownTagNamed(key)
		}
		ctx, cancel := context.WithTimeout(c.Request.Context(), problem.StoreWait)
		defer cancel()
		err := handle(ctx, c, a.Admin)
		if err != nil && c.Request.Method != http.MethodGet && problem.From(err).Cause != nil {
			a.Log.Warn("a change to a tag failed", zap.String("tag", c.Param("key")), zap.Error(err))
		}
		return err
	})
}

func (a *API) listTags(ctx context.Context, c *gin.Context, tags *admin.Admin) error {
	limit, err := numberParam(c.Request.URL.RawQuery, "limit", mostPage)
	if err != nil {
		return err
	}
	search, _, err := param(c.Request.URL.RawQuery, "q")
	if err != nil {
		return err
	}
	after := c.Query("after")
	if !utf8.ValidString(search) || !utf8.ValidString(after) {
		return invalid("q and after must be UTF-8")
	}
	found, next, err := tags.List(ctx, search, after, int(cmp.Or(limit, defaultPage)))
	if err != nil {
		return err
	}
	page := TagPage{Tags: make([]Tag, len(found)), Next: next}
	for i, t := range found {
		page.Tags[i] = tagAnswer(t)
	}
	c.JSON(http.StatusOK, page)
	return nil
}

func (a *API) showTag(ctx context.Context, c *gin.Context, tags *admin.Admin) error {
	t, err := tags.Show(ctx, c.Param("key"))
	if err == nil {
		c.JSON(http.StatusOK, tagAnswer(t))
	}
	return err
}

func (a *API) addTag(ctx context.Context, c *gin.Context, tags *admin.Admin) error {
	request, err := readTagRequest(c)
	if err != nil {
		return err
	}
	if request.name == nil {
		return invalid("biz_tag is required")
	}
	t, err := tags.Add(ctx, *request.name, request.Fields)
	if err != nil {
		return err
	}
	a.logChange("tag added", t)
	c.Header("Location", "/api/admin/tags/"+url.PathEscape(t.Name))
	c.JSON(http.StatusCreated, tagAnswer(t))
	return nil
}

func (a *API) changeTag(ctx context.Context, c *gin.Context, tags *admin.Admin) error {
	request, err := readTagRequest(c)
	if err != nil {
		return err
	}
	if request.name != nil && *request.name != c.Param("key") {
		return problem.New(problem.Conflict, "biz_tag cannot change; add a tag of the new name, with a max_id above this one's")
	}
	t, err := tags.Change(ctx, c.Param("key"), request.Fields)
	if err != nil {
		return err
	}
	a.logChange("tag changed", t)
	c.JSON(http.StatusOK, tagAnswer(t))
	return nil
}

func (a *API) removeTag(ctx context.Context, c *gin.Context, tags *admin.Admin) error {
	if err := tags.Remove(ctx, c.Param("key")); err != nil {
		return err
	}
	a.Log.Info("tag removed", zap.String("tag", c.Param("key")))
	c.Status(http.StatusNoContent)
	return nil
}

func (a *API) decodeFormatted(ctx context.Context, c *gin.Context, tags *admin.Admin) error {
	date, counter, err := tags.Decode(ctx, c.Param("key"), c.Param("id"))
	if err == nil {
		c.JSON(http.StatusOK, DecodedFormat{c.Param("id"), date, counter})
	}
	return err
}

func (a *API) logChange(message string, t tag.Tag) {
	a.Log.Info(message, zap.String("tag", t.Name), zap.Reflect("now", tagAnswer(t)))
}
