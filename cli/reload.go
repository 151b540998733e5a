package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"os"
	"reflect"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/service/access"
)

// lookInterval is how often the files of tokens and certificates are read.
const lookInterval = 2 * time.Second

// reloader keeps the tokens, the certificate and the log level in step with
// their files.
type reloader struct {
	settings *config.Config
	// generated returns the admin token in the data directory, if there is one.
	generated func() (string, error)
	level     zap.AtomicLevel
	log       *zap.Logger

	keyring *access.Keyring
	// inForce is what the keyring holds, and seen what the latest look found.
	inForce, seen access.Tokens
	files         config.TLSFiles
	secure        atomic.Pointer[tls.Config]
	complaint     string
}

func newReloader(n *openedNode, level zap.AtomicLevel) *reloader {
	tokens := tokensOf(n.settings, n.adminToken)
	r := &reloader{
		settings: n.settings, generated: n.dir.Token, level: level, log: n.log,
		keyring: access.NewKeyring(tokens), inForce: tokens, files: n.settings.TLS,
	}
	r.secure.Store(n.serving.ServerTLS)
	return r
}

func tokensOf(settings *config.Config, admin string) access.Tokens {
	return access.Tokens{Admin: admin, Read: settings.ReadToken, Clients: settings.ClientTokens, Named: settings.Tokens}
}

// serverTLS follows tls.cert to another file. It is nil for plain text.
func (r *reloader) serverTLS() *tls.Config {
	if r.secure.Load() == nil {
		return nil
	}
	following := r.secure.Load().Clone()
	following.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return r.secure.Load().GetCertificate(hello)
	}
	return following
}

func (r *reloader) keep(ctx context.Context, hangups <-chan os.Signal) {
	r.complain(r.settings.CheckCertificates(), false)
	for ticks := time.Tick(lookInterval); ; {
		select {
		case <-ticks:
			r.look(false)
		case <-hangups:
			r.log.Info("reading tokens, certificates and the log level again; other settings need a restart")
			r.look(true)
		case <-ctx.Done():
			return
		}
	}
}

// look reads the settings again. asked says that an operator has asked for it.
func (r *reloader) look(asked bool) {
	fresh, err := r.settings.Reload()
	if err == nil {
		r.settings = fresh
		for _, warning := range fresh.Warnings {
			err = errors.Join(err, errors.New(warning))
		}
		err = errors.Join(err, r.followTokens(asked), r.followCertificate())
		if asked {
			r.level.SetLevel(fresh.LogLevel)
		}
	}
	r.complain(errors.Join(err, r.settings.CheckCertificates()), asked)
}

// followTokens may meet a file that is half written. So unless asked, it acts
// only on what it has seen twice, and never lets callers without a token in.
func (r *reloader) followTokens(asked bool) (err error) {
	tokens := tokensOf(r.settings, r.settings.AdminToken)
	if tokens.Admin == "" {
		if tokens.Admin, err = r.generated(); err != nil || tokens.Admin == "" {
			tokens.Admin, err = r.inForce.Admin, errors.Join(err, errors.New("the admin token is gone from its file"))
		}
	}
	settled := asked || reflect.DeepEqual(tokens, r.seen)
	if r.seen = tokens; !settled || reflect.DeepEqual(tokens, r.inForce) {
		return err
	}
	if opened := tokens.Open() &^ r.inForce.Open(); opened != 0 && !asked {
		return errors.Join(err, errors.New("the new tokens would let anyone "+opened.String()+"; send SIGHUP if that is meant"))
	}
	r.inForce = tokens
	r.keyring.Replace(tokens)
	r.log.Info("the tokens have changed")
	return err
}

func (r *reloader) followCertificate() error {
	files := r.settings.TLS
	if files == r.files {
		return nil
	}
	if files.Cert == "" || r.files.Cert == "" {
		return errors.New("turning TLS on or off needs a restart")
	}
	// look logs what is wrong with a certificate.
	if secure, err := files.Load("tls."); err == nil && files.Check("tls.") == nil {
		r.files = files
		r.secure.Store(secure)
	}
	return nil
}

// complain logs a fault once, and not at every look.
func (r *reloader) complain(err error, again bool) {
	complaint := ""
	if err != nil {
		complaint = err.Error()
	}
	if err != nil && (again || complaint != r.complaint) {
		r.log.Error("a file of settings, a token or a certificate is bad; what is in use stays", zap.Error(err))
	}
	r.complaint = complaint
}
