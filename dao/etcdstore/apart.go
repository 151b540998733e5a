package etcdstore

import (
	"context"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/problem"
)

// OneCluster says why the endpoints are not members of one etcd, or returns nil.
// A node would take the second of two for the first after a wipe, and refill it.
// The verdict stands until they all agree. It goes by the cluster's record, as
// separate etcds with default settings share even their ID.
func (s *Store) OneCluster(ctx context.Context) error {
	if len(s.endpoints) < 2 {
		return nil
	}
	first := s.readEverywhere(ctx)
	a, b, differ := disagreement(first)
	if differ {
		// A write in between would look the same, but only once.
		if again := s.readEverywhere(ctx); again[a] == first[a] && again[b] == first[b] {
			s.apart.Store(problem.New(problem.Unavailable, "the etcd endpoints %s and %s are not members of one etcd cluster; list only one cluster's in etcd.endpoints",
				s.endpoints[a].address, s.endpoints[b].address).ForOperator())
		}
	} else if !slices.Contains(first, reading{}) {
		s.apart.Store(nil)
	}
	if apart := s.apart.Load(); apart != nil {
		return apart
	}
	return nil
}

// reading is the cluster key at one endpoint.
type reading struct {
	answered bool
	value    string
}

func (s *Store) readEverywhere(ctx context.Context) []reading {
	readings := make([]reading, len(s.endpoints))
	var reads sync.WaitGroup
	for i, e := range s.endpoints {
		reads.Go(func() {
			// One that fails says nothing either way.
			_ = e.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
				response, err := client.Txn(ctx).Then(clientv3.OpGet(s.clusterKey())).Commit()
				if err == nil {
					readings[i] = reading{true, valueIn(response.Responses[0])}
				}
				return err
			})
		})
	}
	reads.Wait()
	return readings
}

func disagreement(readings []reading) (a, b int, found bool) {
	for a := range readings {
		for b := range a {
			if readings[a].answered && readings[b].answered && readings[a] != readings[b] {
				return a, b, true
			}
		}
	}
	return 0, 0, false
}
