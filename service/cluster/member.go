package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/problem"
)

const (
	// lookInterval is well within settleTime, so that a node sees a new term in time.
	lookInterval = time.Second
	joinInterval = 200 * time.Millisecond
	holdInterval = 500 * time.Millisecond
	// mostWrites allows for a whole founding in one round.
	mostWrites = 4
)

// ErrNotJoined is the cause of a refusal by a store that does not, or not yet,
// hold the record that the node works under.
var ErrNotJoined = errors.New("the store does not hold this node's cluster record")

// NotJoined returns that refusal for a store.
func NotJoined(store string) error {
	return problem.New(problem.Unavailable, "%s has not yet been found to belong to this node's cluster; try again", store).Because(ErrNotJoined)
}

// Member keeps one node in its cluster.
type Member struct {
	stores  Stores
	self    Node
	observe func(time.Time)
	log     *zap.Logger

	status atomic.Pointer[Status]

	// The rest belongs to the goroutine that looks at the stores.
	view        view
	read        records
	readSince   time.Time
	announcedAt time.Time
}

// Status is a node's standing in its cluster.
type Status struct {
	// ID is "" until the node has joined, and for a standalone node.
	ID string
	// Database is the record that the node works under.
	Database Record
	// Nodes is how many nodes run on the database, and 0 if that is not known.
	Nodes int
	// Refusal is why the node may issue nothing.
	Refusal error
	// Waiting is why it has not yet joined every store.
	Waiting error
}

// Join looks at the stores once, and founds a cluster on new ones. It fails if
// they are not one cluster, and not because one does not answer. observe hears
// each reading of the database's clock.
func Join(ctx context.Context, stores Stores, name, version string, observe func(time.Time), log *zap.Logger) (*Member, error) {
	home, err := stores.Directory.ReadHome()
	if err != nil {
		return nil, err
	}
	m := &Member{
		stores: stores, self: Node{rand.Text(), name, version}, observe: observe, log: log,
		view: view{hasDatabase: stores.Database != nil, prefix: stores.EtcdPrefix, home: home},
	}
	m.status.Store(&Status{})
	m.look(ctx)
	status := m.Status()
	if errors.Is(status.Refusal, ErrMismatch) {
		return nil, status.Refusal
	}
	if status.Waiting != nil && !problem.Retryable(status.Waiting) {
		return nil, status.Waiting
	}
	return m, nil
}

// Status returns the node's standing.
func (m *Member) Status() Status { return *m.status.Load() }

// Admit says why the node may issue nothing, or returns nil.
func (m *Member) Admit() error { return m.status.Load().Refusal }

// Check says why a transaction that saw state may give nothing, or returns nil.
func (m *Member) Check(state State) error {
	status := m.status.Load()
	switch joined := status.Database; {
	case status.Refusal != nil:
		return status.Refusal
	case m.stores.Database == nil: // a standalone node's own database
		return nil
	case joined.ID == "" && status.Waiting != nil:
		return status.Waiting
	case joined.ID == "" || state.Identity != joined.Identity || state.EtcdPrefix != joined.EtcdPrefix:
		return NotJoined("the database")
	}
	return nil
}

// BeginTerm ends the term in state, unless another node has.
func (m *Member) BeginTerm(ctx context.Context, state State) error {
	return m.stores.Database.SwapCluster(ctx, state.Record, state.withNewTerm(state.Record))
}

// HoldTerm keeps a term that is settling so until ctx ends, and reports whether it
// had to. It never closes a term that has begun to give ranges.
func (m *Member) HoldTerm(ctx context.Context, term string) (held bool) {
	for ticks := time.Tick(holdInterval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return held
		}
		// After a failure there is time for more tries before the term opens.
		if state, err := m.stores.Database.ReadCluster(ctx); err == nil {
			if state.Term != term || !state.Settling() {
				return held
			}
			later := state.Record
			later.TermBeganMs, held = state.Now.UnixMilli(), true
			_ = m.stores.Database.SwapCluster(ctx, state.Record, later)
		}
	}
}

// Keep looks at the stores until ctx ends, and then withdraws the node.
func (m *Member) Keep(ctx context.Context) {
	if m.stores.Database == nil && m.stores.Etcd == nil {
		return
	}
	for {
		interval := lookInterval
		if status := m.Status(); status.Waiting != nil || status.Refusal != nil || m.awaitsTerm() {
			interval = joinInterval
		}
		select {
		case <-time.After(interval):
			m.look(ctx)
		case <-ctx.Done():
			m.withdraw(context.WithoutCancel(ctx))
			return
		}
	}
}

// awaitsTerm reports whether the database of a cluster without etcd is away. It
// may return in a new term, which the node has only settleTime to act on.
func (m *Member) awaitsTerm() bool { return m.stores.Etcd == nil && m.view.database == nil }

// look reads the stores and does what they call for.
func (m *Member) look(ctx context.Context) {
	var next step
	var silent, failed error
	for range mostWrites {
		silent = m.readStores(ctx)
		if next = m.view.judge(); next.writeDatabase == nil && next.writeEtcd == nil {
			break
		}
		if failed = m.write(ctx, next); failed != nil {
			break
		}
	}
	if ctx.Err() != nil {
		return
	}

	before, status := m.Status(), m.Status()
	// A store that falls silent has not taken back what it said.
	if next.refusal != nil || silent == nil && failed == nil {
		status.Refusal = next.refusal
	}
	if status.Refusal == nil && next.join != (records{}) {
		failed = m.join(next.join, &status)
	}
	status.Waiting = nil
	if m.view.hasDatabase && status.Database.ID == "" || m.view.prefix != "" && status.ID == "" {
		status.Waiting = cmp.Or(failed, silent, NotJoined("a store"))
	}
	if status.Refusal == nil && status.Database.ID != "" && m.view.database != nil {
		m.observe(m.view.database.Now)
		m.announce(ctx, &status)
	}
	m.status.Store(&status)
	m.report(before, status)
}

// readStores reads etcd before the database. Founding writes them in that
// order too, so a database that seems empty beside a founded prefix is empty.
func (m *Member) readStores(ctx context.Context) (silent error) {
	v, read := &m.view, m.read
	v.etcd, v.database = nil, nil
	if m.stores.Etcd != nil {
		state, err := m.stores.Etcd.ReadCluster(ctx)
		if silent = err; err == nil {
			v.etcd, read.etcd = &state, state.EtcdRecord
		}
	}
	if m.stores.Database != nil {
		state, err := m.stores.Database.ReadCluster(ctx)
		if silent = cmp.Or(err, silent); err == nil {
			v.database, read.database = &state, state.Record
		}
	}
	if read != m.read || m.readSince.IsZero() {
		m.read, m.readSince = read, time.Now()
	}
	v.unchanged = time.Since(m.readSince)
	return silent
}

func (m *Member) write(ctx context.Context, next step) error {
	if next.writeEtcd != nil {
		if m.view.etcd.Identity != next.writeEtcd.Identity && *next.writeEtcd == m.view.held.etcd {
			m.log.Error("etcd has lost the cluster's record; putting it back")
		}
		return m.stores.Etcd.SwapCluster(ctx, m.view.etcd.EtcdRecord, *next.writeEtcd)
	}
	if m.view.database.ID == "" && m.view.held.database.ID != "" {
		m.log.Error("the database has lost the cluster's record; putting it back")
	}
	return m.stores.Database.SwapCluster(ctx, m.view.database.Record, *next.writeDatabase)
}

// join records the cluster in the data directory, and only then opens the stores.
func (m *Member) join(joined records, status *Status) error {
	v := &m.view
	id := cmp.Or(joined.database.ID, joined.etcd.ID)
	// A record that is still founding may yet give way to a running node's.
	if home := (Home{id, v.hasDatabase, v.prefix != ""}); home != v.home && !joined.etcd.Founding {
		if err := m.stores.Directory.WriteHome(home); err != nil {
			return err
		}
		v.home = home
	}
	if v.held.database = joined.database; v.etcd != nil && !joined.etcd.Founding {
		v.held.etcd = joined.etcd
	}
	if joined.etcd.ID != "" {
		m.stores.Etcd.Join(joined.etcd)
	}
	status.ID, status.Database = id, joined.database
	return nil
}

// announce lets `frond cluster bind` see the node. After a failure, which
// fetches meet and report too, the next look tries again.
func (m *Member) announce(ctx context.Context, status *Status) {
	if time.Since(m.announcedAt) < NodeLife/3 || m.stores.Database.Announce(ctx, m.self) != nil {
		return
	}
	m.announcedAt = time.Now()
	if nodes, err := m.stores.Database.Nodes(ctx); err == nil {
		status.Nodes = len(nodes)
	}
}

func (m *Member) withdraw(ctx context.Context) {
	if m.announcedAt.IsZero() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = m.stores.Database.Withdraw(ctx, m.self) // else the node counts as running for a while longer
}

func (m *Member) report(before, after Status) {
	switch {
	case after.Refusal != nil && problem.Detail(after.Refusal) != problem.Detail(before.Refusal):
		m.log.Error("this node issues no IDs", zap.Error(after.Refusal))
	case after.Refusal == nil && (after.ID != before.ID || before.Refusal != nil):
		m.log.Info("cluster joined", zap.String("cluster", after.ID))
	}
	if d := after.Database; d.Term != before.Database.Term {
		m.log.Info("database term", zap.String("term", d.Term), zap.String("server", d.Server))
	}
}
