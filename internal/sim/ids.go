package sim

import (
	"context"
	"strconv"
	"strings"
)

// Take returns count IDs of a tag whose IDs are numbers.
func (r *Run) Take(name string, count int) ([]int64, error) {
	text, err := r.text(name, count)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, count)
	for i, field := range strings.Fields(string(text)) {
		if ids[i], err = strconv.ParseInt(field, 10, 64); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (r *Run) text(name string, count int) ([]byte, error) {
	if count == 1 {
		return r.Catalog.AppendNext(context.Background(), nil, name)
	}
	batch, err := r.Catalog.Take(context.Background(), name, int64(count))
	if err != nil {
		return nil, err
	}
	return batch.Append(nil, count, " "), nil
}

// Snowflakes returns count snowflake IDs.
func (r *Run) Snowflakes(key string, count int) (ids []int64, err error) {
	if count == 1 {
		id, err := r.Generator.Next(context.Background(), key)
		return []int64{id}, err
	}
	ranges, err := r.Generator.Take(context.Background(), key, int64(count), nil)
	for _, run := range ranges {
		for id := run.Start; id < run.End; id++ {
			ids = append(ids, id)
		}
	}
	return ids, err
}
