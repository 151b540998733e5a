package snowflake

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/clock"
)

const (
	roundInterval = time.Second
	// retryInterval is how soon a node that cannot issue, or has lost contact, tries again.
	retryInterval = 250 * time.Millisecond
	// againInterval is how soon it does after losing a race, or changing its slot.
	againInterval = 10 * time.Millisecond
	// startWait is how long a silent registry can hold a start up.
	startWait = time.Second
)

// Options are the parts of a Holder.
type Options struct {
	// Generator must tell the time by Clock.
	Generator *Generator
	Clock     *clock.Clock
	File      File
	// Registry is nil for a standalone node, which uses the pool's first slot
	// and whose time mark alone is the rule.
	Registry Registry
	Pool     Pool
	Node     string
	// Home identifies the node, its data directory and its lock file.
	Home string
	// Reserve is how long after a clean stop the node can start without the registry.
	Reserve time.Duration
	// MaxSkew is how far a joining node's clock may be from the cluster's.
	MaxSkew time.Duration
	// Admit says why the node may neither issue nor use the registry for now.
	Admit func() error
	Log   *zap.Logger
}

// Holder keeps a generator supplied with a span. It maintains
//
//	floor < every timestamp issued ≤ min(time mark, ceiling)
//
// where the time mark is synced in the worker file, and the ceiling was stored
// in the registry by this node's own acknowledged swap.
type Holder struct {
	Options
	layout Layout
	state  state    // belongs to whoever runs the rounds
	logged clockLog // belongs to keepTimeMark

	saving *semaphore.Weighted // held from reading record to saving it

	mu                         sync.Mutex
	record                     Record // as synced
	admitErr, fileErr, slotErr error
	peers                      []Peer
	confirmed                  bool // the registry has vouched for a slot since the start
	inTouch                    bool // and the latest round succeeded
	stopped                    bool
}

// NewHolder reads the worker file. It fails if that was written under another
// layout.
func NewHolder(o Options) (*Holder, error) {
	h := &Holder{Options: o, layout: o.Generator.layout, saving: semaphore.NewWeighted(1)}
	// The token is new at each start, so that an older copy of the file cannot renew.
	h.state = state{token: rand.Text(), node: o.Node, pool: o.Pool, layout: h.layout, reserve: o.Reserve, maxSkew: o.MaxSkew}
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

// Start makes the first attempt to serve: through the registry if that answers,
// else from the file. It fails only if the cluster has another layout.
func (h *Holder) Start(ctx context.Context) error {
	h.logClock()
	if h.Registry != nil {
		ctx, cancel := context.WithTimeout(ctx, startWait)
		defer cancel()
		_, err := h.tendSlot(ctx)
		return err
	}
	if h.admit(); !h.stopped {
		h.Generator.open(h.Pool.First, h.record.MarkMs)
		h.tendTimeMark(false)
	}
	return nil
}

// Keep tends the time mark and the slot until ctx ends. It returns early if the
// cluster has another layout, which a node that started alone learns late.
func (h *Holder) Keep(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	var marking sync.WaitGroup
	defer marking.Wait()
	defer cancel()
	marking.Go(func() { h.keepTimeMark(ctx) })

	if h.Registry == nil {
		<-ctx.Done()
	}
	for pause := retryInterval; err == nil; pause, err = h.tendSlot(ctx) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
	return err
}

// Release is a clean stop, after Keep has returned. It ends issuing, then lowers
// the ceiling to the reserve: in the file first, so that the file never claims
// more than the registry protects.
func (h *Holder) Release(ctx context.Context) error {
	if h.stopped {
		return nil
	}
	markMs := h.stop(problem.New(problem.Unavailable, "this node is stopping; try another"))
	tenure := h.record.Tenure
	tenure.CeilingMs = min(tenure.CeilingMs, max(h.nowMs()+h.Reserve.Milliseconds(), markMs, tenure.FloorMs))
	if err := h.save(func(r *Record) { r.MarkMs, r.Tenure = markMs, tenure }); err != nil || h.Registry == nil {
		return err
	}
	if tenure.held() && h.Admit() == nil {
		entry, err := h.Registry.Read(ctx, tenure.Slot)
		if lowered := entry.Slot; err == nil && tenure.owns(entry) && entry.CeilingMs > tenure.CeilingMs {
			lowered.CeilingMs = max(tenure.CeilingMs, entry.FloorMs)
			_, err = h.Registry.Swap(ctx, entry, lowered)
		}
		if err != nil {
			return err
		}
	}
	return h.Registry.Withdraw(ctx)
}

// stop ends issuing for good, and returns the time mark that is now exact.
func (h *Holder) stop(reason error) (markMs int64) {
	h.change(func() {
		markMs = h.record.MarkMs
		if lastMs, wasOpen := h.Generator.close(); wasOpen {
			markMs = lastMs
		}
		h.stopped, h.slotErr = true, reason
	})
	return markMs
}

func (h *Holder) admit() (admitted bool) {
	err := h.Admit()
	h.change(func() { h.admitErr = err })
	return err == nil
}

// save changes the record, first in the file and only then in memory.
func (h *Holder) save(edit func(*Record)) (err error) {
	_ = h.saving.Acquire(context.Background(), 1) // only its context can fail it
	defer h.saving.Release(1)
	h.mu.Lock()
	record := h.record
	h.mu.Unlock()

	edit(&record)
	cause := h.File.Save(record)
	if cause != nil {
		err = problem.New(problem.Unavailable, "the worker file cannot be written; free space in the data directory, or make it writable").Because(cause)
	}
	h.change(func() {
		if err == nil {
			h.record = record
		} else if h.fileErr == nil {
			h.Log.Error("the worker file cannot be written", zap.Error(cause))
		}
		h.fileErr = err
	})
	return err
}

// change runs edit under the lock, and hands the generator the limit that results.
func (h *Holder) change(edit func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit()
	h.Generator.grant(h.limit())
}

// limit returns the last timestamp that may be issued, and why no later one can
// be had, if waiting would not help. The caller holds mu.
func (h *Holder) limit() (limitMs int64, refusal error) {
	ceilingMs := h.ceilingMs()
	limitMs = min(h.record.MarkMs, ceilingMs)
	switch {
	case h.admitErr != nil:
		return -1, h.admitErr
	case h.fileErr == nil && (!h.open() || ceilingMs <= max(h.record.MarkMs, h.nowMs())):
		return limitMs, h.slotErr
	}
	return limitMs, h.fileErr
}

// ceilingMs returns the ceiling in force. The caller holds mu.
func (h *Holder) ceilingMs() int64 {
	if h.Registry == nil {
		return math.MaxInt64
	}
	return h.record.CeilingMs
}

func (h *Holder) open() bool { return h.Generator.span.Load() != nil }

func (h *Holder) nowMs() int64 { return h.Clock.Now().UnixMilli() }

// issuingMs returns the time that the next ID would have. The caller holds mu.
func (h *Holder) issuingMs() int64 {
	if !h.open() {
		return max(h.nowMs(), h.record.MarkMs)
	}
	return max(h.nowMs(), h.Generator.lastMs())
}
