package api

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/status"
)

type statusAnswer struct {
	Node          string      `json:"node"`
	Version       string      `json:"version"`
	Access        string      `json:"access"`
	Token         tokenStatus `json:"token"`
	GetNeedsToken bool        `json:"get_needs_token"`
	Time          string      `json:"time"`
	StartedAt     string      `json:"started_at"`
	Ready         bool        `json:"ready"`
	Draining      bool        `json:"draining"`
	// NotReady says why Ready is false.
	NotReady   string         `json:"not_ready,omitempty"`
	Standalone bool           `json:"standalone"`
	Cluster    *clusterStatus `json:"cluster,omitempty"`
	Stores     struct {
		Database *storeStatus `json:"database,omitempty"`
		Etcd     *storeStatus `json:"etcd,omitempty"`
	} `json:"stores"`
	Segment *segmentStatus `json:"segment,omitempty"`
	Worker  *workerStatus  `json:"worker,omitempty"`
	Layout  layoutStatus   `json:"layout"`
	Clock   struct {
		Steps   int64 `json:"steps"`
		AheadMs int64 `json:"ahead_ms"`
		SkewMs  int64 `json:"skew_ms"`
		LeapMs  int64 `json:"leap_ms"`
	} `json:"clock"`
	Issued issuedStatus `json:"issued"`
	Tags   []tagStatus  `json:"tags"`
}

type tokenStatus struct {
	Name string   `json:"name"`
	Tags []string `json:"tags,omitempty"`
}

type clusterStatus struct {
	ID        string `json:"id,omitempty"`
	Term      string `json:"term,omitempty"`
	TermBegan string `json:"term_began,omitempty"`
	Nodes     int    `json:"nodes,omitempty"`
	Error     string `json:"error,omitempty"`
}

type storeStatus struct {
	Kind      string   `json:"kind,omitempty"`
	Up        bool     `json:"up"`
	Host      string   `json:"host,omitempty"`
	Writable  []string `json:"writable_hosts,omitempty"`
	Error     string   `json:"error,omitempty"`
	QuotaUsed *float64 `json:"quota_used,omitempty"`
	Warning   string   `json:"warning,omitempty"`
}

type segmentStatus struct {
	TagsInUse        int     `json:"tags_in_use"`
	Rewinds          int64   `json:"rewinds"`
	UnpublishedMarks bool    `json:"unpublished_marks"`
	CoverSeconds     float64 `json:"cover_seconds"`
}

type workerStatus struct {
	Serving bool             `json:"serving"`
	Source  snowflake.Source `json:"source,omitempty"`
	*workerName
	Ceiling string `json:"ceiling,omitempty"`
	Mark    string `json:"mark,omitempty"`
	Error   string `json:"error,omitempty"`
}

type layoutStatus struct {
	Epoch          string `json:"epoch"`
	TimeBits       int    `json:"time_bits"`
	DatacenterBits int    `json:"datacenter_bits"`
	WorkerBits     int    `json:"worker_bits"`
	BusinessBits   int    `json:"business_bits"`
	SequenceBits   int    `json:"sequence_bits"`
	EndsAt         string `json:"ends_at"`
}

// issuedStatus has only Segment for a token that does not see all tags: the sum
// over its tags in use, leases included. The other totals tell of other callers.
type issuedStatus struct {
	Segment   int64  `json:"segment,string"`
	Lease     *int64 `json:"lease,string,omitempty"`
	Snowflake *int64 `json:"snowflake,string,omitempty"`
	UUID      *int64 `json:"uuid,string,omitempty"`
}

type tagStatus struct {
	Name               string        `json:"biz_tag"`
	Kind               string        `json:"kind"`
	Strict             bool          `json:"strict,omitzero"`
	Issued             int64         `json:"issued,string"`
	Rate               float64       `json:"rate"`
	Buffered           int64         `json:"buffered,string"`
	SecondsLeft        *float64      `json:"seconds_left,omitempty"`
	SecondsWithoutEtcd *float64      `json:"seconds_without_etcd,omitempty"`
	SpaceUsed          float64       `json:"space_used"`
	Period             string        `json:"period,omitempty"`
	Ranges             []rangeStatus `json:"ranges,omitempty"`
	Error              string        `json:"error,omitempty"`
}

type rangeStatus struct {
	Start int64 `json:"start,string"`
	Next  int64 `json:"next,string"`
	End   int64 `json:"end,string"`
}

func (a *API) showStatus(c *gin.Context) error {
	node, m, layout := a.Node, a.Metrics, a.Node.Layout
	report, caller := node.Status(), a.callerOf(c)
	answer := statusAnswer{
		Node: node.Name, Version: node.Version, Access: "read",
		Time: snowflake.FormatMs(time.Now().UnixMilli()), StartedAt: snowflake.FormatMs(node.StartedAt.UnixMilli()),
		Ready: report.NotReady == nil, NotReady: problem.Detail(report.NotReady), Draining: node.Draining(),
		Standalone: report.Standalone,
		Layout: layoutStatus{
			snowflake.FormatMs(layout.EpochMs), layout.TimeBits, layout.DatacenterBits, layout.WorkerBits,
			layout.BusinessBits, layout.SequenceBits, snowflake.FormatMs(layout.LastMs()),
		},
		Tags: []tagStatus{},
	}
	answer.Token.Name, answer.GetNeedsToken = caller.Name, !a.Keyring.Anonymous().Can(access.Get)
	if caller.SeesAll() {
		answer.Issued = issuedStatus{m.Segment.Issued(), new(m.Lease.Issued()), new(m.Snowflake.Issued()), new(m.UUID.Issued())}
	} else {
		answer.Token.Tags = caller.Patterns()
	}
	if caller.Can(access.Manage) {
		answer.Access = "admin"
	}
	if standing := report.Cluster; !report.Standalone {
		answer.Cluster = &clusterStatus{ID: standing.ID, Term: standing.Database.Term, Nodes: standing.Nodes, Error: problem.Detail(cmp.Or(standing.Refusal, standing.Waiting))}
		if beganMs := standing.Database.TermBeganMs; beganMs != 0 {
			answer.Cluster.TermBegan = snowflake.FormatMs(beganMs)
		}
	}
	if report.Etcd != nil {
		err := report.Etcd.Err
		answer.Stores.Etcd = &storeStatus{Up: err == nil, Error: problem.Detail(err)}
		if capacity := report.Etcd.Capacity; capacity != nil {
			answer.Stores.Etcd.QuotaUsed, answer.Stores.Etcd.Warning = &capacity.Used, capacity.Warning()
		}
	}
	if s := report.Segments; s != nil {
		database, usages := s.Database, slices.DeleteFunc(s.Tags, func(u catalog.Usage) bool { return !caller.Sees(u.Name) })
		answer.Stores.Database = &storeStatus{
			Kind: database.Product, Up: database.Err == nil, Host: database.Host, Writable: database.Writable, Error: problem.Detail(database.Err),
		}
		answer.Segment = &segmentStatus{len(usages), s.Rewinds, s.EtcdBehind, s.Cover.Seconds()}
		if !caller.SeesAll() {
			for _, u := range usages {
				answer.Issued.Segment += u.Issued
			}
		}
		answer.Tags = tagStatuses(report, usages, c.QueryArray("tag"))
	}
	if report.Worker != nil {
		worker := *report.Worker
		answer.Worker = newWorkerStatus(layout, worker)
		answer.Clock.Steps, answer.Clock.AheadMs = worker.ClockSteps, worker.AheadMs
		answer.Clock.SkewMs, answer.Clock.LeapMs = worker.SkewMs, worker.LeapMs
	}
	c.JSON(http.StatusOK, answer)
	return nil
}

func newWorkerStatus(layout snowflake.Layout, worker snowflake.Status) *workerStatus {
	answer := &workerStatus{Serving: worker.Serving, Source: worker.Source, Error: problem.Detail(worker.Err)}
	if worker.Source != "" {
		answer.workerName, answer.Mark = newWorkerName(layout, worker.Slot), snowflake.FormatMs(worker.MarkMs)
	}
	if worker.CeilingMs != 0 {
		answer.Ceiling = snowflake.FormatMs(worker.CeilingMs)
	}
	return answer
}

// tagStatuses returns the busiest tags, of those named if any are.
func tagStatuses(report status.Report, usages []catalog.Usage, names []string) []tagStatus {
	if slices.Sort(names); len(names) > 0 {
		usages = slices.DeleteFunc(usages, func(u catalog.Usage) bool {
			_, named := slices.BinarySearch(names, u.Name)
			return !named
		})
	}
	slices.SortFunc(usages, func(a, b catalog.Usage) int { return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.Name, b.Name)) })
	statuses := make([]tagStatus, min(len(usages), mostPage))
	for i := range statuses {
		u := usages[i]
		statuses[i] = tagStatus{
			Name: u.Name, Kind: u.Kind, Strict: u.Strict, Issued: u.Issued, Rate: u.Rate, Buffered: u.Buffered, SecondsLeft: u.SecondsLeft,
			SpaceUsed: u.SpaceUsed, Period: u.Date, Error: problem.Detail(u.Err),
		}
		if report.Etcd != nil {
			statuses[i].SecondsWithoutEtcd = u.SecondsWithoutEtcd(report.Cluster.Nodes)
		}
		for _, held := range u.Held {
			statuses[i].Ranges = append(statuses[i].Ranges, rangeStatus{held.Start, held.Next, held.End})
		}
	}
	return statuses
}
