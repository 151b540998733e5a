package datadir

// syncDir has nothing to do: Windows cannot sync a directory, and files are
// renamed with MOVEFILE_WRITE_THROUGH.
func syncDir(string) error { return nil }
