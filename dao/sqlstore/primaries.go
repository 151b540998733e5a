package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"gorm.io/gorm"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/status"
)

const (
	checkInterval = time.Second
	// recheckInterval is the least time between checks, and the interval while
	// there is no host to write to.
	recheckInterval = 200 * time.Millisecond
)

// Options is what opening any shared database takes.
type Options struct {
	// Table is the name of Leaf's table, and "" where nobody has chosen one.
	Table string
	// Connections is the most that are open to one host, and at least 2.
	Connections int
	// Fenced says that the cluster has etcd. Only then is it safe to choose
	// between two writable hosts.
	Fenced bool
	// LookOnly forbids creating tables, and lets a database that lacks them open.
	LookOnly bool
	Log      *zap.Logger
}

func (o Options) table() string { return cmp.Or(o.Table, DefaultTable) }

// product is a kind of database server.
type product struct {
	dialect
	// name stands for it in the status, and title in messages.
	name, title string
	// schema creates the tables, with a blank line between any two.
	schema string
	// ownSchema is the SQL for the name of the schema that holds the tables.
	ownSchema string
	// tables selects each table's name as name and, as flaw, what is wrong with it
	// and the cure. That is '' for a sound table.
	tables string
	// likeLeafs selects the tables with Leaf's columns, other than the one named.
	// schemaHint ends the advice for one that may be in another schema.
	likeLeafs, schemaHint string
	// warnings selects what is worth an operator's attention, as one text or ''.
	warnings string

	dialector func(*sql.DB) gorm.Dialector
	// inspect tells which server runs a transaction, and fails for a read-only
	// one. thorough is set for the periodic checks.
	inspect func(tx *gorm.DB, thorough bool) (server, error)
	// create runs statements of the schema, while other nodes may be running them.
	create func(db *gorm.DB, statements []string) error
	// mayCreate fails if the user could not run a CREATE TABLE statement.
	mayCreate func(db *gorm.DB, statement string) error
}

// endpoint is one address of a server. Its connector gives up on a server that
// has been silent for the given time.
type endpoint struct {
	address   string
	connector func(silence time.Duration) (driver.Connector, error)
}

// primaries follows whichever host is writable.
type primaries struct {
	Options
	product product
	hosts   []*host
	state   atomic.Pointer[primaryState]
	recheck chan struct{}

	// The rest belongs to the goroutine that checks the hosts.
	inUse  *host // outlasts an outage
	tables tableKeeper
}

type primaryState struct {
	status.Database
	db *gorm.DB
}

// openShared checks the hosts once. It fails for what only an operator can mend,
// such as a wrong password, and not because no host answers.
func openShared(ctx context.Context, product product, endpoints []endpoint, options Options) (*Store, error) {
	p := &primaries{Options: options, product: product, recheck: make(chan struct{}, 1), tables: tableKeeper{product: product, Options: options}}
	p.state.Store(&primaryState{})
	for _, e := range endpoints {
		h, err := newHost(product, e, options)
		if err != nil {
			return nil, errors.Join(err, p.close())
		}
		p.hosts = append(p.hosts, h)
	}
	p.check(ctx)
	if err := p.health().Err; err != nil && !problem.Retryable(err) {
		return nil, errors.Join(err, p.close())
	}
	store := newStore(p, product.dialect, options.Connections)
	store.missing = namesOf(p.tables.missing)
	return store, nil
}

// database fails at once while no host is writable, so that an outage costs
// neither dials nor waits.
func (p *primaries) database() (*gorm.DB, error) {
	state := p.state.Load()
	return state.db, state.Err
}

func (p *primaries) inspect(tx *gorm.DB) (server, error) { return p.product.inspect(tx, false) }

func (p *primaries) health() status.Database { return p.state.Load().Database }

func (p *primaries) failed(err error) {
	if has[*problem.Error](err) {
		return
	}
	switch faultOf(err) {
	case faultReadOnly:
		for _, h := range p.hosts {
			h.work.reconnect()
		}
	case faultNoTable, faultDenied:
		p.tables.doubt()
	default:
	}
	select {
	case p.recheck <- struct{}{}:
	default:
	}
}

func (p *primaries) keep(ctx context.Context) {
	for {
		time.Sleep(recheckInterval)
		if p.health().Err == nil {
			select {
			case <-ctx.Done():
			case <-p.recheck:
			case <-time.After(checkInterval - recheckInterval):
			}
		}
		if ctx.Err() != nil {
			return
		}
		p.check(ctx)
	}
}

func (p *primaries) check(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*transactionLimit)
	defer cancel()
	var probes sync.WaitGroup
	for _, h := range p.hosts {
		probes.Go(func() { h.probe(ctx, p.product) })
	}
	probes.Wait()

	// Two addresses of one server are one writable host.
	state := &primaryState{Database: status.Database{Product: p.product.name}}
	var writable []*host
	for _, h := range p.hosts {
		if h.err == nil && !slices.ContainsFunc(writable, func(other *host) bool { return other.server == h.server }) {
			writable, state.Writable = append(writable, h), append(state.Writable, h.address)
		}
	}
	chosen, err := p.choose(writable)
	if err == nil {
		err = p.tables.prepare(chosen.work.WithContext(ctx), chosen.server)
	}
	if errors.Is(ctx.Err(), context.Canceled) && p.health().Product != "" {
		return
	}
	if err == nil {
		p.inUse, state.db, state.Host, state.Server = chosen, chosen.work.DB, chosen.address, chosen.server
	} else {
		state.Err = explain(err, p.table())
	}
	p.report(p.state.Swap(state).Database, state.Database)
}

// choose stays with the host in use while that is writable.
func (p *primaries) choose(writable []*host) (*host, error) {
	switch {
	case p.inUse != nil && p.inUse.err == nil:
		return p.inUse, nil
	case len(writable) == 1, len(writable) > 1 && p.Fenced:
		return writable[0], nil
	case len(writable) > 1:
		return nil, problem.New(problem.Unavailable, "more than one %s host is writable, and without etcd's fence this node cannot choose; make all but one read-only", p.product.title)
	}
	// A refusal says more than a host that is down or read-only.
	for _, h := range p.hosts {
		if f := faultOf(h.err); f != faultSilent && f != faultReadOnly {
			return nil, h.err
		}
	}
	return nil, p.hosts[0].err
}

func (p *primaries) report(before, after status.Database) {
	title := p.product.title
	if len(after.Writable) > 1 && !slices.Equal(before.Writable, after.Writable) {
		p.Log.Error("more than one "+title+" host is writable", zap.Strings("hosts", after.Writable))
	}
	switch {
	case after.Err != nil && problem.Detail(after.Err) != problem.Detail(before.Err):
		var addresses []string
		for _, h := range p.hosts {
			addresses = append(addresses, h.address)
		}
		p.Log.Error(title+" is unavailable", zap.Strings("hosts", addresses), zap.Error(after.Err))
	case after.Err == nil && (after.Host != before.Host || after.Server != before.Server):
		p.Log.Info("using "+title, zap.String("host", after.Host), zap.String("server", after.Server))
	}
}

func (p *primaries) close() (err error) {
	for _, h := range p.hosts {
		err = errors.Join(err, h.close())
	}
	return err
}
