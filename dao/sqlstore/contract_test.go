package sqlstore_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

func (d database) add(name string, fields tag.Fields) tag.Tag {
	t, err := d.try(name, fields)
	require.NoError(d.t, err)
	return t
}

func (d database) show(names ...string) map[string]tag.Tag {
	tags, err := d.Tags(d.t.Context(), names)
	require.NoError(d.t, err)
	return tags
}

func undatedKinds() map[string]tag.Fields {
	return map[string]tag.Fields{
		"plain":  {MaxStep: new(int64(5000)), Description: new("订单 😀")},
		"strict": {Strict: new(true), MaxValue: new(int64(1 << 40))},
		"secret": {Format: &format.Spec{Prefix: "单-", Digits: 9, Scramble: true}},
	}
}

func TestTagsComeBackAsTheyWereAddedAndChanged(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		for name, fields := range undatedKinds() {
			want := d.add(name, fields)
			assert.Equal(t, want, d.show(name)[name])
			_, err := d.try(name, tag.Fields{})
			assert.ErrorIs(t, err, problem.TagExists)

			want.MaxID, want.Lowest, want.Origin, want.Step = 500, 500, 500, 7
			err = d.change(name, tag.Fields{MaxID: &want.MaxID, Step: &want.Step})
			require.NoError(t, err)
			err = d.change(name, tag.Fields{MaxID: new(int64(499))})
			assert.ErrorIs(t, err, problem.Conflict)
			assert.Equal(t, want, d.show(name)[name])
		}
	})
}

func TestConcurrentTransactionsGetDisjointRangesAndARefusalStoresNothing(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		for name, fields := range undatedKinds() {
			added, starts := d.add(name, fields), make([]int64, 6)
			var takers sync.WaitGroup
			for i := range starts {
				takers.Go(func() {
					row, err := d.advance(added, 0)
					assert.NoError(t, err)
					starts[i] = row.MaxID
				})
			}
			takers.Wait()
			assert.ElementsMatch(t, []int64{1, 11, 21, 31, 41, 51}, starts)

			assert.ErrorIs(t, d.refuse(added), problem.Exhausted)
			assert.EqualValues(t, 61, d.show(name)[name].MaxID)
		}
	})
}

func TestEachPeriodHasACounterAndAStrictTagKeepsToItsLatest(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		daily := &format.Spec{Date: "YYYYMMDD", TimeZone: "UTC", Digits: 6}
		buffered, strict := d.add("buffered", tag.Fields{Format: daily}), d.add("strict", tag.Fields{Format: daily, Strict: new(true)})
		for _, step := range []struct {
			tag        tag.Tag
			asked, got format.Period
			maxID      int64
		}{
			{buffered, 2, 2, 1}, {buffered, 1, 1, 1}, {buffered, 2, 2, 11},
			{strict, 1, 1, 1}, {strict, 2, 2, 1}, {strict, 1, 2, 11},
		} {
			row, err := d.advance(step.tag, step.asked)
			require.NoError(t, err)
			assert.Equal(t, [2]int64{int64(step.got), step.maxID}, [2]int64{int64(row.Period), row.MaxID}, step.tag.Name)
		}
	})
}

func TestTombstoneKeepsMaxIDKindAndKey(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		for name, fields := range undatedKinds() {
			old := d.add(name, fields)
			_, err := d.advance(old, 0)
			require.NoError(t, err)
			require.NoError(t, d.remove(name))

			assert.Empty(t, d.show(name))
			_, err = d.advance(old, 0)
			assert.ErrorIs(t, err, problem.UnknownTag)
			assert.ErrorIs(t, d.remove(name), problem.UnknownTag)
			_, err = d.try(name, tag.Fields{Format: &format.Spec{Digits: 4}})
			assert.ErrorIs(t, err, problem.Conflict)

			d.add(name, fields)
			assert.EqualValues(t, 11, d.show(name)[name].MaxID)
			assert.Equal(t, old.Kind, d.show(name)[name].Kind)
		}
	})
}

func TestNamesMatchExactly(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		alike := d.add("order", tag.Fields{})
		for _, alike.Name = range []string{"Order", "order "} {
			assert.Empty(t, d.show(alike.Name))
			_, err := d.advance(alike, 0)
			assert.ErrorIs(t, err, problem.UnknownTag)
		}
		_, err := d.try("Order", tag.Fields{})
		assert.ErrorContains(t, err, "would confuse")
	})
}

func TestListingsFollowTheTags(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		digests := map[string]bool{}
		for name, fields := range map[string]tag.Fields{"x_a": {}, "x_B": {Strict: new(true)}, "xyz": {}, "y": {Description: new("an x_ tag")}} {
			if added := d.add(name, fields); name != "y" {
				_, err := d.advance(added, 0)
				require.NoError(t, err)
			}
			digest, err := d.Digest(t.Context())
			require.NoError(t, err)
			digests[digest] = true
		}
		assert.Len(t, digests, 4)

		require.NoError(t, d.remove("xyz"))
		var all []string
		require.NoError(t, d.EachName(t.Context(), func(name string) { all = append(all, name) }))
		assert.ElementsMatch(t, []string{"x_B", "x_a", "y"}, slices.DeleteFunc(all, func(name string) bool { return name == "demo" }))
	})
}
