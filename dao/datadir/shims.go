package datadir

import "github.com/frond-id/frond/service/cluster"

// CheckStores reads stores.json.
func (d *Dir) CheckStores(struct{}) (cluster.Home, error) { return d.ReadHome() }
