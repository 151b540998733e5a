package sim

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

const (
	lockWait = 2 * time.Second
	// lockLife is when the server ends a transaction whose client is silent.
	lockLife = 4 * time.Second
)

// Connection is one process's way to the database. It implements node.Database
// and cluster.Database.
type Connection struct {
	route route
	db    *Database
	// keptOn returns the server that it reaches in place of the primary, or nil.
	keptOn func() *Server
}

// server returns the server that a call reaches. The caller holds the database's lock.
func (c Connection) server() *Server { return cmp.Or(c.keptOn(), c.db.primary) }

func (c Connection) state() cluster.State {
	return cluster.State{Record: c.server().tables.cluster, On: c.server().id, Now: c.db.Clock.Now()}
}

// rowLock is an open transaction, and what it read when it got its lock.
type rowLock struct {
	until  time.Time
	server *Server
	read   tables
	state  cluster.State
}

// transact locks a name's row and shows it to work, whose write is then committed.
func (c Connection) transact(ctx context.Context, name string, work func(*rowLock) (write func(tables), err error)) error {
	lock, err := c.lock(ctx, name)
	if err != nil {
		return err
	}
	write, refusal := work(lock)
	op := OpCommit
	if refusal != nil {
		op, write = opOther, func(tables) {}
	}
	ended, err := call(context.WithoutCancel(ctx), c.route, op, &c.db.mu, func() bool {
		if lock.server.locks[name] != lock || time.Now().After(lock.until) {
			return false
		}
		delete(lock.server.locks, name)
		write(lock.server.tables)
		return true
	})
	if errors.Is(err, errRefused) { // the server has rolled back
		c.db.mu.Lock()
		defer c.db.mu.Unlock()
		if lock.server.locks[name] == lock {
			delete(lock.server.locks, name)
		}
	}
	switch {
	case refusal != nil:
		return refusal
	case err == nil && !ended:
		return problem.New(problem.Unavailable, "the server has ended the transaction")
	}
	return err
}

func (c Connection) lock(ctx context.Context, name string) (*rowLock, error) {
	for began := time.Now(); time.Since(began) < lockWait; time.Sleep(time.Since(began) / 8) {
		lock, err := call(ctx, c.route, OpLock, &c.db.mu, func() *rowLock {
			s := c.server()
			if held := s.locks[name]; held != nil && !time.Now().After(held.until) {
				return nil
			}
			s.locks[name] = &rowLock{time.Now().Add(lockLife), s, s.tables.clone(), c.state()}
			return s.locks[name]
		})
		if lock != nil || err != nil {
			return lock, err
		}
	}
	return nil, problem.New(problem.Unavailable, "another transaction holds the tag's row")
}

// Advance implements segment.Store.
func (c Connection) Advance(ctx context.Context, t tag.Tag, period func(time.Time) format.Period, work func(segment.Row, segment.Write) error) error {
	return c.transact(ctx, t.Name, func(lock *rowLock) (func(tables), error) {
		stored := lock.read.tags[t.Name]
		if !stored.exists() {
			return nil, problem.UnknownTagNamed(t.Name)
		}
		counter := segment.Counter{Tag: t.Name}
		if wanted := period(lock.state.Now); stored.Dated() {
			counter.Period = wanted
			for used := range lock.read.counters {
				if stored.Strict && used.Tag == t.Name {
					counter.Period = max(counter.Period, used.Period)
				}
			}
		}
		row, next := lock.read.Row(counter), lock.read.counters[counter]
		row.Cluster = lock.state
		written := false
		err := work(row, func(record segment.Record, forCallers bool) error {
			if written, next.copy, next.maxID = true, record, record.Mark; forCallers && !stored.Strict {
				next.usedAt = time.Now()
			}
			return nil
		})
		return func(t tables) {
			if !written {
				return
			}
			if !stored.Dated() {
				stored.MaxID = next.maxID
			}
			t.tags[counter.Tag], t.counters[counter] = stored, next
			peak := c.db.peaks[counter]
			c.db.peaks[counter] = segment.Record{Mark: max(peak.Mark, next.copy.Mark), Ceiling: max(peak.Ceiling, next.copy.Ceiling)}
		}, err
	})
}

// edit replaces a name's row, as administration does.
func (c Connection) edit(ctx context.Context, name string, mustExist bool, change func(tagRow) (tagRow, error)) (_ tag.Tag, err error) {
	var row tagRow
	err = c.transact(ctx, name, func(lock *rowLock) (func(tables), error) {
		switch row = lock.read.tags[name]; {
		case mustExist && !row.exists():
			return nil, problem.UnknownTagNamed(name)
		case !mustExist && row.exists():
			return nil, problem.New(problem.TagExists, "the tag %q exists", name)
		}
		row, err = change(row)
		return func(t tables) { t.tags[name] = row }, err
	})
	return row.Tag, err
}

// Add adds a tag, as the successor of a removed one if there was one.
func (c Connection) Add(ctx context.Context, t tag.Tag) (tag.Tag, error) {
	return c.edit(ctx, t.Name, false, func(old tagRow) (_ tagRow, err error) {
		if old.removed {
			t, err = t.Revive(old.Tag)
		}
		return tagRow{Tag: t}, err
	})
}

// Change changes a tag.
func (c Connection) Change(ctx context.Context, name string, fields tag.Fields) (tag.Tag, error) {
	return c.edit(ctx, name, true, func(old tagRow) (tagRow, error) {
		changed, err := old.Change(fields)
		return tagRow{Tag: changed}, err
	})
}

// Remove removes a tag.
func (c Connection) Remove(ctx context.Context, name string) error {
	_, err := c.edit(ctx, name, true, func(old tagRow) (tagRow, error) { return tagRow{old.Tag, true}, nil })
	return err
}
