package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/internal/testbed"
	"github.com/frond-id/frond/service/access"
)

// reloaderOf returns a reloader of a file of settings, and a way to rewrite the file.
func reloaderOf(t *testing.T, text string) (*reloader, func(string), *observer.ObservedLogs) {
	dir := t.TempDir()
	path := filepath.Join(dir, "frond.yaml")
	write := func(text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	write(text)
	core, logs := observer.New(zap.ErrorLevel)
	n := &openedNode{log: zap.New(core), adminToken: "boss"}
	var err error
	n.settings, err = config.Load(pflag.NewFlagSet("", pflag.ContinueOnError), []string{"FROND_CONFIG=" + path, "FROND_ADMIN_TOKEN=boss"})
	require.NoError(t, err)
	n.serving, err = n.settings.ForServing()
	require.NoError(t, err)
	n.dir, err = datadir.At(dir)
	require.NoError(t, err)
	return newReloader(n, zap.NewAtomicLevel()), write, logs
}

func TestChangedTokensComeIntoForceAndHalfAFileDoesNot(t *testing.T) {
	r, write, logs := reloaderOf(t, "client_tokens: old")
	gets := func(token string) bool { return r.keyring.Caller(token, access.Get).Can(access.Get) }

	write("client_tokens: ne")
	r.look(false)
	write("client_tokens: new")
	r.look(false)
	assert.True(t, gets("old") && !gets("ne") && !gets("new"))
	r.look(false)
	assert.True(t, gets("new") && !gets("old"))

	for _, bad := range []string{"client_tokens: [", "client_tokens: boss", ""} {
		write(bad)
		for range 4 {
			r.look(false)
		}
		assert.True(t, gets("new") && !gets(""), bad)
		assert.Len(t, logs.TakeAll(), 1, bad)
	}

	write("log.level: debug")
	r.look(true)
	assert.True(t, gets(""))
	assert.Equal(t, zap.DebugLevel, r.level.Level())
}

func TestCertificateFollowsItsSettingToAnotherFile(t *testing.T) {
	bed := testbed.New(t)
	setting := func(c testbed.Certificates) string { return "tls: {cert: " + c.Cert + ", key: " + c.Key + "}" }
	r, write, logs := reloaderOf(t, setting(bed.NewCertificates()))
	secure := r.serverTLS()
	first, _ := secure.GetCertificate(nil)

	for _, bad := range []string{"", "tls: {cert: none, key: none}"} {
		write(bad)
		r.look(true)
		kept, _ := secure.GetCertificate(nil)
		assert.Same(t, first, kept)
		assert.Len(t, logs.TakeAll(), 1)
	}
	write(setting(bed.NewCertificates()))
	r.look(true)
	second, _ := secure.GetCertificate(nil)
	assert.False(t, first.Leaf.Equal(second.Leaf))
}
