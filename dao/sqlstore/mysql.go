package sqlstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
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

// MySQL is how to reach MySQL or MariaDB.
type MySQL struct {
	DSN *mysql.Config
	// Hosts replaces the DSN's address, if it is not empty.
	Hosts []string
	// TLS replaces the DSN's TLS setting, if it is not nil.
	TLS *tls.Config
	// Fenced reports whether etcd's fence is in force. Only then is it safe to
	// choose between two writable hosts.
	Fenced func() bool
	// LookOnly forbids creating tables.
	LookOnly bool
	Log      *zap.Logger
}

// primaries follows whichever host is writable.
type primaries struct {
	MySQL
	hosts   []*host
	inUse   *host // outlasts an outage; only the checking goroutine uses it
	state   atomic.Pointer[primaryState]
	recheck chan struct{}
}

type primaryState struct {
	status.Database
	db *gorm.DB
}

// OpenMySQL checks the hosts once. It fails for what only an operator can mend,
// such as a wrong password, and not because no host answers.
func OpenMySQL(ctx context.Context, settings MySQL) (*Store, error) {
	p := &primaries{MySQL: settings, recheck: make(chan struct{}, 1)}
	p.state.Store(&primaryState{})
	if len(p.Hosts) == 0 {
		p.Hosts = []string{p.DSN.Addr}
	}
	for _, address := range p.Hosts {
		h, err := newHost(settings, address)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("mysql.dsn: %w", err), p.close())
		}
		p.hosts = append(p.hosts, h)
	}
	p.check(ctx)
	err := p.health().Err
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || err != nil && !problem.Passing(err) {
		return nil, errors.Join(err, p.close())
	}
	const anyText = " USING utf8mb4) COLLATE utf8mb4_general_ci"
	return newStore(p, dialect{
		nameBytes: "CAST(CONVERT(biz_tag USING utf8mb4) AS BINARY)",
		nameText:  "CONVERT(biz_tag" + anyText, descriptionText: "CONVERT(description" + anyText,
		anHourAgo: "NOW() - INTERVAL 1 HOUR",
		digest:    "CONCAT(COUNT(*), '/', COALESCE(SUM(CRC32(biz_tag)), 0))",
	}), nil
}

// database fails at once while no host is writable, so that an outage costs
// neither dials nor waits.
func (p *primaries) database() (*gorm.DB, error) {
	state := p.state.Load()
	return state.db, state.Err
}

func (p *primaries) inspect(tx *gorm.DB) (server, error) { return inspectMySQL(tx) }

func (p *primaries) health() status.Database { return p.state.Load().Database }

func (p *primaries) failed(err error) {
	if _, refused := errors.AsType[*problem.Error](err); refused {
		return
	}
	if errors.Is(err, errReadOnly) {
		for _, h := range p.hosts {
			h.work.reconnect()
		}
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
	var probes sync.WaitGroup
	for _, h := range p.hosts {
		probes.Go(func() { h.probe(ctx) })
	}
	probes.Wait()
	if ctx.Err() != nil && p.health().Kind != "" {
		return
	}

	// Two addresses of one server are one writable host.
	state := &primaryState{Database: status.Database{Kind: "mysql"}}
	var writable []*host
	for _, h := range p.hosts {
		if h.err == nil && !slices.ContainsFunc(writable, func(other *host) bool { return other.server == h.server }) {
			writable, state.Writable = append(writable, h), append(state.Writable, h.address)
		}
	}
	chosen, err := p.choose(writable)
	if err == nil {
		err = chosen.prepare(ctx, !p.LookOnly)
	}
	if err == nil {
		p.inUse, state.db, state.Host, state.Server = chosen, chosen.work.DB, chosen.address, chosen.server
	} else {
		state.Err = explain(err)
	}
	p.report(p.state.Swap(state).Database, state.Database)
}

// choose stays with the host in use while that is writable.
func (p *primaries) choose(writable []*host) (*host, error) {
	switch {
	case p.inUse != nil && p.inUse.err == nil:
		return p.inUse, nil
	case len(writable) == 1, len(writable) > 1 && p.Fenced():
		return writable[0], nil
	case len(writable) > 1:
		return nil, problem.New(problem.Unavailable, "more than one MySQL host is writable, and without etcd's fence this node cannot choose; make all but one read-only")
	}
	// A refusal says more than a host that is down or read-only.
	for _, h := range p.hosts {
		if !problem.Passing(explain(h.err)) {
			return nil, h.err
		}
	}
	return nil, p.hosts[0].err
}

func (p *primaries) report(before, after status.Database) {
	if len(after.Writable) > 1 && !slices.Equal(before.Writable, after.Writable) {
		p.Log.Error("more than one MySQL host is writable", zap.Strings("hosts", after.Writable))
	}
	switch {
	case after.Err != nil && problem.Detail(after.Err) != problem.Detail(before.Err):
		p.Log.Error("MySQL is unavailable", zap.Strings("hosts", p.Hosts), zap.Error(after.Err))
	case after.Err == nil && (after.Host != before.Host || after.Server != before.Server):
		p.Log.Info("using MySQL", zap.String("host", after.Host), zap.String("server", after.Server))
	}
}

func (p *primaries) close() (err error) {
	for _, h := range p.hosts {
		err = errors.Join(err, h.close())
	}
	return err
}
