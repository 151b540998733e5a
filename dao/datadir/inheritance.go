package datadir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

// standaloneMarksFile is where marks.db waits while a standalone directory moves
// into a cluster, whose own marks it must not be taken for.
const standaloneMarksFile = "standalone-marks.db"

// Inheritance returns the marks that a node with a shared database must hand to
// its cluster once: those of plain tags from a standalone life and, if the node
// has etcd, all from a life in which it kept its own. It comes before OpenMarks.
func (d *Dir) Inheritance(sharedDatabase, etcd bool) (inheritance segment.Inheritance, err error) {
	if err := d.moveStandaloneMarks(sharedDatabase); err != nil || !sharedDatabase {
		return inheritance, err
	}
	files := []string{standaloneMarksFile}
	if etcd {
		files = append(files, marksFile)
	}
	var found []string
	for _, name := range files {
		marks, err := d.readMarks(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return inheritance, err
		}
		if name == standaloneMarksFile {
			plain := tag.Kind{}.Fingerprint()
			marks = slices.DeleteFunc(marks, func(mark segment.Mark) bool { return mark.Fingerprint != plain })
		}
		inheritance.Marks, found = append(inheritance.Marks, marks...), append(found, d.file(name))
	}
	if len(found) > 0 {
		inheritance.Drop = func() (err error) {
			for _, path := range found {
				err = errors.Join(err, os.RemoveAll(path))
			}
			return err
		}
	}
	return inheritance, nil
}

// moveStandaloneMarks sets the marks of a directory that has never joined a
// database aside, or puts them back for a node that is standalone after all.
func (d *Dir) moveStandaloneMarks(aside bool) error {
	home, err := d.ReadHome()
	if err != nil || home.Database {
		return err
	}
	from, to := d.file(standaloneMarksFile), d.file(marksFile)
	if _, err := os.Stat(from); aside && err == nil {
		return nil
	} else if aside {
		from, to = to, from
	}
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d *Dir) readMarks(name string) (all []segment.Mark, err error) {
	marks, err := d.openMarks(name, true)
	if err != nil {
		return nil, err
	}
	err = segment.EachPage(context.Background(), marks, func(page []segment.Mark) error {
		all = append(all, page...)
		return nil
	})
	return all, errors.Join(err, marks.Close())
}
