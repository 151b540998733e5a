package testbed

import "slices"

// Split promotes a replica and leaves the primary writable, as a failover does
// across a partition. It returns that former primary, which is then to be killed
// and rebuilt.
func (s *ReplicaSet) Split() (former *MySQL) {
	s.bed.owner.Helper()
	former = s.Primary
	addr, err := Promote(slices.DeleteFunc(s.Addrs(), func(addr string) bool { return addr == former.Addr }), Account{User: "root"})
	s.bed.must(err, "promote a replica")
	s.Primary = s.Servers[slices.Index(s.Addrs(), addr)]
	return former
}
