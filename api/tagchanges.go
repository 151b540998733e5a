package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/admin"
)

func (a *API) addTag(c *gin.Context) error {
	request, err := readTagRequest(c)
	if err != nil {
		return err
	}
	q, err := request.named()
	if err != nil {
		return err
	}
	return a.answerChange(c, a.Admin.Add(c.Request.Context(), a.callerOf(c), q))
}

func (a *API) putTag(c *gin.Context) error {
	q, err := readChange(c)
	if err != nil {
		return err
	}
	return a.answerChange(c, a.Admin.Put(c.Request.Context(), a.callerOf(c), q))
}

func (a *API) changeTag(c *gin.Context) error {
	q, err := readChange(c)
	if err != nil {
		return err
	}
	return a.answerChange(c, a.Admin.Change(c.Request.Context(), a.callerOf(c), q))
}

func (a *API) removeTag(c *gin.Context) error {
	return a.answerChange(c, a.Admin.Remove(c.Request.Context(), a.callerOf(c), c.Param("key")))
}

// readChange reads a request about the tag in the path.
func readChange(c *gin.Context) (admin.Request, error) {
	request, err := readTagRequest(c)
	if err != nil {
		return admin.Request{}, err
	}
	if request.Name = c.Param("key"); request.name != nil && *request.name != request.Name {
		return admin.Request{}, problem.New(problem.Conflict, "biz_tag cannot change; add a tag of the new name, with a max_id above this one's").In("biz_tag")
	}
	request.Confirmed, err = flagParam(c, "confirm")
	return request.Request, err
}

func flagParam(c *gin.Context, name string) (bool, error) {
	return choiceParam(c.Request.URL.RawQuery, name, "false", "true")
}

func (a *API) answerChange(c *gin.Context, o admin.Outcome) error {
	if o.Err != nil {
		return a.logFailure(c, o.Err)
	}
	switch result := a.logChange(c, o); result.Action {
	case Removed:
		c.Status(http.StatusNoContent)
	case Added:
		c.Header("Location", "/api/admin/tags/"+url.PathEscape(o.After.Name))
		c.JSON(http.StatusCreated, result.New)
	default:
		c.JSON(http.StatusOK, result.New)
	}
	return nil
}

func (a *API) logFailure(c *gin.Context, err error) error {
	if problem.From(err).Cause != nil && !errors.Is(err, admin.ErrUnconfirmed) {
		a.Log.Warn("a change to a tag failed", zap.String("tag", c.Param("key")), zap.String("token", a.callerOf(c).Name), zap.Error(err))
	}
	return err
}

func (a *API) logChange(c *gin.Context, o admin.Outcome) Result {
	result := resultOf(o)
	if result.Action != Unchanged {
		a.Log.Info("tag "+string(result.Action), zap.String("tag", o.After.Name), zap.String("token", a.callerOf(c).Name),
			zap.Reflect("old", result.Old), zap.Reflect("now", result.New))
	}
	return result
}

// Action is what a request does to a name.
type Action string

// The actions.
const (
	Added     Action = "added"
	Changed   Action = "changed"
	Unchanged Action = "unchanged"
	Removed   Action = "removed"
	Refused   Action = "refused"
)

// Result is what applying one tag does, or would do.
type Result struct {
	Action Action `json:"action"`
	// Old is also set for a name that was removed and is added again.
	Old    *Tag    `json:"old,omitempty"`
	New    *Tag    `json:"new,omitempty"`
	Faults []Fault `json:"errors,omitempty"`
}

// Fault is one mistake in a tag.
type Fault struct {
	Field  string `json:"field,omitempty"`
	Detail string `json:"detail"`
}

// Results answers an apply, with one result for each tag.
type Results struct {
	Results []Result `json:"results"`
	// Applied is false after a dry run, or if any tag was refused.
	Applied bool `json:"applied"`
}

func resultOf(o admin.Outcome) (result Result) {
	if o.Err != nil {
		for _, fault := range admin.Faults(o.Err) {
			result.Faults = append(result.Faults, Fault{fault.Field, fault.Detail})
		}
		result.Action = Refused
		return result
	}
	if o.Before.State != admin.Absent {
		result.Old = new(tagAnswer(o.Before))
	}
	switch {
	case o.After.State == admin.Removed:
		result.Action = Removed
		return result
	case o.Before.State != admin.Present:
		result.Action = Added
	case o.After != o.Before:
		result.Action = Changed
	default:
		result.Action = Unchanged
	}
	result.New = new(tagAnswer(o.After))
	return result
}

func (a *API) applyTags(c *gin.Context) error {
	dryRun, dryRunErr := flagParam(c, "dry_run")
	confirmed, confirmErr := flagParam(c, "confirm")
	objects, bodyErr := readTagList(c)
	if err := cmp.Or(dryRunErr, confirmErr, bodyErr); err != nil {
		return err
	}
	requests := make([]admin.Request, len(objects))
	for i, object := range objects {
		requests[i] = readListed(object)
		requests[i].Confirmed = confirmed
	}
	outcomes, err := a.Admin.Apply(c.Request.Context(), a.callerOf(c), requests, dryRun)
	if err != nil {
		return a.logFailure(c, err)
	}
	answer := Results{Results: make([]Result, len(outcomes)), Applied: !dryRun}
	for _, o := range outcomes {
		answer.Applied = answer.Applied && o.Err == nil
	}
	for i, o := range outcomes {
		if answer.Applied {
			answer.Results[i] = a.logChange(c, o)
		} else {
			answer.Results[i] = resultOf(o)
		}
	}
	c.JSON(http.StatusOK, answer)
	return nil
}

func readListed(object json.RawMessage) admin.Request {
	request, err := parseTag(object)
	if err != nil {
		return admin.Request{Fault: err}
	}
	q, err := request.named()
	q.Fault = err
	return q
}
