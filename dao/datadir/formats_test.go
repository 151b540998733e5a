package datadir

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/frond-id/frond/service/cluster"
	"github.com/frond-id/frond/service/segment"
	"github.com/frond-id/frond/service/snowflake"
)

const workerVersion1 = `{"version":1,"layout":{"epoch_ms":1000,"time_bits":41,"datacenter_bits":2,"worker_bits":5,"business_bits":3,"sequence_bits":12},"home":"here","mark_ms":7,"slot":31,"token":"T","floor_ms":5,"ceiling_ms":9,"offered":"U","checksum":3519459513}`

func dirWith(t *testing.T, name, content string) *Dir {
	d, err := At(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(d.file(name), []byte(content), 0o600))
	return d
}

func TestWorkerFileOfVersion1OpensForEver(t *testing.T) {
	record, found, err := dirWith(t, "worker.json", workerVersion1).WorkerFile().Load()
	require.True(t, found, err)
	assert.Equal(t, snowflake.Record{
		Layout: snowflake.Layout{EpochMs: 1000, TimeBits: 41, DatacenterBits: 2, WorkerBits: 5, BusinessBits: 3, SequenceBits: 12},
		Home:   "here", MarkMs: 7, Tenure: snowflake.Tenure{Slot: 31, Token: "T", FloorMs: 5, CeilingMs: 9, Offered: "U"},
	}, record)

	file := dirWith(t, "worker.json", "").WorkerFile()
	require.NoError(t, file.Save(record))
	saved, _, err := file.Load()
	assert.Equal(t, record, saved, err)
}

func TestLaterWorkerFileIsRefusedAndNotTakenForADamagedOne(t *testing.T) {
	_, err := parseWorker([]byte(strings.Replace(workerVersion1, ":1,", ":2,", 1)))
	assert.ErrorContains(t, err, "upgrade Frond")
	assert.NotErrorIs(t, err, snowflake.ErrDamaged)
}

func TestWorkerFileThatIsCutOffOrChangedIsDamaged(t *testing.T) {
	for _, content := range []string{"", "{}", workerVersion1[:100], strings.Replace(workerVersion1, ":31,", ":30,", 1)} {
		_, err := parseWorker([]byte(content))
		assert.ErrorIs(t, err, snowflake.ErrDamaged, content)
	}
}

func FuzzWorkerFile(f *testing.F) {
	original, err := parseWorker([]byte(workerVersion1))
	require.NoError(f, err)
	f.Add([]byte(workerVersion1))
	f.Fuzz(func(t *testing.T, data []byte) {
		if record, err := parseWorker(data); err == nil {
			require.Equal(t, original, record, "damage passed the checksum")
		}
	})
}

func TestStoresFileOfVersion1OpensForEverAndALaterOneIsRefused(t *testing.T) {
	d := dirWith(t, "stores.json", `{"version":1,"mysql":true,"etcd":true}`)
	home, err := d.ReadHome()
	assert.Equal(t, cluster.Home{Database: true, Etcd: true}, home, err)

	home.ID = "C"
	require.NoError(t, d.WriteHome(home))
	written, err := os.ReadFile(d.file("stores.json"))
	assert.JSONEq(t, `{"version":1,"mysql":true,"etcd":true,"cluster":"C"}`, string(written), err)

	_, err = dirWith(t, "stores.json", `{"version":2,"mysql":true,"etcd":true}`).ReadHome()
	assert.ErrorContains(t, err, "later release")
}

func TestLocalFenceOfVersion1OpensForEverAndALaterOneIsRefused(t *testing.T) {
	open := func(version string) (*Marks, error) {
		d := dirWith(t, "marks.db", "")
		db, err := bbolt.Open(d.file("marks.db"), 0o600, nil)
		require.NoError(t, err)
		require.NoError(t, db.Update(func(tx *bbolt.Tx) error {
			for name, pair := range map[string][2]string{"node": {"version", version}, "marks": {"order/0", "1:k:0000000000000004001"}} {
				bucket, err := tx.CreateBucket([]byte(name))
				require.NoError(t, err)
				require.NoError(t, bucket.Put([]byte(pair[0]), []byte(pair[1])))
			}
			return nil
		}))
		require.NoError(t, db.Close())
		return d.OpenMarks(false)
	}
	marks, err := open("1")
	require.NoError(t, err)
	defer marks.Close()
	mark, err := marks.Get(segment.Counter{Tag: "order"})
	require.NoError(t, err)
	assert.EqualValues(t, 4001, mark.End)

	_, err = open("2")
	assert.ErrorContains(t, err, "upgrade Frond")
}
