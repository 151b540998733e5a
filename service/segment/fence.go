package segment

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
)

const probeInterval = 500 * time.Millisecond

// Fence is the second record of each counter's highest range end, which
// outlasts a database that loses commits. It is kept in the data directory and,
// when there is one, in etcd.
type Fence struct {
	local  LocalMarks
	shared SharedMarks // nil without etcd
	log    *zap.Logger

	reach reach
	// trusted is the database server whose counters the local marks fence:
	// every range that was fenced before this node first saw it is in them.
	trusted atomic.Pointer[string]
	// owed counts the reasons to publish the local marks, and paid is the count
	// at which the last complete publication began.
	owed, paid atomic.Int64
	copying    chan struct{} // a lock, held while marks are copied
}

// NewFence returns a fence on local and, unless it is nil, shared.
func NewFence(local LocalMarks, shared SharedMarks, log *zap.Logger) (*Fence, error) {
	server, err := local.Server()
	f := &Fence{local: local, shared: shared, log: log, copying: make(chan struct{}, 1)}
	f.trusted.Store(&server)
	f.Republish() // the last run may have ended with marks unpublished
	return f, err
}

// Republish has the local marks copied to etcd soon.
func (f *Fence) Republish() { f.owed.Add(1) }

// Unpublished reports whether etcd may lack some of the local marks.
func (f *Fence) Unpublished() bool { return f.shared != nil && f.paid.Load() < f.owed.Load() }

// InForce reports whether ranges are being checked against etcd.
func (f *Fence) InForce() bool { return f.shared != nil && !f.reach.unreachable(time.Now()) }

// Admit says why no range from server could be served now, or returns nil.
func (f *Fence) Admit(server string) error {
	if f.trusts(server) {
		return nil
	}
	return errNeedsEtcd(nil)
}

func (f *Fence) trusts(server string) bool { return f.shared == nil || *f.trusted.Load() == server }

// Keep probes etcd, publishes marks and adopts the database server in use,
// until ctx ends. server returns "" while there is none.
func (f *Fence) Keep(ctx context.Context, server func() string) {
	if f.shared == nil {
		return
	}
	var lastRevision int64
	for ctx.Err() == nil {
		began := time.Now()
		revision, err := f.shared.Probe(ctx)
		f.reach.record(began, time.Now(), err)
		if err == nil {
			if revision < lastRevision {
				f.log.Error("etcd has lost data; publishing this node's marks again")
				f.Republish()
			}
			lastRevision = revision
			if err := f.catchUp(ctx, server()); err != nil && ctx.Err() == nil {
				f.log.Warn("the fence is not yet in step with etcd", zap.Error(err))
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(probeInterval - time.Since(began)):
		}
	}
}

// catchUp publishes the local marks if that is owed, and adopts server if it is
// new. A failover is when commits get lost, so a new server is trusted only
// after every mark in etcd has been copied here. One fenced range would not do:
// it says nothing of the other counters.
func (f *Fence) catchUp(ctx context.Context, server string) error {
	select {
	case f.copying <- struct{}{}:
		defer func() { <-f.copying }()
	case <-ctx.Done():
		return ctx.Err()
	}

	if owed := f.owed.Load(); f.paid.Load() < owed {
		if err := EachPage(ctx, f.local, f.shared.Raise); err != nil {
			return err
		}
		f.paid.Store(owed)
	}
	if server == "" || f.trusts(server) {
		return nil
	}
	if !f.reach.settled(time.Now()) {
		return errNeedsEtcd(nil)
	}
	if err := EachPage(ctx, f.shared, f.local.Raise); err != nil {
		return err
	}
	if err := f.local.SetServer(server); err != nil {
		return err
	}
	f.trusted.Store(&server)
	f.log.Info("database server adopted under the fence", zap.String("server", server))
	return nil
}

// adopt makes server trusted, or says why it cannot be.
func (f *Fence) adopt(ctx context.Context, server string) error {
	if !f.InForce() {
		return errNeedsEtcd(nil)
	}
	if err := f.catchUp(ctx, server); err != nil {
		return errNeedsEtcd(err)
	}
	return nil
}

func errNeedsEtcd(cause error) error {
	return problem.New(problem.Unavailable,
		"this node has not yet checked this database server against the fence, and needs etcd to do so; restore etcd, or try another node").Because(cause)
}

// move is SharedMarks.Move, with its outcome counted for or against etcd.
func (f *Fence) move(ctx context.Context, mark Mark, start int64) (Mark, bool, error) {
	began := time.Now()
	inTheWay, moved, err := f.shared.Move(ctx, mark, start)
	if ctx.Err() == nil && (err == nil || problem.Passing(err)) {
		f.reach.record(began, time.Now(), err)
	}
	return inTheWay, moved, err
}
