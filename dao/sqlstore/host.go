package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"gorm.io/gorm"
)

// A server counts as dead when one statement goes unanswered, however long a
// whole transaction takes.
const (
	checkSilence = 1500 * time.Millisecond
	workSilence  = 3 * time.Second
)

// What each dialect asks of the server, so that nothing waits there for good.
const (
	// lockWait is below workSilence, so that a held row is reported as that.
	lockWait = 2 * time.Second
	// idleLimit ends the session of a frozen node, which frees its row locks.
	idleLimit = 4 * time.Second
)

// host is one address of a server.
type host struct {
	address string
	// work runs transactions. Checks have a connection of their own, so that
	// they tell a busy pool from a dead server.
	work, check pool

	// The rest belongs to the goroutine that checks the host.
	server string
	err    error // nil while the host is writable
}

type pool struct {
	*gorm.DB
	connections *sql.DB
	size        int
}

func newHost(product product, e endpoint, options Options) (h *host, err error) {
	open := func(size int, silence time.Duration) (pool, error) {
		connector, err := e.connector(silence)
		if err != nil {
			return pool{}, err
		}
		connections := sql.OpenDB(connector)
		connections.SetMaxOpenConns(size)
		connections.SetMaxIdleConns(size)
		connections.SetConnMaxIdleTime(idleLimit / 2)
		connections.SetConnMaxLifetime(time.Minute) // so that a moved address is noticed
		db, err := gorm.Open(product.dialector(connections), gormConfig(options.table()))
		return pool{db, connections, size}, err
	}
	h = &host{address: e.address}
	if h.work, err = open(max(1, options.Connections-1), workSilence); err != nil {
		return nil, err
	}
	h.check, err = open(1, checkSilence)
	return h, err
}

// reconnect drops the idle connections. Behind a proxy or a moving address they
// lead to the old primary.
func (p pool) reconnect() {
	p.connections.SetMaxIdleConns(0)
	p.connections.SetMaxIdleConns(p.size)
}

// probe finds out whether the host is writable.
func (h *host) probe(ctx context.Context, product product) {
	var on server
	err := h.check.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		on, err = product.inspect(tx, true)
		return err
	})
	// A server that is full still serves the connections that it has.
	if faultOf(err) == faultFull && h.err == nil && h.work.connections.Stats().OpenConnections > 0 {
		return
	}
	if err != nil || on.id != h.server {
		h.work.reconnect()
	}
	if err != nil {
		h.check.reconnect()
	}
	h.server, h.err = on.id, err
}

func (h *host) close() error {
	return errors.Join(h.work.connections.Close(), h.check.connections.Close())
}
