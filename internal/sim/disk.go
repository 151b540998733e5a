package sim

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

// pageSize is small, so that a pass over the marks can be interrupted.
const pageSize = 4

// Disk is a data directory.
type Disk struct {
	mu     sync.Mutex
	home   cluster.Home
	marks  map[string]segment.Mark
	term   string
	record snowflake.Record
}

// NewDisk returns an empty directory.
func NewDisk() *Disk { return &Disk{marks: map[string]segment.Mark{}} }

// Copy returns another directory with the same content.
func (d *Disk) Copy() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &Disk{home: d.home, marks: maps.Clone(d.marks), term: d.term, record: d.record}
}

// Record returns the worker file's content.
func (d *Disk) Record() snowflake.Record {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record
}

// Mark returns the node's own mark for a counter.
func (d *Disk) Mark(counter segment.Counter) segment.Mark {
	d.mu.Lock()
	defer d.mu.Unlock()
	mark := d.marks[counter.Key()]
	mark.Counter = counter
	return mark
}

// Marks returns the node's own marks.
func (d *Disk) Marks() segment.LocalMarks { return diskClient{direct(), d} }

// File returns the worker file.
func (d *Disk) File() snowflake.File { return diskClient{direct(), d} }

// Directory returns the directory's record of its cluster.
func (d *Disk) Directory() cluster.Directory { return diskClient{direct(), d} }

// diskClient implements cluster.Directory, segment.LocalMarks and snowflake.File.
// Only its writes can fail.
type diskClient struct {
	route route
	disk  *Disk
}

func (c diskClient) write(op Op, effect func()) error {
	return send(context.Background(), c.route, op, &c.disk.mu, effect)
}

func (c diskClient) ReadHome() (cluster.Home, error) { return c.disk.Copy().home, nil }

func (c diskClient) WriteHome(home cluster.Home) error {
	return c.write(OpFound, func() { c.disk.home = home })
}

func (c diskClient) Get(counter segment.Counter) (segment.Mark, error) {
	return c.disk.Mark(counter), nil
}

func (c diskClient) Page(_ context.Context, after segment.Counter) (page []segment.Mark, _ error) {
	marks := c.disk.Copy().marks
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		if key >= after.KeyAfter() && len(page) < pageSize {
			page = append(page, marks[key])
		}
	}
	return page, nil
}

func (c diskClient) Raise(_ context.Context, marks ...segment.Mark) error {
	return c.write(OpRaise, func() {
		for _, mark := range marks {
			if mark.Replaces(c.disk.marks[mark.Key()]) {
				c.disk.marks[mark.Key()] = mark
			}
		}
	})
}

func (c diskClient) Term() (string, error) {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	return c.disk.term, nil
}

func (c diskClient) SetTerm(term string) error {
	return c.write(opOther, func() { c.disk.term = term })
}

func (c diskClient) Load() (snowflake.Record, bool, error) {
	record := c.disk.Record()
	return record, record != snowflake.Record{}, nil
}

func (c diskClient) Save(record snowflake.Record) error {
	return c.write(OpSave, func() { c.disk.record = record })
}
