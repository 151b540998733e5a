package sim

import (
	"cmp"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
	"github.com/frond-id/frond/service/tag"
)

// Database is the tags and counters on a primary, and on any former primary
// that is still writable.
type Database struct {
	// Clock is the servers' clock.
	Clock *Clock

	mu      sync.Mutex
	primary *Server
	servers int
	peaks   map[segment.Counter]segment.Record
}

// Server is one database server.
type Server struct {
	id     string
	tables tables
	slots  *Slots
	locks  map[string]*rowLock
}

// Backup is a server's content at one moment.
type Backup struct {
	tables
	slots SlotBackup
}

type tables struct {
	cluster  cluster.Record
	nodes    map[cluster.Node]time.Time
	tags     map[string]tagRow
	counters map[segment.Counter]counterRow
}

type tagRow struct {
	tag.Tag
	removed bool
}

func (r tagRow) exists() bool { return r.Name != "" && !r.removed }

type counterRow struct {
	// maxID is that of a dated tag's period.
	maxID  int64
	copy   segment.Record
	usedAt time.Time
}

func (b tables) clone() tables {
	return tables{b.cluster, maps.Clone(b.nodes), maps.Clone(b.tags), maps.Clone(b.counters)}
}

// Term returns the term that the backup was taken in.
func (b Backup) Term() string { return b.cluster.Term }

// Server returns the server that the backup's term belongs to.
func (b Backup) Server() string { return b.cluster.Server }

// Row returns a counter's row.
func (b tables) Row(counter segment.Counter) segment.Row {
	row := segment.Row{Tag: b.tags[counter.Tag].Tag, Period: counter.Period, Copy: b.counters[counter].copy}
	if row.Dated() {
		row.MaxID = max(b.counters[counter].maxID, row.First())
	}
	return row
}

// NewDatabase returns an empty database.
func NewDatabase(clock *Clock) *Database {
	d := &Database{Clock: clock, peaks: map[segment.Counter]segment.Record{}}
	d.Promote(Backup{tables: tables{nodes: map[cluster.Node]time.Time{}, tags: map[string]tagRow{}, counters: map[segment.Counter]counterRow{}}})
	return d
}

// Store returns a connection to the primary that nothing can break.
func (d *Database) Store() Connection { return Connection{direct(), d, func() *Server { return nil }} }

// Backup returns the primary's present content.
func (d *Database) Backup() Backup { return d.BackupOf(nil) }

// BackupOf returns the content of a former primary, or of the primary for nil.
func (d *Database) BackupOf(s *Server) Backup {
	d.mu.Lock()
	defer d.mu.Unlock()
	s = cmp.Or(s, d.primary)
	return Backup{s.tables.clone(), s.slots.Backup()}
}

// Slots returns the primary's worker slots.
func (d *Database) Slots() *Slots {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.primary.slots
}

// Rewind restores a backup onto the primary. Open transactions fail.
func (d *Database) Rewind(to Backup) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.primary.tables = to.clone()
	d.primary.slots.Restore(to.slots)
	clear(d.primary.locks)
}

// Promote makes a new server the primary, which has only what is in the backup.
// It returns the former one, which stays writable for the nodes that are kept on it.
func (d *Database) Promote(from Backup) (former *Server) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.servers++
	former, d.primary = d.primary, &Server{"server-" + strconv.Itoa(d.servers), from.clone(), NewSlots(snowflake.FromDatabase), map[string]*rowLock{}}
	d.primary.slots.Restore(from.slots)
	return former
}

// FailOver is Promote after the primary's death, with which its open transactions fail.
func (d *Database) FailOver(to Backup) {
	former := d.Promote(to)
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(former.locks)
}

// SetStep changes a row as an operator's SQL would, unchecked.
func (d *Database) SetStep(name string, step int64) {
	d.edit(name, func(row *tagRow) { row.Step = step })
}

// SetMaxID is SetStep for max_id.
func (d *Database) SetMaxID(name string, maxID int64) {
	d.edit(name, func(row *tagRow) { row.MaxID = maxID })
}

func (d *Database) edit(name string, change func(*tagRow)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	row := d.primary.tables.tags[name]
	change(&row)
	d.primary.tables.tags[name] = row
}

// MaxID returns a counter's max_id on the primary.
func (d *Database) MaxID(counter segment.Counter) int64 { return d.Backup().Row(counter).MaxID }

// Peaks returns the highest mark and ceiling that were ever committed for each counter,
// on whatever server.
func (d *Database) Peaks() map[segment.Counter]segment.Record {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.peaks)
}
