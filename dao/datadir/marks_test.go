package datadir_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/tag"
)

func mark(name, fingerprint string, end int64) segment.Mark {
	return segment.Mark{Counter: segment.Counter{Tag: name}, Fingerprint: fingerprint, End: end}
}

func dirWithMarks(t *testing.T, marks ...segment.Mark) *datadir.Dir {
	dir, err := datadir.At(t.TempDir())
	require.NoError(t, err)
	file, err := dir.OpenMarks(false)
	require.NoError(t, err)
	require.NoError(t, file.Raise(t.Context(), marks...))
	require.NoError(t, file.Close())
	return dir
}

func all(t *testing.T, marks segment.Marks) (found []segment.Mark) {
	require.NoError(t, segment.EachPage(t.Context(), marks, func(page []segment.Mark) error {
		found = append(found, page...)
		return nil
	}))
	return found
}

func manyMarks() []segment.Mark {
	marks := make([]segment.Mark, 2010)
	for i := range marks {
		marks[i] = mark(fmt.Sprintf("%04d", i), "f", int64(i))
	}
	return marks
}

func TestMarksNeitherFallNorChangeTheirFingerprintAndComeBackInOrder(t *testing.T) {
	file, err := dirWithMarks(t).OpenMarks(false)
	require.NoError(t, err)
	defer file.Close()
	for name, marks := range map[string]segment.LocalMarks{"file": file, "fake": sim.NewDisk().Marks()} {
		require.NoError(t, marks.Raise(t.Context(), manyMarks()...))
		for _, m := range []segment.Mark{mark("a", "f", 9), mark("a", "f", 100), mark("a", "f", 99), mark("a", "g", 500)} {
			require.NoError(t, marks.Raise(t.Context(), m))
		}
		assert.Equal(t, append(manyMarks(), mark("a", "f", 100)), all(t, marks), name)
		for _, want := range []segment.Mark{mark("a", "f", 100), mark("A", "", 0)} {
			got, err := marks.Get(want.Counter)
			assert.Equal(t, want, got, err)
		}
		require.NoError(t, marks.SetTerm("one"))
		term, err := marks.Term()
		assert.Equal(t, "one", term, err)
	}
}

func TestF07DamagedMarksAreAnErrorThatNamesTheFileAndTheWayOut(t *testing.T) {
	sound, err := os.ReadFile(filepath.Join(dirWithMarks(t, manyMarks()...).Path(), "marks.db"))
	require.NoError(t, err)
	page := os.Getpagesize()
	noise := make([]byte, len(sound))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, content := range map[string][]byte{
		"empty": nil, "cut in the first page": sound[:100], "cut after the meta pages": sound[:2*page], "cut in half": sound[:len(sound)/4],
		"noise":         noise,
		"noise behind":  append(bytes.Clone(sound[:2*page]), noise[2*page:]...),
		"zeros behind":  append(bytes.Clone(sound[:2*page]), make([]byte, len(sound)-2*page)...),
		"a garbled end": bytes.Replace(sound, []byte("0000000000000001234"), []byte("00000000000000x1234"), 1),
	} {
		dir := dirWithMarks(t)
		path := filepath.Join(dir.Path(), "marks.db")
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := dir.OpenMarks(false)
		assert.ErrorContains(t, err, path, name)
		assert.ErrorContains(t, err, "delete the file", name)
	}
}

func TestInheritanceIsThePlainMarksOfAStandaloneLifeOrAllOfAClusterNodeWithEtcd(t *testing.T) {
	marks := []segment.Mark{mark("plain", tag.Kind{}.Fingerprint(), 5), mark("strict", tag.Kind{Strict: true}.Fingerprint(), 6)}
	for _, test := range []struct {
		wasInCluster, etcd bool
		inherited, kept    []segment.Mark
	}{
		{false, false, marks[:1], nil}, {false, true, marks[:1], nil}, {true, true, marks, nil}, {true, false, nil, marks},
	} {
		dir := dirWithMarks(t, marks...)
		require.NoError(t, dir.WriteHome(cluster.Home{Database: test.wasInCluster}))
		var inheritance segment.Inheritance
		for range 2 { // as after a crash
			var err error
			inheritance, err = dir.Inheritance(true, test.etcd)
			assert.Equal(t, test.inherited, inheritance.Marks, "%+v: %v", test, err)
		}
		if inheritance.Drop != nil {
			require.NoError(t, inheritance.Drop())
		}
		inheritance, err := dir.Inheritance(true, test.etcd)
		assert.Empty(t, inheritance.Marks, err)
		file, err := dir.OpenMarks(false)
		require.NoError(t, err)
		assert.Equal(t, test.kept, all(t, file))
		require.NoError(t, file.Close())
	}
}

func TestDirectoryThatNeverJoinedGetsItsStandaloneMarksBack(t *testing.T) {
	dir := dirWithMarks(t, mark("a", "f", 5))
	for _, shared := range []bool{true, false} {
		_, err := dir.Inheritance(shared, false)
		require.NoError(t, err)
		file, err := dir.OpenMarks(false)
		require.NoError(t, err)
		assert.Equal(t, shared, len(all(t, file)) == 0)
		require.NoError(t, file.Close())
	}
}
