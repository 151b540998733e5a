package status

const (
	// nearlyFull is the share of etcd's quota from which an operator is warned.
	nearlyFull = 0.8
	// manyRevisions is twice the history that the recommended compaction keeps.
	// Below it, an etcd that was never compacted may just be new.
	manyRevisions = 20_000
)

// Capacity is how full etcd is.
type Capacity struct {
	// Used is the share of its quota that the member in use has taken.
	Used float64
	// Full says that it refuses writes.
	Full bool
	// Compacted says that it has dropped history at least once.
	Compacted bool
	Revisions int64
}

// Uncompacted reports whether etcd keeps all of a long history, and so will fill.
func (c Capacity) Uncompacted() bool { return !c.Compacted && c.Revisions >= manyRevisions }

// Warning says what an operator must mend, or returns "".
func (c Capacity) Warning() string {
	switch {
	case c.Full:
		return "etcd is full and refuses writes; compact and defragment it, run `etcdctl alarm disarm`, and start it with --auto-compaction-retention"
	case c.Used >= nearlyFull:
		return "etcd is nearly full; compact and defragment it, or raise its --quota-backend-bytes"
	case c.Uncompacted():
		return "etcd has never been compacted, and will fill up; start it with --auto-compaction-mode=revision --auto-compaction-retention=10000"
	}
	return ""
}
