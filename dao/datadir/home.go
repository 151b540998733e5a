package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/frond-id/frond/service/cluster"
)

type storesFile struct {
	Version int `json:"version"`
	// Database stands for any shared database.
	Database bool   `json:"mysql"`
	Etcd     bool   `json:"etcd"`
	Cluster  string `json:"cluster,omitempty"`
}

// ReadHome implements cluster.Directory.
func (d *Dir) ReadHome() (cluster.Home, error) {
	path := d.file("stores.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return cluster.Home{}, nil
	} else if err != nil {
		return cluster.Home{}, err
	}
	var file storesFile
	if err := json.Unmarshal(data, &file); err != nil || file.Version != formatVersion {
		return cluster.Home{}, fmt.Errorf("%s is damaged, or from a later release; if the settings name the right stores, delete it", path)
	}
	return cluster.Home{ID: file.Cluster, Database: file.Database, Etcd: file.Etcd}, nil
}

// WriteHome implements cluster.Directory.
func (d *Dir) WriteHome(home cluster.Home) error {
	data, err := json.Marshal(storesFile{formatVersion, home.Database, home.Etcd, home.ID})
	if err != nil {
		return err
	}
	return d.write(d.file("stores.json"), append(data, '\n'))
}
