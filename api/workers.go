package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/frond-id/frond/service/issuer"
	"github.com/frond-id/frond/service/snowflake"
)

type workerName struct {
	WorkerID     int64  `json:"worker_id"`
	DatacenterID *int64 `json:"datacenter_id,omitempty"`
}

func newWorkerName(layout snowflake.Layout, slot int64) *workerName {
	datacenter, worker := layout.SplitSlot(slot)
	return &workerName{worker, ifWide(layout.DatacenterBits, datacenter)}
}

type workerAnswer struct {
	*workerName
	Node    string `json:"node"`
	Live    bool   `json:"live"`
	Self    bool   `json:"self"`
	Floor   string `json:"floor,omitempty"`
	Ceiling string `json:"ceiling,omitempty"`
	SkewMs  *int64 `json:"clock_skew_ms,omitempty"`
}

func (a *API) listWorkers(c *gin.Context) error {
	if a.Node.Holder == nil {
		return issuer.SnowflakesOff()
	}
	inUse, free, err := a.Node.Holder.Workers(c.Request.Context())
	if err != nil {
		return err
	}
	own := a.Node.Holder.Status()
	workers := make([]workerAnswer, len(inUse))
	for i, worker := range inUse {
		w := &workers[i]
		*w = workerAnswer{
			workerName: newWorkerName(a.Node.Layout, worker.Number), Node: worker.Node, Live: worker.Live,
			Self: own.Source != "" && own.Slot == worker.Number, SkewMs: worker.SkewMs,
		}
		if w.Self {
			w.SkewMs = new(int64(0))
		}
		if worker.CeilingMs != 0 {
			w.Floor, w.Ceiling = snowflake.FormatMs(worker.FloorMs), snowflake.FormatMs(worker.CeilingMs)
		}
	}
	c.JSON(http.StatusOK, struct {
		FreeSlots int64          `json:"free_slots"`
		Workers   []workerAnswer `json:"workers"`
	}{free, workers})
	return nil
}
