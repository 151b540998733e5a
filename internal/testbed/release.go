package testbed

import (
	"os/exec"
	"path/filepath"
)

// release is the commit of the released version, whose stored data must open
// for ever and whose nodes run beside this version's during an upgrade.
const release = "e667e30"

// BuildRelease returns the path of the released version's binary, built from
// the repository's history.
func (b *Bed) BuildRelease() string {
	b.owner.Helper()
	return filepath.Join(b.cached("frond-"+release, func(dir string) {
		source := b.NewDir("release")
		archive := filepath.Join(source, "source.tar")
		b.run(exec.Command("git", "-C", b.Root(), "archive", "-o", archive, release))
		b.run(exec.Command("tar", "-C", source, "-xf", archive))
		b.run(exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", filepath.Join(dir, "frond"), "."))
	}), "frond")
}
