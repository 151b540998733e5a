package metrics

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/node"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/status"
)

// worstTags is how many tags a gauge with a tag label shows.
const worstTags = 50

// stateCollector reads the node's state when it is scraped.
type stateCollector struct{ node *node.Node }

// Describe sends nothing: which series there are depends on the node's state.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(metrics chan<- prometheus.Metric) {
	out, node := series(metrics), c.node
	report := node.Status()
	out.gauge("frond_build_info", "The version that is running.", 1, prometheus.Labels{"version": node.Version})
	out.gauge("frond_ready", "Whether /readyz answers 200.", bit(report.NotReady == nil), nil)
	out.gauge("frond_cluster_mismatch", "Whether the node issues nothing because its stores are not one cluster.", bit(report.Cluster.Refusal != nil), nil)
	if report.Etcd != nil {
		out.storeUp("etcd", report.Etcd.Err)
		if capacity := report.Etcd.Capacity; capacity != nil {
			out.gauge("frond_etcd_quota_used_ratio", "Share of its storage quota that etcd has used.", capacity.Used, nil)
			out.gauge("frond_etcd_uncompacted", "Whether etcd keeps all of a long history, and so will fill up.", bit(capacity.Uncompacted()), nil)
		}
	}
	if report.Segments != nil {
		out.segments(report.Segments)
		if report.Etcd != nil {
			out.lowest("frond_headroom_seconds_left", "How long a tag would last without etcd, for the tags with the least.", report.Segments.Tags,
				func(u catalog.Usage) *float64 { return u.SecondsWithoutEtcd(report.Cluster.Nodes) })
		}
	}
	if report.Worker != nil {
		out.snowflakes(node, report)
	}
}

type series chan<- prometheus.Metric

func (s series) gauge(name, help string, value float64, labels prometheus.Labels) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

func (s series) counter(name, help string, value int64) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.CounterValue, float64(value))
}

func (s series) storeUp(store string, err error) {
	s.gauge("frond_store_up", "Whether the store answers, and takes writes.", bit(err == nil), prometheus.Labels{"store": store})
}

func (s series) segments(segments *status.Segments) {
	database := segments.Database
	if s.storeUp(database.Product, database.Err); database.Product != "sqlite" {
		s.gauge("frond_mysql_writable_hosts", "Database hosts that take writes.", float64(len(database.Writable)), nil)
	}
	s.counter("frond_rewinds_total", "Times a max_id was found below its fence.", segments.Rewinds)
	s.gauge("frond_marks_unpublished", "Whether etcd may lack some of this node's marks.", bit(segments.EtcdBehind), nil)

	usages := segments.Tags
	s.gauge("frond_tags_in_use", "Tags held in memory.", float64(len(usages)), nil)
	slices.SortFunc(usages, func(a, b catalog.Usage) int { return cmp.Compare(b.SpaceUsed, a.SpaceUsed) })
	for _, u := range usages[:min(len(usages), worstTags)] {
		s.gauge("frond_id_space_used_ratio", "Share of a tag's IDs that is taken, for the fullest tags.", u.SpaceUsed, prometheus.Labels{"tag": u.Name})
	}

	s.lowest("frond_buffer_seconds_left", "How long a tag's buffers would last without the database, for the tags with the least.", usages,
		func(u catalog.Usage) *float64 { return u.SecondsLeft })
}

// lowest sends a figure of the tags for which it is lowest, of those that have one.
func (s series) lowest(name, help string, usages []catalog.Usage, figure func(catalog.Usage) *float64) {
	type sample struct {
		tag   string
		value float64
	}
	samples := make([]sample, 0, len(usages))
	for _, u := range usages {
		if value := figure(u); value != nil {
			samples = append(samples, sample{u.Name, *value})
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.value, b.value) })
	for _, lowest := range samples[:min(len(samples), worstTags)] {
		s.gauge(name, help, lowest.value, prometheus.Labels{"tag": lowest.tag})
	}
}

func (s series) snowflakes(node *node.Node, report status.Report) {
	worker, nowMs := report.Worker, time.Now().UnixMilli()
	seconds := func(ms int64) float64 { return float64(ms) / 1000 }
	s.gauge("frond_snowflake_serving", "Whether a snowflake ID could be issued now.", bit(worker.Serving), nil)
	s.counter("frond_clock_steps_total", "Steps of the wall clock, either way.", worker.ClockSteps)
	s.gauge("frond_clock_ahead_seconds", "How far the last timestamp is ahead of the wall clock.", seconds(worker.AheadMs), nil)
	s.gauge("frond_clock_skew_seconds", "How far this node's time is ahead of the cluster's clock.", seconds(worker.SkewMs), nil)
	s.gauge("frond_clock_leap_seconds", "How far the wall clock has leapt ahead without being believed.", seconds(worker.LeapMs), nil)
	s.gauge("frond_layout_seconds_left", "Time until the layout's last timestamp.", seconds(node.Layout.LastMs()-nowMs), nil)
	if report.Standalone {
		return
	}
	confirmed := worker.Source == snowflake.FromEtcd || worker.Source == snowflake.FromDatabase
	s.gauge("frond_slot_confirmed", "Whether the store of worker slots has just confirmed this node's.", bit(confirmed), nil)
	s.gauge("frond_ceiling_seconds_left", "How long snowflake IDs would last without the store of worker slots.", seconds(max(worker.CeilingMs-nowMs-worker.AheadMs, 0)), nil)
	if report.Etcd == nil || report.Etcd.Err == nil { // a database that is down fails at once
		if _, free, err := node.Holder.Workers(context.Background()); err == nil {
			s.gauge("frond_free_slots", "Worker slots of this node's pool that can be claimed.", float64(free), nil)
		}
	}
}

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
