package sim

import (
	"sync"

	"github.com/frond-id/frond/service/snowflake"
)

// Etcd is the cluster's record, its fence and its worker slots.
type Etcd struct {
	Slots *Slots

	mu    sync.Mutex
	fence fenceKeys
}

// Snapshot is etcd's content at one moment.
type Snapshot struct {
	fence fenceKeys
	slots SlotBackup
}

// NewEtcd returns an empty etcd.
func NewEtcd() *Etcd { return &Etcd{Slots: NewSlots(snowflake.FromEtcd), fence: newFenceKeys()} }

// Snapshot returns the present content.
func (e *Etcd) Snapshot() Snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Snapshot{e.fence.clone(), e.Slots.Backup()}
}

// Restore goes back to a snapshot.
func (e *Etcd) Restore(s Snapshot) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fence = s.fence.clone()
	e.Slots.Restore(s.slots)
}

// Wipe loses all data.
func (e *Etcd) Wipe() { e.Restore(Snapshot{fence: newFenceKeys()}) }

func (e *Etcd) unused() bool { return e.Slots.Backup().layout == snowflake.Layout{} }
