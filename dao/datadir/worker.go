package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"

	"github.com/frond-id/frond/service/snowflake"
)

// WorkerFile is worker.json. It implements snowflake.File.
type WorkerFile struct{ dir *Dir }

// WorkerFile returns the directory's worker file.
func (d *Dir) WorkerFile() WorkerFile { return WorkerFile{d} }

type workerContent struct {
	Version int `json:"version"`
	snowflake.Record
	// Checksum is the CRC-32 of the record's compact JSON, without the generation:
	// one changed digit would otherwise be another node's slot. Earlier releases
	// verify it, and know no generation.
	Checksum uint32 `json:"checksum"`
	// GenerationChecksum is the same with the generation, if there is one.
	GenerationChecksum uint32 `json:"generation_checksum,omitempty"`
}

func seal(record snowflake.Record) workerContent {
	content := workerContent{Version: formatVersion, Record: record}
	if record.Generation != 0 {
		content.GenerationChecksum = checksum(record)
	}
	record.Generation = 0
	content.Checksum = checksum(record)
	return content
}

func checksum(record snowflake.Record) uint32 {
	data, _ := json.Marshal(record) // it holds only strings and integers
	return crc32.ChecksumIEEE(data)
}

func (f WorkerFile) path() string { return f.dir.file("worker.json") }

// Load implements snowflake.File.
func (f WorkerFile) Load() (snowflake.Record, bool, error) {
	data, err := os.ReadFile(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return snowflake.Record{}, false, nil
	} else if err != nil {
		return snowflake.Record{}, false, err
	}
	record, err := parseWorker(data)
	if err != nil {
		return snowflake.Record{}, false, fmt.Errorf("%s: %w", f.path(), err)
	}
	return record, true, nil
}

func parseWorker(data []byte) (snowflake.Record, error) {
	var content workerContent
	err := json.Unmarshal(data, &content)
	switch {
	case content.Version > formatVersion:
		return snowflake.Record{}, fmt.Errorf("it has version %d, and this release knows version %d; upgrade Frond", content.Version, formatVersion)
	case err != nil || content != seal(content.Record):
		return snowflake.Record{}, snowflake.ErrDamaged
	}
	return content.Record, nil
}

// Save implements snowflake.File.
func (f WorkerFile) Save(record snowflake.Record) error {
	data, err := json.MarshalIndent(seal(record), "", "  ")
	if err != nil {
		return err
	}
	return f.dir.write(f.path(), append(data, '\n'))
}
