package catalog

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"golang.org/x/sync/semaphore"

	"github.com/frond-id/frond/problem"
)

// indexLife keeps the promise that a row added by SQL works within a second.
const indexLife = 500 * time.Millisecond

// nameIndex answers "is there such a tag?" for any number of callers at the
// cost of two cheap queries a second, and eight bytes a tag. It is read only
// while callers ask, so an idle node never scans the table.
type nameIndex struct {
	store      Store
	seed       maphash.Seed
	refreshing *semaphore.Weighted
	latest     atomic.Pointer[snapshot]
	// added holds the names that this node has just added, until the latest
	// snapshot must have them.
	added *xsync.Map[string, struct{}]
}

type snapshot struct {
	hashes []uint64 // sorted
	digest string
	err    error

	began, ended time.Time
}

// answers reports whether s will do for a caller who arrived at a given time:
// it is recent, or is the reading that the caller waited for.
func (s *snapshot) answers(arrived time.Time) bool {
	return arrived.Sub(s.began) < indexLife || !s.ended.Before(arrived)
}

func newNameIndex(store Store) *nameIndex {
	index := &nameIndex{store: store, seed: maphash.MakeSeed(), refreshing: semaphore.NewWeighted(1), added: xsync.NewMap[string, struct{}]()}
	index.latest.Store(&snapshot{})
	return index
}

func (x *nameIndex) add(name string) {
	x.added.Store(name, struct{}{})
	time.AfterFunc(indexLife+problem.StoreWait, func() { x.added.Delete(name) })
}

func (x *nameIndex) has(ctx context.Context, name string) (bool, error) {
	if _, added := x.added.Load(name); added {
		return true, nil
	}
	s, arrived := x.latest.Load(), time.Now()
	if !s.answers(arrived) {
		if err := x.refreshing.Acquire(ctx, 1); err != nil {
			return false, err
		}
		if s = x.latest.Load(); !s.answers(arrived) {
			s = x.read(ctx, s)
			x.latest.Store(s)
		}
		x.refreshing.Release(1)
	}
	_, found := slices.BinarySearch(s.hashes, maphash.String(x.seed, name))
	return found, s.err
}

func (x *nameIndex) read(ctx context.Context, previous *snapshot) *snapshot {
	s := &snapshot{hashes: previous.hashes, began: time.Now()}
	if s.digest, s.err = x.store.Digest(ctx); s.err == nil && s.digest != previous.digest {
		s.hashes = make([]uint64, 0, len(previous.hashes)+16)
		s.err = x.store.EachName(ctx, func(name string) { s.hashes = append(s.hashes, maphash.String(x.seed, name)) })
		slices.Sort(s.hashes)
	}
	if s.err != nil {
		s.digest, s.err = "", problem.From(s.err)
	}
	s.ended = time.Now()
	return s
}
