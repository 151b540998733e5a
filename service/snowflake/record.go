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
	// MarkMs is at or above every timestamp that the node has issued.
	MarkMs int64 `json:"mark_ms"`
	Tenure
}

// Tenure is a node's hold on a slot in etcd.
type Tenure struct {
	Slot int64 `json:"slot"`
	// Token, FloorMs and CeilingMs are what etcd last acknowledged, except that
	// a clean stop lowers the ceiling here first. Token is "" before that.
	Token     string `json:"token"`
	FloorMs   int64  `json:"floor_ms"`
	CeilingMs int64  `json:"ceiling_ms"`
	// Offered is a token that was sent to etcd and may have been stored.
	// Without it a lost reply would lock the node out of its own slot.
	Offered string `json:"offered"`
}

// File stores the Record.
type File interface {
	// Load returns found = false if there is no file, and may fail with ErrDamaged.
	Load() (r Record, found bool, err error)
	// Save returns once the record and its directory entry are synced.
	Save(Record) error
}

func (t Tenure) held() bool { return t.Token != "" }

func (t Tenure) owns(seen Seen) bool {
	return seen.Token != "" && (seen.Token == t.Token || seen.Token == t.Offered)
}

// outdates reports whether seen is gone or from before this tenure, as after a
// wipe or a restore of etcd.
func (t Tenure) outdates(seen Seen) bool {
	return t.held() && (seen.Stamp == "" || seen.CeilingMs <= t.FloorMs)
}
