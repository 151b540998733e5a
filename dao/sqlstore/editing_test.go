package sqlstore_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/access"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

type noFollower struct{}

func (noFollower) Added(string)    {}
func (noFollower) Changed(tag.Tag) {}
func (noFollower) Removed(string)  {}

func everyTag() *access.Caller { return access.NewCaller("admin", access.All, "*") }

func (d database) admin() *admin.Admin { return admin.New(d.Store, noFollower{}) }

func (d database) try(name string, fields tag.Fields) (tag.Tag, error) {
	o := d.admin().Add(d.t.Context(), everyTag(), admin.Request{Name: name, Fields: fields})
	if o.After.Dated() {
		o.After.MaxID = 0 // as nodes read it
	}
	return o.After.Tag, o.Err
}

func (d database) change(name string, fields tag.Fields) error {
	return d.admin().Change(d.t.Context(), everyTag(), admin.Request{Name: name, Fields: fields, Confirmed: true}).Err
}

func (d database) remove(name string) error {
	return d.admin().Remove(d.t.Context(), everyTag(), name).Err
}

func (d database) record(name string) admin.Record {
	r, err := d.admin().Show(d.t.Context(), everyTag(), name)
	require.NoError(d.t, err)
	return r
}

// list walks through all pages, of one tag each.
func (d database) list(query admin.Query) (names []string, faults map[string]string) {
	tags, caller, faults := d.admin(), everyTag(), map[string]string{}
	for after := ""; ; {
		page, err := tags.List(d.t.Context(), caller, query, after, 1)
		require.NoError(d.t, err)
		for _, r := range page.Tags {
			if names = append(names, r.Name); r.Fault() != "" {
				faults[r.Name] = r.Fault()
			}
		}
		if after = page.Next; after == "" {
			require.Len(d.t, names, page.Total)
			return names, faults
		}
	}
}

func TestEveryFieldOfAFormatAndItsLimitsOutliveRemoval(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		for i, spec := range []format.Spec{
			{Template: "单/{YY}{MM}/{N}{C}", TimeZone: "UTC", Reset: "year", Start: 7, Alphabet: "base62", Digits: 4},
			{Prefix: "A", Date: "YYMM", TimeZone: "UTC", Reset: "never", Digits: 6},
		} {
			name := fmt.Sprint("order", i)
			want := d.add(name, tag.Fields{Format: &spec, MaxStep: new(int64(50)), MaxValue: new(int64(9000))})
			assert.Equal(t, want, d.show(name)[name])

			require.NoError(t, d.remove(name))
			removed, err := d.admin().ShowRemoved(t.Context(), everyTag(), name)
			require.NoError(t, err)
			assert.Equal(t, spec, removed.Format)
			again := d.add(name, tag.Fields{Format: &spec})
			assert.Equal(t, [3]int64{50, 50, 9000}, [3]int64{again.Step, again.MaxStep, again.MaxValue})
		}
	})
}

func TestMaxIDOfADatedTagMovesItsPresentCounterAlone(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		yearly := d.add("bill", tag.Fields{MaxID: new(int64(413)), Format: &format.Spec{Date: "YYYY", TimeZone: "UTC", Digits: 6}})
		present := d.record("bill").Period
		require.InDelta(t, time.Now().Year(), int(present), 1)
		startOf := func(period format.Period) int64 {
			row, err := d.advance(yearly, period)
			require.NoError(t, err)
			return max(row.MaxID, row.LowestIn(period))
		}
		assert.Equal(t, []int64{413, 1}, []int64{startOf(present), startOf(present + 1)})
		assert.EqualValues(t, 423, d.record("bill").MaxID)

		assert.ErrorContains(t, d.change("bill", tag.Fields{MaxID: new(int64(422))}), "only moves up")
		require.NoError(t, d.change("bill", tag.Fields{MaxID: new(int64(900))}))
		assert.Equal(t, []int64{900, 11}, []int64{startOf(present), startOf(present + 1)})
	})
}

func TestChangesBesideFetchesLowerNoCounterAndLoseNoField(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		for name, fields := range map[string]tag.Fields{
			"plain": {}, "strict": {Strict: new(true)}, "dated": {Format: &format.Spec{Date: "YYYY", TimeZone: "UTC", Digits: 9}},
		} {
			added, starts := d.add(name, fields), map[int64]bool{}
			period := d.record(name).Period
			var all sync.WaitGroup
			all.Go(func() {
				for range 30 {
					row, err := d.advance(added, period)
					assert.NoError(t, err)
					starts[row.MaxID] = true
				}
			})
			for _, change := range []func(i int64) tag.Fields{
				func(i int64) tag.Fields { return tag.Fields{Step: &i} },
				func(i int64) tag.Fields { return tag.Fields{MaxID: new(i * 1000)} },
			} {
				all.Go(func() {
					for i := range int64(10) {
						assert.NoError(t, d.change(name, change(i+1)))
					}
				})
			}
			all.Wait()
			r := d.record(name)
			assert.Len(t, starts, 30)
			assert.Equal(t, [2]int64{10, 10_000}, [2]int64{r.Step, r.Lowest}, name)
		}
	})
}

func TestOfManyWhoPutOneNameOneAddsIt(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		before := make([]admin.State, 6)
		var all sync.WaitGroup
		for i := range before {
			all.Go(func() {
				o := d.admin().Put(t.Context(), everyTag(), admin.Request{Name: fmt.Sprint("order", i%2)})
				assert.NoError(t, o.Err)
				before[i] = o.Before.State
			})
		}
		all.Wait()
		assert.ElementsMatch(t, []admin.State{admin.Absent, admin.Absent, admin.Present, admin.Present, admin.Present, admin.Present}, before)
	})
}

func TestApplyStoresAllItsTagsOrNone(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		d.add("old", tag.Fields{})
		requests := []admin.Request{{Name: "new"}, {Name: "old", Fields: tag.Fields{Step: new(int64(5))}}, {Name: "own", Fields: tag.Fields{Strict: new(true)}}}
		outcomes, err := d.admin().Apply(t.Context(), everyTag(), append(requests, admin.Request{Name: "bad", Fields: tag.Fields{Step: new(int64(0))}}), false)
		require.NoError(t, err)
		require.ErrorIs(t, outcomes[3].Err, problem.InvalidRequest)
		assert.Len(t, d.show("new", "old", "own"), 1)

		_, err = d.admin().Apply(t.Context(), everyTag(), requests, false)
		require.NoError(t, err)
		assert.Len(t, d.show("new", "old", "own"), 3)
		assert.EqualValues(t, 5, d.record("old").Step)
	})
}

func TestListIsInByteOrderOrFullestFirst(t *testing.T) {
	onEach(t, func(t *testing.T, d database) {
		for name, fields := range map[string]tag.Fields{
			"x_a": {MaxValue: new(int64(100))},
			"x_B": {Strict: new(true), MaxID: new(int64(6001)), MaxValue: new(int64(6020))},
			"xyz": {},
			"y":   {Description: new("an X_ tag"), Format: &format.Spec{Date: "YYYY", TimeZone: "UTC", Digits: 1}},
			"x_z": {MaxValue: new(int64(100))},
		} {
			_, err := d.advance(d.add(name, fields), d.record(name).Period)
			require.NoError(t, err)
		}
		names, _ := d.list(admin.Query{Search: "x_"})
		assert.Equal(t, []string{"x_B", "x_a", "x_z", "y"}, names)
		names, _ = d.list(admin.Query{Search: "x", Fullest: true})
		assert.Equal(t, []string{"y", "x_B", "x_a", "x_z", "xyz"}, names)
		assert.InDelta(t, 0.5, d.record("x_B").SpaceUsed(), 1e-9)
	})
}

func TestNameCanBeAddedAgainAfterARestoreLostItsRowInFrondTag(t *testing.T) {
	onServers(t, func(t *testing.T, db testbed.Database) {
		d := mustConnect(t, db)
		for _, template := range []string{"A{YY}{N}", "B{YY}{N}"} {
			added := d.add("bill", tag.Fields{MaxID: new(int64(5)), Format: &format.Spec{Template: template, TimeZone: "UTC", Digits: 3}})
			assert.Equal(t, added, d.show("bill")["bill"])
			db.Exec("DELETE FROM frond_tag")
		}
	})
}

func TestOddRowIsListedWithItsErrorAndNeverWrittenOver(t *testing.T) {
	db := testbed.New(t).NewDatabase(servers["mysql"]())
	db.Exec(`CREATE TABLE leaf_alloc (biz_tag VARBINARY(128) PRIMARY KEY, max_id BIGINT UNSIGNED, step INT, description TEXT, update_time TIMESTAMP NULL);
		INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES
		('', 1, 1), ('a/b', 1, 1), (X'62FF', 1, 1), ('huge', 18446744073709551615, 1), ('null', NULL, 1), ('sound', 1, 1), ('still', 1, 0)`)
	d := mustConnect(t, db)
	for _, fullest := range []bool{false, true} {
		names, faults := d.list(admin.Query{Fullest: fullest})
		assert.Equal(t, []string{"", "a/b", "b\xff", "huge", "null", "sound", "still"}, names)
		assert.Len(t, faults, 6)
		assert.Contains(t, faults["huge"], "18446744073709551615")
	}
	assert.ErrorIs(t, d.remove("huge"), problem.Conflict)
	assert.ErrorIs(t, d.change("huge", tag.Fields{MaxID: new(int64(5))}), problem.Conflict)
	require.NoError(t, d.change("still", tag.Fields{Step: new(int64(5))}))
	assert.Empty(t, d.record("still").Fault())
}
