package sim

import (
	"context"
	"maps"

	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

// Disk is a data directory.
type Disk struct {
	markTable
	server string
	record snowflake.Record
}

// NewDisk returns an empty directory.
func NewDisk() *Disk { return &Disk{markTable: markTable{marks: map[string]segment.Mark{}}} }

// Copy returns another directory with the same content.
func (d *Disk) Copy() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &Disk{markTable: markTable{marks: maps.Clone(d.marks)}, server: d.server, record: d.record}
}

// Record returns the worker file's content.
func (d *Disk) Record() snowflake.Record {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record
}

// Marks returns the local fence.
func (d *Disk) Marks() segment.LocalMarks { return d.via(direct()) }

// File returns the worker file.
func (d *Disk) File() snowflake.File { return d.via(direct()) }

func (d *Disk) via(r route) diskClient { return diskClient{markClient{r, &d.markTable}, d} }

// diskClient implements segment.LocalMarks and snowflake.File.
type diskClient struct {
	markClient
	disk *Disk
}

func (c diskClient) Get(counter segment.Counter) (segment.Mark, error) {
	return c.disk.Mark(counter), nil
}

func (c diskClient) Server() (string, error) {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	return c.disk.server, nil
}

func (c diskClient) SetServer(server string) error {
	return send(context.Background(), c.route, opOther, &c.disk.mu, func() { c.disk.server = server })
}

func (c diskClient) Load() (snowflake.Record, bool, error) {
	record := c.disk.Record()
	return record, record != snowflake.Record{}, nil
}

func (c diskClient) Save(record snowflake.Record) error {
	return send(context.Background(), c.route, OpSave, &c.disk.mu, func() { c.disk.record = record })
}
