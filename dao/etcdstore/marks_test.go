package etcdstore_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/internal/sim"
	"github.com/frond-id/frond/service/segment"
)

func mark(name, kind string, end int64) segment.Mark {
	return segment.Mark{Counter: segment.Counter{Tag: name}, Kind: kind, End: end}
}

func all(t *testing.T, marks segment.Marks) (found []segment.Mark) {
	require.NoError(t, segment.EachPage(t.Context(), marks, func(_ context.Context, page ...segment.Mark) error {
		found = append(found, page...)
		return nil
	}))
	return found
}

func sharedFences(t *testing.T) map[string]segment.SharedMarks {
	store, _ := open(t)
	return map[string]segment.SharedMarks{"etcd": store.Marks(), "fake etcd": sim.NewEtcd().Marks()}
}

func localFences(t *testing.T) map[string]segment.LocalMarks {
	dir, err := datadir.At(t.TempDir())
	require.NoError(t, err)
	marks, err := dir.OpenMarks(false)
	require.NoError(t, err)
	t.Cleanup(func() { _ = marks.Close() })
	return map[string]segment.LocalMarks{"data directory": marks, "fake disk": sim.NewDisk().Marks()}
}

func everyFence(t *testing.T) map[string]segment.Marks {
	fences := map[string]segment.Marks{}
	for name, marks := range sharedFences(t) {
		fences[name] = marks
	}
	for name, marks := range localFences(t) {
		fences[name] = marks
	}
	return fences
}

func TestRaiseNeitherLowersAMarkNorChangesItsKind(t *testing.T) {
	for name, marks := range everyFence(t) {
		for _, m := range []segment.Mark{mark("a", "k", 9), mark("a", "k", 100), mark("a", "k", 99), mark("a", "j", 500), mark("a", "l", 500)} {
			require.NoError(t, marks.Raise(t.Context(), m))
		}
		assert.Equal(t, []segment.Mark{mark("a", "k", 100)}, all(t, marks), name)
	}
}

func TestPagesHoldEveryMarkOnceInOrder(t *testing.T) {
	for name, marks := range everyFence(t) {
		want := make([]segment.Mark, 2010)
		for i := range want {
			want[i] = mark(fmt.Sprintf("%04d", i), "k", int64(i))
		}
		require.NoError(t, marks.Raise(t.Context(), want...))
		assert.Equal(t, want, all(t, marks), name)
	}
}

func TestLocalFenceKeepsMarksAndTheTrustedServer(t *testing.T) {
	for name, marks := range localFences(t) {
		require.NoError(t, marks.Raise(t.Context(), mark("a", "k", 5)))
		for _, want := range []segment.Mark{mark("a", "k", 5), mark("A", "", 0)} {
			got, err := marks.Get(want.Counter)
			require.NoError(t, err)
			assert.Equal(t, want, got, name)
		}
		require.NoError(t, marks.SetServer("one"))
		trusted, err := marks.Server()
		require.NoError(t, err)
		assert.Equal(t, "one", trusted, name)
	}
}

func TestMoveNeedsTheSameKindAndAnEndAtOrBelowTheStart(t *testing.T) {
	for name, marks := range sharedFences(t) {
		var stored segment.Mark
		for _, step := range []struct {
			kind       string
			start, end int64
			moves      bool
		}{
			{"k", 0, 0, true}, {"k", 0, 100, true}, {"k", 99, 200, false}, {"k", 100, 200, true},
			{"j", 900, 999, false}, {"l", 900, 999, false}, {"k", 1000, 1<<63 - 1, true}, {"k", 1<<63 - 2, 1<<63 - 1, false},
		} {
			next := mark("a", step.kind, step.end)
			inTheWay, moved, err := marks.Move(t.Context(), next, step.start)
			require.NoError(t, err)
			if require.Equal(t, step.moves, moved, "%s: %+v", name, step); moved {
				stored = next
			} else {
				assert.Equal(t, stored, inTheWay, name)
			}
			assert.Equal(t, []segment.Mark{stored}, all(t, marks), name)
		}
	}
}
