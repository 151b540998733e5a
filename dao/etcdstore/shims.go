package etcdstore

// Marks is Fence.
func (s *Store) Marks() *Fence { return s.Fence() }
