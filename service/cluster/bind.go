package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

// Survey is what the stores say of their cluster, read without joining it.
type Survey struct {
	stores Stores
	Home   Home
	// Database and Etcd are nil for a store that is not set.
	Database *State
	Etcd     *EtcdState
	// Nodes is the nodes that run on the database.
	Nodes []Node
}

// Look reads the stores, and changes nothing but which record later calls to
// etcd work under: the one that is there.
func Look(ctx context.Context, stores Stores) (s Survey, err error) {
	s.stores = stores
	if s.Home, err = stores.Directory.ReadHome(); err != nil {
		return s, err
	}
	if stores.Etcd != nil {
		state, err := stores.Etcd.ReadCluster(ctx)
		if err != nil {
			return s, err
		}
		s.Etcd = &state
		stores.Etcd.Join(state.EtcdRecord)
	}
	if stores.Database != nil {
		state, err := stores.Database.ReadCluster(ctx)
		if err != nil {
			return s, err
		}
		if s.Database = &state; state.ID != "" {
			s.Nodes, err = stores.Database.Nodes(ctx)
		}
		return s, err
	}
	return s, nil
}

func (s Survey) records() (r records) {
	if s.Database != nil {
		r.database = s.Database.Record
	}
	if s.Etcd != nil {
		r.etcd = s.Etcd.EtcdRecord
	}
	return r
}

// ID returns the cluster's ID, and "" if it is yet to be founded.
func (s Survey) ID() string {
	r := s.records()
	return cmp.Or(r.database.ID, r.etcd.ID, s.Home.ID)
}

// Refusal says why a node that started now would issue nothing, or returns nil.
func (s Survey) Refusal() error {
	return view{hasDatabase: s.Database != nil, prefix: s.stores.EtcdPrefix, home: s.Home, database: s.Database, etcd: s.Etcd}.judge().refusal
}

// Binding is what it takes to make the stores of a survey one cluster.
type Binding struct {
	survey Survey
	ID     string
	// Database, Etcd and Home say which records are to be written.
	Database, Etcd, Home bool
}

// Binding plans to make the stores one cluster. It fails while a node runs on
// the database, or one of inEtcd under the prefix, that would be left on other stores.
func (s Survey) Binding(inEtcd []string) (Binding, error) {
	if s.Database == nil && s.Etcd == nil {
		return Binding{}, errors.New("there is nothing to bind: the settings name neither a shared database nor etcd")
	}
	b, r := Binding{survey: s, ID: cmp.Or(s.ID(), rand.Text())}, s.records()
	b.Etcd = s.Etcd != nil && r.etcd.ID != b.ID
	if s.Database != nil {
		b.Database = r.database.ID == "" || r.database.EtcdPrefix != s.stores.EtcdPrefix || s.Etcd != nil && r.etcd.Identity != r.database.Identity
		b.Etcd = s.Etcd != nil && b.Database
	}
	b.Home = s.Home != Home{} && s.Home != b.home()

	var running []string
	if b.Database {
		for _, node := range s.Nodes {
			running = append(running, node.Name)
		}
	}
	if len(running) == 0 && b.Etcd && r.etcd.ID != "" {
		running = inEtcd
	}
	if len(running) > 0 {
		return b, fmt.Errorf("the nodes %q run on one of these stores together with another; stop them first. A node that was killed counts as running for %s", running, NodeLife)
	}
	return b, nil
}

func (b Binding) home() Home { return Home{b.ID, b.survey.Database != nil, b.survey.Etcd != nil} }

// Apply writes the records. If it fails half way, the stores stay refused and
// it can be repeated.
func (b Binding) Apply(ctx context.Context) error {
	// A new key parts the database from the prefix that it had, and a new term
	// makes every counter skip what a node may have served without etcd.
	s, identity := b.survey, Identity{ID: b.ID}
	if b.Database {
		identity.Key = rand.Text()
		next := s.Database.withNewTerm(Record{Identity: identity, EtcdPrefix: s.stores.EtcdPrefix})
		if err := s.stores.Database.SwapCluster(ctx, s.Database.Record, next); err != nil {
			return err
		}
	}
	if b.Etcd {
		if err := s.stores.Etcd.SwapCluster(ctx, s.Etcd.EtcdRecord, EtcdRecord{Identity: identity}); err != nil {
			return err
		}
	}
	if b.Home {
		if err := s.stores.Directory.WriteHome(b.home()); err != nil {
			return err
		}
	}
	after, err := Look(ctx, s.stores)
	return cmp.Or(err, after.Refusal())
}

// Retire gives a prefix to a cluster that has no node and no database, so that a
// node which still has the old settings issues nothing from it.
func Retire(ctx context.Context, etcd Etcd, old EtcdRecord) error {
	return etcd.SwapCluster(ctx, old, EtcdRecord{Identity: Identity{rand.Text(), rand.Text()}})
}
