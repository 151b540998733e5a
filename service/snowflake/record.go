package snowflake

import "errors"

// ErrDamaged marks a worker file that cannot be trusted.
var ErrDamaged = errors.New("the worker file is damaged")

// Record is the content of the worker file.
type Record struct {
	Layout Layout `json:"layout"`
	// Home is where the file was written. Anywhere else it is a copy, which
	// keeps its layout and mark but has no slot.
	Home string `json:"home"`
	// MarkMs, the time mark, is at or above every timestamp that the node has issued.
	MarkMs int64 `json:"mark_ms"`
	Tenure
}

// Tenure is a node's hold on a slot in the registry.
type Tenure struct {
	Slot int64 `json:"slot"`
	// Token, FloorMs and CeilingMs are what the registry last acknowledged, except
	// that a clean stop lowers the ceiling here first. Token is "" before that.
	Token     string `json:"token"`
	FloorMs   int64  `json:"floor_ms"`
	CeilingMs int64  `json:"ceiling_ms"`
	// Offered is a token that was sent to the registry and may have been stored.
	// Without it a lost reply would lock the node out of its own slot.
	Offered string `json:"offered"`
	// Generation is Token's, and 0 if unknown.
	Generation int64 `json:"generation,omitempty"`
}

// File stores the Record.
type File interface {
	// Load returns found = false if there is no file, and may fail with ErrDamaged.
	Load() (r Record, found bool, err error)
	// Save returns once the record and its directory entry are synced.
	Save(Record) error
}

func (t Tenure) held() bool { return t.Token != "" }

func (t Tenure) owns(e Entry) bool {
	return e.Token != "" && (e.Token == t.Token || e.Token == t.Offered)
}

// outdates reports whether e is gone or from before this tenure, as after a wipe
// or a restore. Where a generation is unknown, only the timestamps can tell.
func (t Tenure) outdates(e Entry) bool {
	switch {
	case !t.held() || t.owns(e):
		return false
	case t.Generation == 0 || e.Generation == 0:
		return e.CeilingMs <= t.FloorMs
	}
	return e.Generation < t.Generation && e.FloorMs <= t.FloorMs
}

// Keeps reports whether e is this node's slot, whatever its record says.
func (t Tenure) Keeps(e Entry) bool { return e.Number == t.Slot && (t.owns(e) || t.outdates(e)) }

// lostBy reports whether the registry has lost a write of this tenure.
func (t Tenure) lostBy(e Entry) bool {
	return t.outdates(e) || t.owns(e) && e.CeilingMs < t.CeilingMs
}
