package datadir

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/snowflake"
)

func TestGenerationIsGuardedAndLeavesTheChecksumThatEarlierReleasesVerify(t *testing.T) {
	file := dirWith(t, "worker.json", workerVersion1).WorkerFile()
	record, _, err := file.Load()
	require.NoError(t, err)
	record.Generation = 4242
	require.NoError(t, file.Save(record))
	saved, _, err := file.Load()
	assert.Equal(t, record, saved, err)

	data, err := os.ReadFile(file.path())
	require.NoError(t, err)
	assert.Contains(t, string(data), `"version": 1,`)
	assert.Contains(t, string(data), `"checksum": 3519459513`)
	_, err = parseWorker([]byte(strings.Replace(string(data), "4242", "9242", 1)))
	assert.ErrorIs(t, err, snowflake.ErrDamaged)
}
