package status_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/frond-id/frond/service/status"
)

func TestF05OnlyALongHistoryCountsAsNeverCompacted(t *testing.T) {
	assert.Empty(t, status.Capacity{Used: 0.1, Revisions: 500}.Warning())
	assert.Empty(t, status.Capacity{Used: 0.1, Revisions: 1e9, Compacted: true}.Warning())
	assert.Contains(t, status.Capacity{Used: 0.1, Revisions: 20_000}.Warning(), "never been compacted")
}
