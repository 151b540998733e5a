// Package cluster ties a database, an etcd prefix and the nodes' data
// directories together, so that a wrong setting cannot make two fences or two
// registries of one.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// settleTime is how long a new term of a cluster without etcd gives no range and
// no slot, so that running nodes can put back what the database has lost.
const settleTime = 3 * time.Second

// Identity is what the database and etcd must agree on.
type Identity struct {
	ID string
	// Key pairs one database with one prefix. Two databases that are founded at
	// once on one prefix get the same ID, and only one of them its key.
	Key string
}

// Record is the database's record of its cluster. Its ID is "" if there is none.
type Record struct {
	Identity
	// EtcdPrefix is "" in a cluster without etcd.
	EtcdPrefix string
	// Term names Server's unbroken time as the primary: its number, a dot, and a random part.
	Term, Server string
	// TermBeganMs is by the database's clock, and 0 for the first term. It moves on
	// while a node holds the term.
	TermBeganMs int64
}

// State is the record as one transaction saw it.
type State struct {
	Record
	// On is the server that ran the transaction, and Now that server's clock.
	On  string
	Now time.Time
}

// InTerm reports whether the term belongs to the server that was reached. A
// promoted replica has its primary's, and must begin one of its own. A standalone
// node has no record, and no terms.
func (s State) InTerm() bool { return s.ID == "" || s.Server == s.On }

// Settling reports whether the term is too new to give a range or a slot.
func (s State) Settling() bool {
	return s.EtcdPrefix == "" && s.Now.Sub(time.UnixMilli(s.TermBeganMs)).Abs() < settleTime
}

// withNewTerm returns r in a term that begins on the server that was reached.
func (s State) withNewTerm(r Record) Record {
	number := TermNumber(cmp.Or(s.Term, r.Term))
	if r.EtcdPrefix == "" && !s.Settling() {
		number++
	}
	r.Term, r.Server, r.TermBeganMs = fmt.Sprint(number, ".", rand.Text()), s.On, s.Now.UnixMilli()
	return r
}

// TermNumber counts the terms without etcd, up to this one. A term that ended
// while it was settling gave nothing, and shares its number with the next.
func TermNumber(term string) int64 {
	text, _, _ := strings.Cut(term, ".")
	number, _ := strconv.ParseInt(text, 10, 64) // 0 for no term
	return number
}

// EtcdRecord is etcd's record of its cluster. Its ID is "" if there is none, and
// its Key is "" until a database has joined.
type EtcdRecord struct {
	Identity
	Founding bool
}

// EtcdState is the record as it was read.
type EtcdState struct {
	EtcdRecord
	// Unused reports that the prefix holds no record and has never had a node.
	Unused bool
}

// Home is a data directory's record: its cluster, and the shared stores that it
// has been used with. A directory from before clusters had IDs has only those.
type Home struct {
	ID             string
	Database, Etcd bool
}

// Node is a running node, as the database knows it.
type Node struct {
	// Run is new at each start.
	Run           string
	Name, Version string
}

// Database is the database's side of a cluster.
type Database interface {
	ReadCluster(context.Context) (State, error)
	// SwapCluster stores next if the term is still old's. It is no error if not.
	SwapCluster(ctx context.Context, old, next Record) error
	// Announce notes that a node runs, for the next NodeLife.
	Announce(context.Context, Node) error
	Withdraw(context.Context, Node) error
	// Nodes returns the nodes that run, by name.
	Nodes(context.Context) ([]Node, error)
}

// NodeLife is how long a node counts as running after it last said so.
const NodeLife = 15 * time.Second

// Etcd is etcd's side of a cluster.
type Etcd interface {
	ReadCluster(context.Context) (EtcdState, error)
	// SwapCluster stores next if the record is still old. It is no error if not.
	SwapCluster(ctx context.Context, old, next EtcdRecord) error
	// Join makes every call for a fence or a slot fail with ErrNotJoined, in the
	// same atomic step, unless the prefix holds this record.
	Join(EtcdRecord)
}

// Directory is a data directory's side of a cluster.
type Directory interface {
	ReadHome() (Home, error)
	WriteHome(Home) error
}

// Stores is the stores that the settings name.
type Stores struct {
	// Database is nil without a shared database, and Etcd without etcd.
	Database   Database
	Etcd       Etcd
	EtcdPrefix string
	Directory  Directory
}
