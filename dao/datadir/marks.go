package datadir

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.etcd.io/bbolt"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/segment"
)

const (
	pageSize = 2000

	marksBucket = "marks"
	nodeBucket  = "node"
	versionKey  = "version"
	serverKey   = "server"
)

// Marks is the local fence, marks.db. It implements segment.LocalMarks.
type Marks struct{ db *bbolt.DB }

// OpenMarks opens the local fence, making it unless readOnly is set.
func (d *Dir) OpenMarks(readOnly bool) (*Marks, error) {
	path := d.file("marks.db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: readOnly, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, fmt.Errorf("open the local fence %s: %w", path, err)
	}
	var version string
	err = db.View(func(tx *bbolt.Tx) error {
		if node := tx.Bucket([]byte(nodeBucket)); node != nil {
			version = string(node.Get([]byte(versionKey)))
		}
		return nil
	})
	if err == nil && version == "" {
		err = errors.Join(db.Update(createBuckets), syncDir(d.path))
	} else if err == nil && version != strconv.Itoa(formatVersion) {
		err = fmt.Errorf("it has version %q, and this release knows version %d; upgrade Frond", version, formatVersion)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the local fence %s: %w", path, err), db.Close())
	}
	return &Marks{db}, nil
}

func createBuckets(tx *bbolt.Tx) error {
	if _, err := tx.CreateBucket([]byte(marksBucket)); err != nil {
		return err
	}
	node, err := tx.CreateBucket([]byte(nodeBucket))
	if err != nil {
		return err
	}
	return node.Put([]byte(versionKey), []byte(strconv.Itoa(formatVersion)))
}

// Close closes the file.
func (m *Marks) Close() error { return m.db.Close() }

func get(tx *bbolt.Tx, counter segment.Counter) (segment.Mark, error) {
	value := tx.Bucket([]byte(marksBucket)).Get([]byte(counter.Key()))
	if value == nil {
		return segment.Mark{Counter: counter}, nil
	}
	return segment.ParseMark(counter.Key(), string(value))
}

// Get implements segment.LocalMarks.
func (m *Marks) Get(counter segment.Counter) (mark segment.Mark, err error) {
	err = m.db.View(func(tx *bbolt.Tx) error {
		mark, err = get(tx, counter)
		return err
	})
	return mark, explain(err)
}

// Page implements segment.Marks.
func (m *Marks) Page(_ context.Context, afterKey string) (page []segment.Mark, err error) {
	err = m.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(marksBucket)).Cursor()
		for key, value := cursor.Seek([]byte(afterKey + "\x00")); key != nil && len(page) < pageSize; key, value = cursor.Next() {
			mark, err := segment.ParseMark(string(key), string(value))
			if err != nil {
				return err
			}
			page = append(page, mark)
		}
		return nil
	})
	return page, explain(err)
}

// Raise implements segment.Marks.
func (m *Marks) Raise(_ context.Context, marks ...segment.Mark) error {
	return explain(m.db.Update(func(tx *bbolt.Tx) error {
		for _, mark := range marks {
			stored, err := get(tx, mark.Counter)
			if err == nil && mark.Supersedes(stored) {
				err = tx.Bucket([]byte(marksBucket)).Put([]byte(mark.Key()), []byte(mark.Value()))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

// Server implements segment.LocalMarks.
func (m *Marks) Server() (server string, err error) {
	err = m.db.View(func(tx *bbolt.Tx) error {
		server = string(tx.Bucket([]byte(nodeBucket)).Get([]byte(serverKey)))
		return nil
	})
	return server, explain(err)
}

// SetServer implements segment.LocalMarks.
func (m *Marks) SetServer(server string) error {
	return explain(m.db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte(nodeBucket)).Put([]byte(serverKey), []byte(server))
	}))
}

// explain makes the failure a lasting one: each retry would burn a range.
func explain(err error) error {
	if err == nil {
		return nil
	}
	return problem.New(problem.Unavailable, "the local fence cannot be kept; free space in the data directory, or make it writable").Because(err).ForOperator()
}
