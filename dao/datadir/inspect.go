package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/frond-id/frond/service/segment"
)

var errDamaged = errors.New("the file is damaged")

// inspect reads the whole file once, and returns its version. bbolt trusts the
// pages that it maps, so damage shows as a fault or a panic.
func inspect(path string) (version string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if info.Size() == 0 {
		return "", fmt.Errorf("%w (it is empty)", errDamaged)
	}
	var db *bbolt.DB
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%v)", errDamaged, cause)
		}
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}()
	db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: true, PreLoadFreelist: true})
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, bolterrors.ErrTimeout) {
		return "", err
	}
	if err == nil {
		err = db.View(func(tx *bbolt.Tx) error {
			if tx.Size() > info.Size() {
				return errors.New("it is cut short")
			}
			if first, _ := tx.Cursor().First(); first == nil {
				return nil
			}
			if version = string(tx.Bucket([]byte(nodeBucket)).Get([]byte(versionKey))); version != strconv.Itoa(formatVersion) {
				_, err := strconv.Atoi(version)
				return err
			}
			return tx.Bucket([]byte(marksBucket)).ForEach(func(key, value []byte) error {
				_, err := segment.ParseMark(string(key), string(value))
				return err
			})
		})
	}
	if err != nil {
		return "", fmt.Errorf("%w (%w)", errDamaged, err)
	}
	return version, nil
}
