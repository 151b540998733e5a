package sim

import (
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/catalog"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// Store is what a node needs of its database.
type Store interface {
	segment.Store
	catalog.Store
	admin.Store
}

// Database is the tags and counters, on one server at a time.
type Database struct {
	// Clock dates strict tags.
	Clock *Clock

	mu        sync.Mutex
	tables    Backup
	failovers int
	locks     map[string]*rowLock
	peaks     map[segment.Counter]int64
}

// Backup is the database's content at one moment.
type Backup struct {
	tags map[string]tagRow
	// periods holds the counters of dated tags.
	periods map[segment.Counter]int64
}

type tagRow struct {
	tag.Tag
	removed   bool
	fetchedAt time.Time
}

func (r tagRow) exists() bool { return r.Name != "" && !r.removed }

func (b Backup) clone() Backup { return Backup{maps.Clone(b.tags), maps.Clone(b.periods)} }

// NewDatabase returns an empty database.
func NewDatabase(clock *Clock) *Database {
	return &Database{
		Clock: clock, tables: Backup{map[string]tagRow{}, map[segment.Counter]int64{}},
		locks: map[string]*rowLock{}, peaks: map[segment.Counter]int64{},
	}
}

// Store returns a connection that nothing can break.
func (d *Database) Store() Store { return connection{direct(), d} }

// Backup returns the present content.
func (d *Database) Backup() Backup {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.tables.clone()
}

// Rewind restores a backup onto the same server. Open transactions fail.
func (d *Database) Rewind(to Backup) { d.restore(to, 0) }

// FailOver moves to a new server, which has only what is in the backup.
func (d *Database) FailOver(to Backup) { d.restore(to, 1) }

func (d *Database) restore(to Backup, failovers int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tables = to.clone()
	d.failovers += failovers
	clear(d.locks)
}

// Server identifies the server in use.
func (d *Database) Server() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.server()
}

func (d *Database) server() string { return "server-" + strconv.Itoa(d.failovers) }

// SetStep changes a row as an operator's SQL would, unchecked.
func (d *Database) SetStep(name string, step int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	row := d.tables.tags[name]
	row.Step = step
	d.tables.tags[name] = row
}

// MaxID returns a counter's max_id.
func (d *Database) MaxID(counter segment.Counter) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if counter.Period == 0 {
		return d.tables.tags[counter.Tag].MaxID
	}
	return d.tables.periods[counter]
}

// Peaks returns the highest range end that was ever committed for each counter,
// on whatever server.
func (d *Database) Peaks() map[segment.Counter]int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.peaks)
}
