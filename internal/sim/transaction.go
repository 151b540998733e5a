package sim

import (
	"context"
	"time"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

const (
	lockWait = 2 * time.Second
	// lockLife is when the server ends a transaction whose client is silent.
	lockLife = 4 * time.Second
)

// connection implements Store.
type connection struct {
	route route
	db    *Database
}

// rowLock is an open transaction, and what it read when it got its lock.
type rowLock struct {
	until   time.Time
	row     tagRow
	periods map[format.Period]int64
	server  string
}

// transact locks a name's row and shows it to work, whose write is then committed.
func (c connection) transact(ctx context.Context, name string, work func(*rowLock) (write func(), err error)) error {
	lock, err := c.lock(ctx, name)
	if err != nil {
		return err
	}
	write, refusal := work(lock)
	op := OpCommit
	if refusal != nil {
		op, write = opOther, func() {}
	}
	ended, err := call(context.WithoutCancel(ctx), c.route, op, &c.db.mu, func() bool {
		if c.db.locks[name] != lock || time.Now().After(lock.until) {
			return false
		}
		delete(c.db.locks, name)
		write()
		return true
	})
	switch {
	case refusal != nil:
		return refusal
	case err == nil && !ended:
		return problem.New(problem.Unavailable, "the server has ended the transaction")
	}
	return err
}

func (c connection) lock(ctx context.Context, name string) (*rowLock, error) {
	for began := time.Now(); time.Since(began) < lockWait; time.Sleep(time.Since(began) / 8) {
		lock, err := call(ctx, c.route, OpLock, &c.db.mu, func() *rowLock { return c.db.tryLock(name) })
		if lock != nil || err != nil {
			return lock, err
		}
	}
	return nil, problem.New(problem.Unavailable, "another transaction holds the tag's row")
}

func (d *Database) tryLock(name string) *rowLock {
	if held := d.locks[name]; held != nil && !time.Now().After(held.until) {
		return nil
	}
	lock := &rowLock{time.Now().Add(lockLife), d.tables.tags[name], map[format.Period]int64{}, d.server()}
	for counter, maxID := range d.tables.periods {
		if counter.Tag == name {
			lock.periods[counter.Period] = maxID
		}
	}
	d.locks[name] = lock
	return lock
}

// transactOn is transact for a tag that must exist.
func (c connection) transactOn(ctx context.Context, name string, work func(*rowLock) (func(), error)) error {
	return c.transact(ctx, name, func(lock *rowLock) (func(), error) {
		if !lock.row.exists() {
			return nil, problem.UnknownTagNamed(name)
		}
		return work(lock)
	})
}

func (c connection) storing(row tagRow) func() { return func() { c.db.tables.tags[row.Name] = row } }

func (c connection) Advance(ctx context.Context, t tag.Tag, period func(time.Time) format.Period, decide func(segment.Row) (int64, error)) error {
	return c.transactOn(ctx, t.Name, func(lock *rowLock) (func(), error) {
		row := segment.Row{Tag: lock.row.Tag, Server: lock.server}
		if row.Dated() {
			row.Period = period(c.db.Clock.Now())
			for used := range lock.periods {
				if row.Strict {
					row.Period = max(row.Period, used)
				}
			}
			row.MaxID = max(lock.periods[row.Period], 1)
		}
		maxID, err := decide(row)
		return func() {
			stored, counter := lock.row, segment.Counter{Tag: t.Name, Period: row.Period}
			if stored.fetchedAt = time.Now(); row.Dated() {
				c.db.tables.periods[counter] = maxID
			} else {
				stored.MaxID = maxID
			}
			c.db.tables.tags[t.Name], c.db.peaks[counter] = stored, max(c.db.peaks[counter], maxID)
		}, err
	})
}

func (c connection) Add(ctx context.Context, t tag.Tag) (tag.Tag, error) {
	err := c.transact(ctx, t.Name, func(lock *rowLock) (_ func(), err error) {
		if lock.row.exists() {
			return nil, problem.New(problem.TagExists, "the tag %q exists", t.Name)
		}
		if lock.row.removed {
			t, err = t.Revive(lock.row.Tag)
		}
		return c.storing(tagRow{Tag: t}), err
	})
	return t, err
}

func (c connection) Change(ctx context.Context, name string, fields tag.Fields) (changed tag.Tag, err error) {
	err = c.transactOn(ctx, name, func(lock *rowLock) (_ func(), err error) {
		changed, err = lock.row.Change(fields)
		return c.storing(tagRow{Tag: changed, fetchedAt: lock.row.fetchedAt}), err
	})
	return changed, err
}

func (c connection) Remove(ctx context.Context, name string) error {
	return c.transactOn(ctx, name, func(lock *rowLock) (func(), error) {
		return c.storing(tagRow{Tag: lock.row.Tag, removed: true}), nil
	})
}
