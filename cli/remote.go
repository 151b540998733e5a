package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/frond-id/frond/config"
	"github.com/frond-id/frond/dao/datadir"
	"github.com/frond-id/frond/problem"
)

// remote is the running node that a command calls.
type remote struct {
	settings *config.Config
	base     string
	token    string
	client   http.Client
}

func newRemote(cmd *cobra.Command) (*remote, error) {
	settings, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	base := cmp.Or(settings.URL, localURL(settings, settings.Listen))
	return &remote{settings: settings, base: base, client: http.Client{Timeout: 10 * time.Second}}, nil
}

// pin makes the remote accept only the certificate in tls.cert, which seldom
// names the loopback address, and so is compared whole.
func (r *remote) pin() error {
	if r.settings.URL != "" {
		return nil
	}
	own, err := r.settings.TLS.Load("tls.")
	if own == nil {
		return err
	}
	r.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection is stricter
		VerifyConnection: func(state tls.ConnectionState) error {
			if pair, _ := own.GetCertificate(nil); !state.PeerCertificates[0].Equal(pair.Leaf) {
				return errors.New("the node's certificate is not the one in tls.cert")
			}
			return nil
		},
	}}
	return nil
}

// newAdmin returns a remote with the admin token, or failing that the read token.
func newAdmin(cmd *cobra.Command) (*remote, error) {
	r, err := newRemote(cmd)
	if err == nil {
		err = r.pin()
	}
	if err != nil {
		return nil, err
	}
	if r.token = r.settings.AdminToken; r.token != "" {
		return r, nil
	}
	dir, err := datadir.At(r.settings.DataDir)
	if err != nil {
		return nil, err
	}
	if r.token, err = dir.Token(); r.token == "" && err == nil {
		if r.token = r.settings.ReadToken; r.token == "" {
			err = fmt.Errorf("there is no %s; set FROND_ADMIN_TOKEN, or FROND_DATA_DIR to the node's data directory", dir.TokenPath())
		}
	}
	return r, err
}

// call returns the body of a successful answer.
func (r *remote) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no node answers at %s (%w); start one, or set FROND_URL", request.URL.Host, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }() // nothing was written to it
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, problem.Read(response)
	}
	return io.ReadAll(response.Body)
}

// callJSON returns the decoded answer of a successful call.
func callJSON[T any](ctx context.Context, r *remote, method, path string, body []byte) (answer T, err error) {
	data, err := r.call(ctx, method, path, body)
	if err == nil && json.Unmarshal(data, &answer) != nil {
		err = fmt.Errorf("what answers at %s is not Frond", r.base)
	}
	return answer, err
}

func newHealth() *cobra.Command {
	cmd := &cobra.Command{
		Use: "health", Short: "Exit 0 if the local node is ready", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			node, err := newRemote(cmd)
			if err != nil {
				return err
			}
			if node.settings.URL == "" {
				// No token is sent, and a renewal that is half done must not fail a probe.
				node.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // as above
			}
			if _, err = node.call(cmd.Context(), http.MethodGet, "/readyz", nil); err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "ready")
			}
			return err
		},
	}
	config.AddFlags(cmd.Flags(), "url", "listen", "tls.")
	return cmd
}
