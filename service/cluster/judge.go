package cluster

import (
	"cmp"
	"crypto/rand"
	"errors"
	"time"

	"github.com/frond-id/frond/problem"
)

// ErrMismatch is the cause of a refusal for stores that are not one cluster.
var ErrMismatch = errors.New("the stores are not one cluster")

// mismatch is a refusal that stops a start.
type mismatch struct{ error }

func (m mismatch) Unwrap() error        { return m.error }
func (m mismatch) Is(target error) bool { return target == ErrMismatch }

func mismatched(format string, args ...any) step {
	return step{refusal: mismatch{problem.New(problem.Unavailable, format, args...).ForOperator()}}
}

// patience is how long a record must stay as it is before a node takes it that
// nobody else will write it: neither a running node, nor a restore in progress.
const patience = 2 * time.Second

// view is what a node knows of its stores.
type view struct {
	hasDatabase bool
	prefix      string // "" without etcd
	home        Home
	// database and etcd are nil for a store that is not set, or did not answer.
	database *State
	etcd     *EtcdState
	// held is what this run has found in order before.
	held records
	// unchanged is how long the stores have given these records.
	unchanged time.Duration
}

type records struct {
	database Record
	etcd     EtcdRecord
}

// step is what a view calls for: one write, a refusal, or joining.
type step struct {
	writeDatabase *Record
	writeEtcd     *EtcdRecord
	refusal       error
	// join holds the records that the node may work under. Either may be empty.
	join records
}

// judge holds the rules of membership.
func (v view) judge() step {
	// A store that does not answer is taken to be as it was.
	d, e := v.held.database, v.held.etcd
	if v.database != nil {
		d = v.database.Record
	}
	if v.etcd != nil {
		e = v.etcd.EtcdRecord
	}
	id := cmp.Or(d.ID, v.home.ID)
	if e.Founding && id != "" && e.ID != id {
		e = EtcdRecord{} // a newcomer has found the prefix empty
	}

	if s := v.compare(d, e); s.refusal != nil {
		return s
	}
	switch {
	case v.etcd != nil && e.ID == "":
		return v.fillEtcd(d, id)
	case v.database != nil && d.ID == "":
		return v.fillDatabase(e)
	case v.etcd != nil && d.ID != "" && e.Key == "":
		return step{writeEtcd: &EtcdRecord{Identity: d.Identity}}
	case v.etcd != nil && !v.hasDatabase && e.Founding && v.unchanged >= patience:
		return step{writeEtcd: &EtcdRecord{Identity: e.Identity}}
	case v.database != nil && !v.database.InTerm():
		return step{writeDatabase: new(v.database.withNewTerm(d))}
	case d.ID != "" && v.prefix != "" && v.etcd == nil:
		e = EtcdRecord{Identity: d.Identity}
	case v.hasDatabase && e.Key == "":
		e = EtcdRecord{} // it is yet to be seen whether this is the database's prefix
	}
	return step{join: records{d, e}}
}

// compare refuses records that contradict each other or the settings.
func (v view) compare(d Record, e EtcdRecord) step {
	const (
		rebind  = "set the right stores, or make these one cluster with `frond cluster bind`"
		newHome = "set the right stores, or give the node a new data_dir"
	)
	switch {
	case v.home.Database && !v.hasDatabase:
		return mismatched("the data directory has been used with a shared database (mysql.dsn or postgres.dsn), which the settings now lack, so this node could repeat the cluster's IDs; %s", newHome)
	case d.EtcdPrefix != "" && v.prefix == "":
		return mismatched("the database belongs to cluster %s, which has etcd under the prefix %q, and this node has no etcd; set etcd.endpoints (FROND_ETCD_ENDPOINTS), or drop etcd with `frond cluster bind`", d.ID, d.EtcdPrefix)
	case v.home.Etcd && v.prefix == "" && (d.ID == "" || d.ID != v.home.ID):
		return mismatched("the data directory has been used with etcd (etcd.endpoints, FROND_ETCD_ENDPOINTS), which the settings now lack, so this node could repeat the cluster's IDs; %s", newHome)
	case d.ID != "" && d.EtcdPrefix == "" && v.prefix != "":
		return mismatched("the database belongs to cluster %s, which has no etcd, and this node has; unset etcd.endpoints, or add etcd with `frond cluster bind`", d.ID)
	case d.ID != "" && d.EtcdPrefix != v.prefix:
		return mismatched("the database belongs to cluster %s under the etcd prefix %q, and this node's etcd.prefix is %q; %s", d.ID, d.EtcdPrefix, v.prefix, rebind)
	case d.ID != "" && e.ID != "" && d.ID != e.ID:
		return mismatched("the database belongs to cluster %s, and the etcd prefix %q to cluster %s; %s", d.ID, v.prefix, e.ID, rebind)
	case d.ID != "" && e.Key != "" && d.Key != e.Key:
		return mismatched("the database and the etcd prefix %q both name cluster %s, but each is paired with another store, as a copy is; %s", v.prefix, d.ID, rebind)
	case v.home.ID != "" && d.ID != "" && d.ID != v.home.ID:
		return mismatched("the data directory belongs to cluster %s, and the database to cluster %s; %s", v.home.ID, d.ID, newHome)
	case v.home.ID != "" && e.ID != "" && e.ID != v.home.ID:
		return mismatched("the data directory belongs to cluster %s, and the etcd prefix %q to cluster %s; %s", v.home.ID, v.prefix, e.ID, newHome)
	}
	return step{}
}

// fillEtcd deals with a prefix that holds no record. A starting node cannot
// tell a wiped etcd from the wrong one, so it waits for one that can.
func (v view) fillEtcd(d Record, id string) step {
	switch held := v.held.etcd; {
	case held.ID != "" && (d.ID == "" || d.Identity == held.Identity):
		return step{writeEtcd: &held}
	case id != "" || v.home.Etcd && v.etcd.Unused:
		return step{refusal: problem.New(problem.Unavailable,
			"the etcd prefix %q holds no record of this node's cluster %s, so it has been wiped or is the wrong one; check etcd.endpoints and etcd.prefix, and after a wipe run `frond cluster bind`",
			v.prefix, cmp.Or(id, "(which has no ID yet)")).ForOperator()}
	case v.hasDatabase && v.database == nil:
		return step{}
	}
	return step{writeEtcd: &EtcdRecord{Identity{ID: rand.Text()}, true}}
}

// fillDatabase deals with a database that holds no record.
func (v view) fillDatabase(e EtcdRecord) step {
	switch held := v.held.database; {
	case held.ID != "" && v.unchanged >= patience:
		return step{writeDatabase: new(v.database.withNewTerm(held))}
	case held.ID != "":
		return step{join: v.held}
	case e.Key != "":
		return mismatched("the etcd prefix %q belongs to cluster %s, which has its database, and this database belongs to no cluster; give it an etcd.prefix of its own or, if it replaces that one, run `frond cluster bind`", v.prefix, e.ID)
	case v.home.ID != "" && v.home.Database:
		return mismatched("the data directory belongs to cluster %s, and the database to no cluster; set the right database or, if it replaces that one, run `frond cluster bind`", v.home.ID)
	case v.prefix != "" && v.etcd == nil:
		return step{}
	}
	first := v.database.withNewTerm(Record{Identity: Identity{cmp.Or(e.ID, rand.Text()), rand.Text()}, EtcdPrefix: v.prefix})
	first.TermBeganMs = 0
	return step{writeDatabase: &first}
}
