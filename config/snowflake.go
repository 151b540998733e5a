package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/frond-id/frond/service/snowflake"
)

// The places where nodes keep their worker slots.
const (
	RegistryEtcd     = "etcd"
	RegistryDatabase = "database"
)

// Snowflake is the settings of snowflake IDs. A nil field is unset.
type Snowflake struct {
	Layout      snowflake.Layout
	Business    map[string]int64
	Datacenter  *int64
	WorkerID    *int64
	WorkerRange *snowflake.Pool
	Reserve     time.Duration
	MaxSkew     time.Duration
	// Registry is empty on a node that shares its slot with no other.
	Registry string
}

// pool returns the slots that the node may hold.
func (s Snowflake) pool() (snowflake.Pool, error) {
	layout := s.Layout
	if err := s.checkBusiness(); err != nil {
		return snowflake.Pool{}, err
	}
	var datacenter int64
	switch {
	case s.Datacenter == nil && layout.DatacenterBits > 0:
		return snowflake.Pool{}, fmt.Errorf("snowflake.datacenter (FROND_SNOWFLAKE_DATACENTER) is required, from 0 to %d: the layout has datacenter bits", 1<<layout.DatacenterBits-1)
	case s.Datacenter != nil:
		if datacenter = *s.Datacenter; datacenter >= 1<<layout.DatacenterBits {
			return snowflake.Pool{}, tooWide("snowflake.datacenter", datacenter, layout.DatacenterBits)
		}
	}

	workers := snowflake.Pool{Last: 1<<layout.WorkerBits - 1}
	if s.WorkerRange != nil {
		if s.WorkerRange.Last > workers.Last {
			return snowflake.Pool{}, tooWide("snowflake.worker_range", s.WorkerRange.Last, layout.WorkerBits)
		}
		workers = *s.WorkerRange
	}
	if s.WorkerID != nil {
		switch id := *s.WorkerID; {
		case id >= 1<<layout.WorkerBits:
			return snowflake.Pool{}, tooWide("snowflake.worker_id", id, layout.WorkerBits)
		case id < workers.First || id > workers.Last:
			return snowflake.Pool{}, fmt.Errorf("snowflake.worker_id %d is outside snowflake.worker_range %d-%d", id, workers.First, workers.Last)
		default:
			workers = snowflake.Pool{First: id, Last: id}
		}
	}
	return snowflake.Pool{First: layout.Slot(datacenter, workers.First), Last: layout.Slot(datacenter, workers.Last)}, nil
}

func (s Snowflake) checkBusiness() error {
	if (s.Layout.BusinessBits > 0) != (len(s.Business) > 0) {
		return errors.New("snowflake.business and snowflake.business_bits go together")
	}
	for key, code := range s.Business {
		if code >= 1<<s.Layout.BusinessBits {
			return tooWide(fmt.Sprintf("snowflake.business, for %q", key), code, s.Layout.BusinessBits)
		}
	}
	return nil
}

func tooWide(setting string, value int64, bits int) error {
	return fmt.Errorf("%s: %d does not fit the layout's %d bits, which hold up to %d", setting, value, bits, 1<<bits-1)
}

func parseLayout(text string) (snowflake.Layout, error) {
	layout, known := snowflake.Named(strings.ToLower(text))
	if !known {
		return layout, errors.New("must be leaf, twitter, shardingsphere or js53")
	}
	return layout, nil
}

func parseEpoch(text string) (int64, error) {
	// Eleven digits or fewer are before March 1973, and far more likely seconds
	// or a date without hyphens.
	if ms, err := parseNumber(text); err == nil && (ms == 0 || ms >= 1e11) {
		return ms, nil
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1))
	if err != nil {
		return 0, errors.New("must be Unix milliseconds, or RFC 3339 with a zone, such as 2016-11-01T00:00:00+08:00")
	}
	return t.UnixMilli(), nil
}

func parseBits(text string) (int, error) {
	bits, err := strconv.ParseUint(text, 10, 6)
	if err != nil {
		return 0, errors.New("must be a count of bits, from 0 to 63")
	}
	return int(bits), nil
}

func parseReserve(text string) (time.Duration, error) {
	reserve, err := parseDuration(text)
	if reserve > snowflake.MostAhead {
		err = fmt.Errorf("may be %s at most", snowflake.MostAhead)
	}
	return reserve, err
}

func parseWorkerRange(text string) (snowflake.Pool, error) {
	firstText, lastText, _ := strings.Cut(text, "-")
	first, firstErr := parseNumber(strings.TrimSpace(firstText))
	last, lastErr := parseNumber(strings.TrimSpace(lastText))
	if firstErr != nil || lastErr != nil || first > last {
		return snowflake.Pool{}, errors.New("must be the first and last worker ID, such as 512-1023")
	}
	return snowflake.Pool{First: first, Last: last}, nil
}

func parseBusiness(text string) (map[string]int64, error) {
	codes := map[string]int64{}
	for _, pair := range splitList(text) {
		key, codeText, _ := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		code, err := parseNumber(strings.TrimSpace(codeText))
		if err != nil || key == "" {
			return nil, errors.New("must be keys and their codes, such as order=1,user=2")
		}
		if _, repeated := codes[key]; repeated {
			return nil, fmt.Errorf("has the key %q twice", key)
		}
		codes[key] = code
	}
	return codes, nil
}
