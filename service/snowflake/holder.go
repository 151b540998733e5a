package snowflake

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
)

const (
	// markLead is how far the mark is put ahead, and so how far ahead of the
	// clock a node's timestamps may be after a crash.
	markLead = 5 * time.Second
	// markMargin is what is left of the lead when the mark is written again.
	markMargin = 3 * time.Second
	// markHeadroom is the lead over timestamps that are ahead of the clock. It
	// has room for the ticks that waiting callers have claimed.
	markHeadroom = problem.StoreWait + 200*time.Millisecond

	markInterval = 250 * time.Millisecond
	slotInterval = time.Second
	// retryInterval is how soon a node without a slot tries again.
	retryInterval = 250 * time.Millisecond
)

// Options are the parts of a Holder.
type Options struct {
	Generator *Generator
	File      File
	// Registry is nil for a standalone node, which uses the pool's first slot
	// and whose mark alone is the rule.
	Registry Registry
	Pool     Pool
	Node     string
	// Home identifies the node, its data directory and its lock file.
	Home string
	// Reserve is how long after a clean stop the node can start without etcd.
	Reserve time.Duration
	// Repaired is called when etcd turns out to have lost data.
	Repaired func()
	Log      *zap.Logger
}

// Holder keeps a generator supplied with a span. It maintains
//
//	floor < every timestamp issued ≤ min(mark, ceiling)
//
// where the mark is synced in the worker file, and the ceiling was stored in
// etcd by this node's own acknowledged swap.
type Holder struct {
	Options
	layout Layout
	// token is new at each start, so that an older copy of the file cannot renew.
	token    string
	clock    clockWatch
	needSlot chan struct{}

	saving chan struct{} // a lock, held from reading record to saving it

	mu        sync.Mutex
	record    Record // as synced
	fileErr   error
	slotErr   error
	confirmed bool // etcd has vouched for a slot since the start
	inTouch   bool // and the latest reading did
	stopped   bool
}

// NewHolder reads the worker file. It fails if that was written under another
// layout.
func NewHolder(options Options) (*Holder, error) {
	h := &Holder{
		Options: options, layout: options.Generator.layout, token: rand.Text(),
		needSlot: make(chan struct{}, 1), saving: make(chan struct{}, 1),
	}
	record, found, err := h.File.Load()
	switch {
	case errors.Is(err, ErrDamaged) && h.Registry != nil:
		h.Log.Error("ignoring the worker file; a new slot will be claimed", zap.Error(err))
	case errors.Is(err, ErrDamaged):
		// Standalone, nothing else knows which timestamps were used.
		h.stop(problem.New(problem.Unavailable,
			"the worker file is damaged, so the timestamps already used are unknown; check that the clock is right, delete worker.json from the data directory and restart").ForOperator())
		h.Log.Error("snowflake IDs are off until the worker file is deleted", zap.Error(err))
	case err != nil:
		return nil, err
	case found && record.Layout != h.layout:
		return nil, &LayoutMismatchError{Where: "the data directory", Stored: record.Layout, Configured: h.layout}
	case record.Tenure != Tenure{} && (record.Home != h.Home || !h.Pool.has(record.Slot)):
		h.Log.Warn("the worker file was written elsewhere, or for other worker settings; keeping its mark, not its slot", zap.Int64("slot", record.Slot))
		record.Tenure = Tenure{}
	}
	record.Layout, record.Home = h.layout, h.Home
	h.record = record
	return h, nil
}

// Start makes the first attempt to serve: through etcd if that answers, else
// from the file. It fails only if the cluster has another layout.
func (h *Holder) Start(ctx context.Context) error {
	if h.Registry != nil {
		if err := h.tendSlot(ctx); err != nil {
			return err
		}
	}
	h.mu.Lock()
	if h.Registry == nil && !h.stopped {
		h.Generator.open(h.Pool.First, h.record.MarkMs)
	} else if h.record.held() && !h.confirmed {
		h.openSpan()
		h.Log.Warn("etcd has not confirmed the slot; using the worker file",
			zap.Int64("slot", h.record.Slot), zap.String("until", FormatMs(h.record.CeilingMs)))
	}
	h.mu.Unlock()
	h.tendMark(false)
	return nil
}

// Keep tends the mark and the slot until ctx ends. It returns early if the
// cluster has another layout, which a node that started without etcd learns late.
func (h *Holder) Keep(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var marking sync.WaitGroup
	defer marking.Wait()
	defer cancel()
	// The mark has a loop of its own, so that a frozen etcd cannot hold it up.
	marking.Go(func() {
		for ticks := time.Tick(markInterval); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-ticks:
				h.tendMark(false)
			case <-h.Generator.starved:
				h.tendMark(true)
			}
		}
	})

	if h.Registry == nil {
		<-ctx.Done()
		return nil
	}
	for {
		interval := slotInterval
		if h.Generator.span.Load() == nil {
			interval = retryInterval
		}
		select {
		case <-ctx.Done():
			return nil
		case <-h.needSlot:
		case <-time.After(interval):
		}
		if err := h.tendSlot(ctx); err != nil {
			return err
		}
	}
}

// tendMark moves the mark ahead when it is close, or when a caller has met it.
func (h *Holder) tendMark(starved bool) {
	h.watchClock()

	h.mu.Lock()
	record, failing := h.record, h.fileErr != nil
	wallMs, nowMs := h.wallMs(), h.timeMs()
	reach := max(wallMs+markMargin.Milliseconds(), nowMs+markHeadroom.Milliseconds()/2)
	short := record.held() && h.slotErr == nil && record.CeilingMs < nowMs+markHeadroom.Milliseconds()
	if !starved { // waking callers who starve again would spin
		h.grant()
	}
	h.mu.Unlock()

	if short { // the clock has jumped
		select {
		case h.needSlot <- struct{}{}:
		default:
		}
	}
	wantMs := max(wallMs+markLead.Milliseconds(), nowMs+markHeadroom.Milliseconds())
	due := record.MarkMs < reach
	if starved { // however many callers starve, the disk sees few writes
		due = !failing && record.MarkMs < wantMs-markInterval.Milliseconds()
	}
	if due && h.Generator.span.Load() != nil {
		// A failure is logged, and callers hear of it when they reach the mark.
		_ = h.save(func(r *Record) { r.MarkMs = max(r.MarkMs, wantMs) })
	}
}

// save changes the record, first in the file and only then in memory.
func (h *Holder) save(change func(*Record)) error {
	h.saving <- struct{}{}
	defer func() { <-h.saving }()
	h.mu.Lock()
	record := h.record
	h.mu.Unlock()

	change(&record)
	err := h.File.Save(record)

	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.grant()
	if err == nil {
		h.record, h.fileErr = record, nil
		return nil
	}
	if h.fileErr == nil {
		h.Log.Error("the worker file cannot be written", zap.Error(err))
	}
	h.fileErr = problem.New(problem.Unavailable, "the worker file cannot be written; free space in the data directory, or make it writable").Because(err)
	return h.fileErr
}

// openSpan starts issuing on the record's slot. The caller holds mu.
func (h *Holder) openSpan() {
	h.Generator.open(h.record.Slot, max(h.record.FloorMs, h.record.MarkMs))
}

// grant hands the generator its limit. The caller holds mu.
func (h *Holder) grant() {
	limitMs, refusal := h.limit()
	h.Generator.grant(limitMs, refusal)
}

// limit returns the last timestamp that may be issued, and why no later one can
// be had, if waiting would not help. The caller holds mu.
func (h *Holder) limit() (limitMs int64, refusal error) {
	ceilingMs := h.record.CeilingMs
	if h.Registry == nil {
		ceilingMs = math.MaxInt64
	}
	if h.fileErr == nil && (h.Generator.span.Load() == nil || ceilingMs <= max(h.record.MarkMs, h.wallMs())) {
		return min(h.record.MarkMs, ceilingMs), h.slotErr
	}
	return min(h.record.MarkMs, ceilingMs), h.fileErr
}

// stop ends issuing for good, and returns the mark that is now exact.
func (h *Holder) stop(reason error) (markMs int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	markMs = h.record.MarkMs
	if lastMs, wasOpen := h.Generator.close(); wasOpen {
		markMs = lastMs
	}
	h.stopped, h.slotErr = true, reason
	h.grant()
	return markMs
}

func (h *Holder) wallMs() int64 { return h.Generator.now().UnixMilli() }

// timeMs returns the generator's time. The caller holds mu.
func (h *Holder) timeMs() int64 {
	if h.Generator.span.Load() == nil {
		return max(h.wallMs(), h.record.MarkMs)
	}
	return max(h.wallMs(), h.Generator.lastMs())
}
