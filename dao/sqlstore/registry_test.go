package sqlstore_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/sqlstore"
	"github.com/frond-id/frond/internal/registrytest"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/clock"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/snowflake"
)

// beginTerm gives the database a new term, of the given age.
func beginTerm(t *testing.T, store *sqlstore.Store, clusterID string, age time.Duration) {
	state, err := store.ReadCluster(t.Context())
	require.NoError(t, err)
	require.NoError(t, store.SwapCluster(t.Context(), state.Record, cluster.Record{
		Identity: cluster.Identity{ID: clusterID}, Term: rand.Text(), Server: state.On, TermBeganMs: state.Now.Add(-age).UnixMilli(),
	}))
}

func ours(state cluster.State) error {
	if state.ID != "ours" {
		return cluster.NotJoined("the database")
	}
	return nil
}

func TestRegistryKeepsItsContract(t *testing.T) {
	t.Parallel()
	for backend := range servers {
		t.Run(backend, func(t *testing.T) {
			registrytest.Run(t, func(t *testing.T) registrytest.Store {
				store := open(t, backend)
				beginTerm(t, store, "ours", time.Hour)
				return registrytest.Store{
					Open:   func() snowflake.Registry { return store.Registry(ours) },
					GoBack: func() { beginTerm(t, store, "ours", time.Hour) },
				}
			})
		})
	}
}

func TestNewTermGivesNoSlotAndAnotherClusterNothing(t *testing.T) {
	store := open(t, "mysql")
	registry := store.Registry(ours)
	claim := func() (bool, error) {
		if _, err := registry.Announce(t.Context(), snowflake.Presence{Token: "T", Slot: snowflake.NoSlot, Clock: clock.Reading{Wall: time.Now(), At: time.Now()}}); err != nil {
			return false, err
		}
		return registry.Claim(t.Context(), snowflake.Entry{Number: 1}, snowflake.Slot{Token: "T"})
	}
	beginTerm(t, store, "ours", 0)
	_, err := claim()
	assert.ErrorIs(t, err, snowflake.ErrSettling)

	beginTerm(t, store, "theirs", time.Hour)
	_, err = claim()
	assert.ErrorIs(t, err, cluster.ErrNotJoined)

	beginTerm(t, store, "ours", time.Hour)
	claimed, err := claim()
	assert.True(t, claimed, err)
}

func TestNewTermKeepsTheSlotsOfNodesThatHaveNotStoppedPastAnyLostRenewal(t *testing.T) {
	t.Parallel()
	for backend := range servers {
		t.Run(backend, func(t *testing.T) {
			store, now := open(t, backend), time.Now()
			beginTerm(t, store, "ours", time.Hour)
			hold := func(number, announced int64, ceiling time.Time) snowflake.Registry {
				registry, token := store.Registry(ours), rand.Text()
				_, err := registry.Swap(t.Context(), snowflake.Entry{Number: number}, snowflake.Slot{Token: token, CeilingMs: ceiling.UnixMilli()})
				require.NoError(t, err)
				_, err = registry.Announce(t.Context(), snowflake.Presence{Token: token, Slot: announced, Clock: clock.Reading{Wall: now, At: now}})
				require.NoError(t, err)
				return registry
			}
			hold(0, 0, now.Add(time.Hour))
			hold(1, 1, now.Add(-100*time.Hour))
			require.NoError(t, hold(2, 2, now.Add(time.Hour)).Withdraw(t.Context()))
			hold(3, snowflake.NoSlot, now.Add(time.Hour))

			beginTerm(t, store, "ours", 0)
			entries, err := store.Registry(ours).List(t.Context())
			require.NoError(t, err)
			for number, hours := range []int{72, -28, 1, 72} {
				assert.WithinDuration(t, now.Add(time.Duration(hours)*time.Hour), time.UnixMilli(entries[number].CeilingMs), time.Minute, "slot %d", number)
			}
		})
	}
}

func TestHeartbeatThatIsOldIsNotLiveAndYetKept(t *testing.T) {
	t.Parallel()
	db := testbed.New(t).NewDatabase(servers["mysql"]())
	store := mustConnect(t, db).Store
	beginTerm(t, store, "ours", time.Hour)
	db.Exec("INSERT INTO frond_worker VALUES ('dead', 'a', 2, 0, 0, false)")
	registry := store.Registry(ours)
	announce := func(arriving bool) snowflake.Attendance {
		attendance, err := registry.Announce(t.Context(), snowflake.Presence{Token: "T", Slot: 1, Arriving: arriving, Clock: clock.Reading{Wall: time.Now(), At: time.Now()}})
		require.NoError(t, err)
		return attendance
	}
	assert.Empty(t, announce(true).Peers)
	entries, err := registry.List(t.Context())
	assert.Equal(t, []snowflake.Entry{{Number: 1, Live: true}}, entries, err)

	time.Sleep(snowflake.PresenceLife)
	entries, err = registry.List(t.Context())
	assert.Empty(t, entries, err)
	assert.True(t, announce(false).Kept, "or a node on a slow database would never claim or renew")
}
