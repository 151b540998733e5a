package etcdstore_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/frond-id/frond/internal/registrytest"
	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/snowflake"
)

func TestRegistryKeepsItsContract(t *testing.T) {
	registrytest.Run(t, func(t *testing.T) registrytest.Store {
		store, prefix := open(t)
		return registrytest.Store{
			Open: func() snowflake.Registry { return store.Registry() },
			GoBack: func() {
				_, err := server.Client.Delete(t.Context(), prefix+"/workers/", clientv3.WithPrefix())
				require.NoError(t, err)
			},
		}
	})
}

func TestFakeRegistryKeepsTheContract(t *testing.T) {
	registrytest.Run(t, func(*testing.T) registrytest.Store {
		slots := sim.NewSlots(snowflake.FromEtcd)
		return registrytest.Store{Open: slots.Registry, GoBack: slots.Wipe}
	})
}

func TestSlotsOfVersion1OpenForEverAndLaterOnesAreRefused(t *testing.T) {
	store, prefix := open(t)
	registry := store.Registry()
	put := func(version string) {
		for key, value := range map[string]string{
			"/layout":         `{"version":V,"epoch_ms":1000,"time_bits":41,"datacenter_bits":2,"worker_bits":5,"business_bits":3,"sequence_bits":12}`,
			"/workers/1/slot": `{"version":V,"token":"T","node":"a","floor_ms":5,"ceiling_ms":9}`,
			"/workers/1/live": `{"version":V,"node":"a","clock_ms":7,"joined":true}`,
		} {
			_, err := server.Client.Put(t.Context(), prefix+key, strings.Replace(value, "V", version, 1))
			require.NoError(t, err)
		}
	}
	put("1")
	stored, err := registry.Pin(t.Context(), snowflake.Layout{})
	require.NoError(t, err)
	assert.Equal(t, registrytest.Layout(), stored)
	entry, err := registry.Read(t.Context(), 1)
	require.NoError(t, err)
	assert.Equal(t, snowflake.Slot{Token: "T", Node: "a", FloorMs: 5, CeilingMs: 9}, entry.Slot)
	assert.True(t, entry.Live)

	put("2")
	_, err = registry.Pin(t.Context(), stored)
	assert.ErrorContains(t, err, "version 1")
	_, err = registry.List(t.Context())
	assert.ErrorContains(t, err, "version 1")
}
