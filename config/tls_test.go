package config

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func TestRenewedCertificateIsUsedAtOnceAndABadOneNever(t *testing.T) {
	bed := testbed.New(t)
	first, expired, renewed := bed.NewCertificates(), bed.NewCertificatesUntil(time.Now().Add(-time.Hour)), bed.NewCertificates()
	c := &Config{Etcd: Etcd{TLS: TLSFiles{Cert: first.Cert, Key: first.Key}}}
	config, err := c.Etcd.TLS.Load("etcd.tls_")
	require.NoError(t, err)
	issuer := func() string {
		asServer, _ := config.GetCertificate(nil)
		asClient, _ := config.GetClientCertificate(nil)
		require.Same(t, asServer, asClient)
		return asServer.Leaf.Issuer.CommonName
	}
	original := issuer()

	require.NoError(t, os.Rename(expired.Cert, first.Cert))
	assert.ErrorContains(t, c.CheckCertificates(), "does not match")
	assert.Equal(t, original, issuer())

	require.NoError(t, os.Rename(expired.Key, first.Key))
	assert.ErrorContains(t, c.CheckCertificates(), "etcd.tls_cert: "+first.Cert+" expired at")
	assert.Equal(t, original, issuer())

	require.NoError(t, os.Rename(renewed.Cert, first.Cert))
	require.NoError(t, os.Rename(renewed.Key, first.Key))
	assert.NoError(t, c.CheckCertificates())
	assert.NotEqual(t, original, issuer())
}
