package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/thesis/thesis/internal/text"
)

// Secured is embedded in the options of each client that can use TLS.
type Secured struct {
	TLS *TLS `json:"tls"`
}

// TLS holds each PEM as a file of the project, or as {env: NAME}.
type TLS struct {
	CA         Secret `json:"ca,omitzero"`
	Cert       Secret `json:"cert,omitzero"`
	Key        Secret `json:"key,omitzero"`
	ServerName string `json:"server_name,omitempty"`
	Insecure   bool   `json:"insecure,omitempty"`
}

func (s Secured) tls() *TLS { return s.TLS }

func tlsOf(o Options) *TLS {
	if s, ok := o.(interface{ tls() *TLS }); ok {
		return s.tls()
	}
	return nil
}

// TLSFiles lists the project's files that a client's TLS needs.
func TLSFiles(o Options) (paths []string) {
	if t := tlsOf(o); t != nil {
		for _, pem := range []Secret{t.CA, t.Cert, t.Key} {
			if pem.text != "" {
				paths = append(paths, pem.text)
			}
		}
	}
	return paths
}

// CheckTLS refuses certificates and keys that cannot be used.
func CheckTLS(o Options, secrets map[string]string, files map[string][]byte) error {
	_, err := tlsOf(o).Config(Endpoint{Secrets: secrets, Files: files})
	return err
}

// Validate refuses settings that cannot work. Like the other methods, it takes nil for no TLS.
func (t *TLS) Validate() error {
	switch {
	case t == nil:
	case t.Insecure == (t.CA != Secret{}):
		return errors.New("tls needs either ca, the file that signed the nodes' certificates, or insecure: true")
	case (t.Cert == Secret{}) != (t.Key == Secret{}):
		return errors.New("tls needs both cert and key, or neither")
	case strings.Contains(t.CA.text+t.Cert.text+t.Key.text, "-----BEGIN"):
		return errors.New("tls takes the names of files, or {env: NAME}, and not their contents")
	}
	return nil
}

// Config returns nil if there is no TLS.
func (t *TLS) Config(e Endpoint) (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	pem := func(s Secret) []byte {
		return text.Decode([]byte(cmp.Or(string(e.Files[s.text]), e.Secrets[s.env])))
	}
	host, _, _ := net.SplitHostPort(e.Address)
	config := &tls.Config{ServerName: cmp.Or(t.ServerName, host), InsecureSkipVerify: t.Insecure, RootCAs: x509.NewCertPool()}
	if !t.Insecure && !config.RootCAs.AppendCertsFromPEM(pem(t.CA)) {
		return nil, fmt.Errorf("tls: %s holds no certificate in PEM form", cmp.Or(t.CA.text, t.CA.env))
	}
	if t.Cert != (Secret{}) {
		pair, err := tls.X509KeyPair(pem(t.Cert), pem(t.Key))
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", cmp.Or(t.Cert.text, t.Cert.env), cmp.Or(t.Key.text, t.Key.env), err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Secure returns the endpoint with a Dial that also shakes hands.
func (t *TLS) Secure(e Endpoint, protocols ...string) (Endpoint, error) {
	base, err := t.Config(e)
	if base == nil {
		return e, err
	}
	dial := e.Dial
	e.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		plain, err := dial(ctx, address)
		if err != nil {
			return nil, err
		}
		config := base.Clone()
		host, _, _ := net.SplitHostPort(address)
		config.ServerName, config.NextProtos = cmp.Or(t.ServerName, host), protocols
		conn := tls.Client(plain, config)
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, Cause(err)
		}
		return conn, nil
	}
	return e, nil
}
