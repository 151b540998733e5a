package sqlstore_test

import (
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/tag"
)

func (d database) try(name string, fields tag.Fields) (tag.Tag, error) {
	t, err := tag.New(name, fields)
	require.NoError(d.t, err)
	return d.Add(d.t.Context(), t)
}

func (d database) change(name string, fields tag.Fields) error {
	_, err := d.Change(d.t.Context(), name, fields)
	return err
}

func (d database) remove(name string) error { return d.Remove(d.t.Context(), name) }
