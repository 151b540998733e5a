package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"go.etcd.io/bbolt"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/segment"
)

const (
	marksFile = "marks.db"
	pageSize  = 2000

	marksBucket = "marks"
	nodeBucket  = "node"
	versionKey  = "version"
	termKey     = "term"
)

// Marks is a node's own marks. It implements segment.LocalMarks.
type Marks struct{ db *bbolt.DB }

// OpenMarks opens marks.db, making it unless readOnly is set.
func (d *Dir) OpenMarks(readOnly bool) (*Marks, error) { return d.openMarks(marksFile, readOnly) }

func (d *Dir) openMarks(name string, readOnly bool) (*Marks, error) {
	path := d.file(name)
	version, err := inspect(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !readOnly:
	case errors.Is(err, errDamaged):
		return nil, fmt.Errorf("%s: %w. It holds this node's marks, which matter only if the database has lost commits: if it has not, delete the file; if it has, raise each max_id above every ID in use first", path, err)
	case err != nil:
		return nil, fmt.Errorf("open %s: %w", path, err)
	case version != "" && version != strconv.Itoa(formatVersion):
		return nil, fmt.Errorf("%s has version %q, and this release knows version %d; upgrade Frond", path, version, formatVersion)
	case version == "" && readOnly: // its first start ended before it was filled
		return nil, fmt.Errorf("open %s: %w", path, fs.ErrNotExist)
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: readOnly, FreelistType: bbolt.FreelistMapType})
	if err == nil && version == "" {
		if err = errors.Join(db.Update(createBuckets), syncDir(d.path)); err != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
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
func (m *Marks) Page(_ context.Context, after segment.Counter) (page []segment.Mark, err error) {
	err = m.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(marksBucket)).Cursor()
		for key, value := cursor.Seek([]byte(after.KeyAfter())); key != nil && len(page) < pageSize; key, value = cursor.Next() {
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

// Raise implements segment.LocalMarks.
func (m *Marks) Raise(_ context.Context, marks ...segment.Mark) error {
	return explain(m.db.Update(func(tx *bbolt.Tx) error {
		for _, mark := range marks {
			stored, err := get(tx, mark.Counter)
			if err == nil && mark.Replaces(stored) {
				err = tx.Bucket([]byte(marksBucket)).Put([]byte(mark.Key()), []byte(mark.Value()))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

// Term implements segment.LocalMarks.
func (m *Marks) Term() (term string, err error) {
	err = m.db.View(func(tx *bbolt.Tx) error {
		term = string(tx.Bucket([]byte(nodeBucket)).Get([]byte(termKey)))
		return nil
	})
	return term, explain(err)
}

// SetTerm implements segment.LocalMarks.
func (m *Marks) SetTerm(term string) error {
	return explain(m.db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte(nodeBucket)).Put([]byte(termKey), []byte(term))
	}))
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return problem.New(problem.Unavailable, "marks.db cannot be written; free space in the data directory, or make it writable").Because(err).ForOperator()
}
