package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificates are the PEM files of a new authority and of one certificate that
// it signed, good for a server at 127.0.0.1 and for a client.
type Certificates struct {
	CA, Cert, Key string

	authority *x509.Certificate
}

// NewCertificates creates an authority that nothing else trusts.
func (b *Bed) NewCertificates() Certificates {
	b.owner.Helper()
	return b.NewCertificatesUntil(time.Now().Add(24 * time.Hour))
}

// NewCertificatesUntil is NewCertificates with the end of their 48 hours given.
func (b *Bed) NewCertificatesUntil(end time.Time) Certificates {
	b.owner.Helper()
	dir := b.NewDir("tls")
	write := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name)
		b.must(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600), "write "+name)
		return path
	}
	authority, authorityKey := b.issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: uniqueName("authority")},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, end, nil, nil)
	leaf, leafKey := b.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, end, authority, authorityKey)
	keyDER, err := x509.MarshalPKCS8PrivateKey(leafKey)
	b.must(err, "encode a key")
	return Certificates{
		CA:        write("ca.pem", "CERTIFICATE", authority.Raw),
		Cert:      write("cert.pem", "CERTIFICATE", leaf.Raw),
		Key:       write("key.pem", "PRIVATE KEY", keyDER),
		authority: authority,
	}
}

// issue gives template a new key. Without a parent it signs itself.
func (b *Bed) issue(template *x509.Certificate, end time.Time, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
	b.owner.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	b.must(err, "generate a key")
	if parent == nil {
		parent, parentKey = template, key
	}
	template.NotBefore, template.NotAfter = end.Add(-48*time.Hour), end
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	b.must(err, "sign a certificate")
	certificate, err := x509.ParseCertificate(der)
	b.must(err, "parse a certificate")
	return certificate, key
}

// ClientConfig trusts the authority and no other.
func (c Certificates) ClientConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(c.authority)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}
