package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"time"
)

// TLSFiles names the PEM files of one TLS setting.
type TLSFiles struct{ CA, Cert, Key string }

// Load reads the files, and returns nil if there are none. keys is the start of
// their settings' names. Each handshake looks at the certificate's files again,
// so a renewal takes effect at once.
func (f TLSFiles) Load(keys string) (*tls.Config, error) {
	if f == (TLSFiles{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.Cert != "" || f.Key != "" {
		pair := &keyPair{files: f, keys: keys}
		if err := pair.read(); err != nil {
			return nil, err
		}
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.latest(), nil }
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.latest(), nil }
	}
	if f.CA != "" {
		pem, err := readText(f.CA)
		if err != nil {
			return nil, fmt.Errorf("%sca: %w", keys, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("%sca: %s holds no PEM certificate", keys, f.CA)
		}
	}
	return config, nil
}

// Check says why the certificate, if there is one, cannot be used now.
func (f TLSFiles) Check(keys string) error {
	if f.Cert == "" {
		return nil
	}
	pair := &keyPair{files: f, keys: keys}
	if err := pair.read(); err != nil {
		return err
	}
	return pair.checkDates(pair.good)
}

// CheckCertificates says which of the node's own certificates cannot be read,
// have expired, or are not valid yet.
func (c *Config) CheckCertificates() error {
	return errors.Join(c.TLS.Check("tls."), c.MySQL.TLS.Check("mysql.tls_"), c.Etcd.TLS.Check("etcd.tls_"))
}

// keyPair is the latest good certificate in a pair of files.
type keyPair struct {
	files TLSFiles
	keys  string

	mu        sync.Mutex
	good      *tls.Certificate
	cert, key string // the text of good
}

func (p *keyPair) latest() *tls.Certificate {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.read() // the old one stays, and CheckCertificates tells why
	return p.good
}

func (p *keyPair) read() error {
	if p.files.Cert == "" || p.files.Key == "" {
		return fmt.Errorf("%scert and %[1]skey go together", p.keys)
	}
	cert, certErr := readText(p.files.Cert)
	key, keyErr := readText(p.files.Key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("%scert and %[1]skey: %w", p.keys, err)
	}
	if p.good != nil && cert == p.cert && key == p.key {
		return nil
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return fmt.Errorf("%scert and %[1]skey: %w", p.keys, err)
	}
	if err := p.checkDates(&pair); err != nil && p.good != nil {
		return err
	}
	p.good, p.cert, p.key = &pair, cert, key
	return nil
}

func (p *keyPair) checkDates(pair *tls.Certificate) error {
	switch leaf, now := pair.Leaf, time.Now(); {
	case now.After(leaf.NotAfter):
		return fmt.Errorf("%scert: %s expired at %s; renew it", p.keys, p.files.Cert, leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("%scert: %s is not valid until %s; check the clock", p.keys, p.files.Cert, leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}
