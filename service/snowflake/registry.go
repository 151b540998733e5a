package snowflake

import (
	"context"
	"errors"
	"time"

	"github.com/frond-id/frond/service/clock"
)

const (
	// PresenceLife is how long a node counts as running after its last sign of life.
	PresenceLife = 10 * time.Second
	// SettlingTime is how long holders need to put their records back into a
	// registry that has lost them.
	SettlingTime = 3 * time.Second
	// NoSlot is the slot of a node that waits for one.
	NoSlot = -1
)

// ErrSettling refuses a claim because the registry may just have gone back.
var ErrSettling = errors.New("the registry has changed, and claims wait for the holders")

// Registry is the cluster's store of slots, as one run of a node uses it. Only
// Layout and List may run beside another method.
type Registry interface {
	// Source names the store.
	Source() Source
	// Layout returns the cluster's layout, if it has one.
	Layout(context.Context) (layout Layout, found bool, err error)
	// Pin returns the cluster's layout, storing the given one if there is none.
	Pin(context.Context, Layout) (Layout, error)
	Read(ctx context.Context, number int64) (Entry, error)
	// List returns every slot that has a record or is live, by number.
	List(context.Context) ([]Entry, error)
	// Swap replaces a record that is still as it was read.
	Swap(ctx context.Context, read Entry, next Slot) (swapped bool, err error)
	// Claim is Swap for a new owner. It also needs the slot not to be live, and
	// fails with ErrSettling unless the registry still has this node's presence.
	Claim(ctx context.Context, read Entry, next Slot) (swapped bool, err error)
	// Announce keeps this node's presence up, and says who else is there.
	Announce(context.Context, Presence) (Attendance, error)
	// Withdraw ends this node's presence.
	Withdraw(context.Context) error
}

// Presence is what a running node publishes of itself.
type Presence struct {
	// Token names the run.
	Token, Node string
	// Slot is live for as long as the presence lasts. It may be NoSlot.
	Slot  int64
	Clock clock.Reading
	// Steady says that the registry has not gone back for SettlingTime, as far as
	// this node can tell. It is published only if the last presence was kept.
	Steady bool
	// Arriving is set in the first announcement, and after a loss of contact.
	Arriving bool
}

// Attendance is the answer to an announcement.
type Attendance struct {
	// Kept says that the node is not arriving, and that the registry had its last
	// presence. A registry that was wiped, restored or failed over has not.
	Kept  bool
	Peers []Peer
}

// Peer is another running node.
type Peer struct {
	Slot int64
	// Heard says that it has published since this node's presence was last not
	// kept. Clock and Steady mean nothing otherwise.
	Heard  bool
	Clock  clock.Reading
	Steady bool
}

func (a Attendance) allHeard() bool {
	for _, peer := range a.Peers {
		if !peer.Heard {
			return false
		}
	}
	return true
}

// vouched reports whether all have been heard, some hold slots, and each of
// those says that the registry is steady.
func (a Attendance) vouched() bool {
	holders := 0
	for _, peer := range a.Peers {
		if peer.Slot != NoSlot {
			if holders++; !peer.Steady {
				return false
			}
		}
	}
	return holders > 0 && a.allHeard()
}

func (a Attendance) clocks() (readings []clock.Reading) {
	for _, peer := range a.Peers {
		if peer.Heard {
			readings = append(readings, peer.Clock)
		}
	}
	return readings
}

// Carry copies the layout and the slots to the registry that replaces another,
// so that a stopped node's timestamps stay its own. It lowers no ceiling.
func Carry(ctx context.Context, from, to Registry) error {
	layout, found, err := from.Layout(ctx)
	if err != nil || !found {
		return err
	}
	if stored, err := to.Pin(ctx, layout); err != nil {
		return err
	} else if stored != layout {
		return &LayoutMismatchError{Where: "the new registry", Stored: stored, Configured: layout}
	}
	entries, err := from.List(ctx)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		for swapped := entry.Token == ""; !swapped; {
			there, err := to.Read(ctx, entry.Number)
			if err != nil {
				return err
			}
			next := entry.Slot
			if there.Generation > next.Generation && next.Generation != 0 {
				next = there.Slot
			}
			next.CeilingMs = max(entry.CeilingMs, there.CeilingMs)
			if swapped, err = to.Swap(ctx, there, next); err != nil {
				return err
			}
		}
	}
	return nil
}
