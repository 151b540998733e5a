package snowflake_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/snowflake"
)

const nowMs = 1_800_000_000_000

func named(t *testing.T, name string) snowflake.Layout {
	layout, known := snowflake.Named(name)
	require.True(t, known)
	return layout
}

func drawLayout(t *rapid.T) snowflake.Layout {
	l := snowflake.Layout{EpochMs: rapid.Int64Range(0, nowMs).Draw(t, "epoch"), TimeBits: rapid.IntRange(1, 47).Draw(t, "time")}
	l.SequenceBits = rapid.IntRange(1, 63-l.Bits()).Draw(t, "sequence")
	l.WorkerBits = rapid.IntRange(0, min(20, 63-l.Bits())).Draw(t, "worker")
	l.DatacenterBits = rapid.IntRange(0, min(20-l.WorkerBits, 63-l.Bits())).Draw(t, "datacenter")
	l.BusinessBits = rapid.IntRange(0, 63-l.Bits()).Draw(t, "business")
	return l
}

func drawParts(t *rapid.T, l snowflake.Layout) snowflake.Parts {
	field := func(bits int) int64 { return rapid.Int64Range(0, 1<<bits-1).Draw(t, "field") }
	return snowflake.Parts{
		TimeMs: l.EpochMs + field(l.TimeBits), Datacenter: field(l.DatacenterBits), Worker: field(l.WorkerBits),
		Business: field(l.BusinessBits), Sequence: field(l.SequenceBits),
	}
}

func TestEncodeAndDecodeAgreeOnAnyLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := drawLayout(t)
		require.NoError(t, layout.Validate(nowMs))
		parts := drawParts(t, layout)
		id, err := layout.ParseID(strconv.FormatInt(layout.Encode(parts), 10))
		require.NoError(t, err)
		require.Equal(t, parts, layout.Decode(id))
	})
}

func TestEveryJS53IDIsBelowTwoToThe53(t *testing.T) {
	layout := named(t, "js53")
	rapid.Check(t, func(t *rapid.T) { require.Less(t, layout.Encode(drawParts(t, layout)), int64(1<<53)) })

	inCluster(t, func(t *testing.T, c *cluster) {
		c.Layout, c.Pool = layout, snowflake.Pool{Last: 31}
		c.Clock.Set(time.UnixMilli(layout.LastMs() - 10_000))
		n := c.StartNode()
		time.Sleep(time.UnixMilli(layout.LastMs() - 20).Sub(n.Clock.Now()))
		var err error
		for err == nil {
			_, err = c.try(n, 1)
		}
		assert.ErrorIs(t, err, problem.Exhausted)
		assert.EqualValues(t, 1<<53-1, c.last[n.Name])
	})
}

func TestNamedLayoutsPutTheirFieldsWhereTheOriginalsDo(t *testing.T) {
	const id = 1000<<22 | 0b10001_00011<<12 | 7
	assert.Equal(t, snowflake.Parts{TimeMs: 1288834975657, Worker: 547, Sequence: 7}, named(t, "leaf").Decode(id))
	assert.Equal(t, snowflake.Parts{TimeMs: 1288834975657, Datacenter: 17, Worker: 3, Sequence: 7}, named(t, "twitter").Decode(id))
	assert.ErrorContains(t, named(t, "shardingsphere").Validate(nowMs), "snowflake.epoch must be given")
}

func TestBadLayoutNamesItsSetting(t *testing.T) {
	for _, test := range []struct {
		want  string
		spoil func(*snowflake.Layout)
	}{
		{"add up to 64", func(l *snowflake.Layout) { l.BusinessBits = 1 }},
		{"snowflake.time_bits must", func(l *snowflake.Layout) { l.TimeBits = 0 }},
		{"snowflake.time_bits must", func(l *snowflake.Layout) { l.TimeBits, l.WorkerBits = 48, 0 }},
		{"snowflake.sequence_bits must", func(l *snowflake.Layout) { l.SequenceBits = 0 }},
		{"worker_bits and business_bits must not be negative", func(l *snowflake.Layout) { l.WorkerBits = -1 }},
		{"worker_bits may add up to 20", func(l *snowflake.Layout) { l.DatacenterBits, l.SequenceBits = 11, 1 }},
		{"snowflake.epoch must", func(l *snowflake.Layout) { l.EpochMs = -5 }},
		{"snowflake.epoch 2027-01-15T08:00:00.001Z is in the future", func(l *snowflake.Layout) { l.EpochMs = nowMs + 1 }},
	} {
		layout := named(t, "leaf")
		test.spoil(&layout)
		assert.ErrorContains(t, layout.Validate(nowMs), test.want)
	}
}

func TestParseIDRefusesWhatTheLayoutCannotHold(t *testing.T) {
	for _, text := range []string{"", "-1", "1.5", "0x10", "9007199254740992"} {
		_, err := named(t, "js53").ParseID(text)
		assert.ErrorIs(t, err, problem.InvalidRequest, text)
	}
}
