package client

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
)

// certificate borrows httptest's, which is for 127.0.0.1 and signs itself.
func certificate(t *testing.T) (cert, key []byte) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

func TestTLS(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	certFile, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(certFile, cert, 0o600))
	require.NoError(t, os.WriteFile(keyFile, key, 0o600))
	e := Endpoint{Address: freeAddress(t), Files: map[string][]byte{"ca.pem": append([]byte("\ufeff"), cert...)}, Secrets: map[string]string{"CA": string(cert)}}
	_, port, _ := net.SplitHostPort(e.Address)
	serve(t, e.Address, exec.Command("redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", port, "--save", "",
		"--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no"))
	for options, want := range map[string]oracle.Type{
		`{"tls": {"ca": "ca.pem"}}`:                         oracle.Ok,
		`{"tls": {"ca": {"env": "CA"}}}`:                    oracle.Ok,
		`{"tls": {"insecure": true, "server_name": "x.y"}}`: oracle.Ok,
		`{"tls": {"ca": "ca.pem", "server_name": "x.y"}}`:   oracle.Fail,
		`{}`: oracle.Fail,
	} {
		require.Equal(t, want, do(t, open(t, "redis", options, e), "write", "k0", "1").Type, options)
	}

	e.Address = startEtcd(t, "https", "--cert-file", certFile, "--key-file", keyFile)
	must(t, open(t, "etcd", `{"tls": {"ca": "ca.pem"}}`, e), "write", "k0", "1")
	require.Equal(t, "null", must(t, open(t, "http", `{`+plainHTTP+`, "tls": {"ca": "ca.pem"}}`, e), "read", "k0", ""))

	require.ErrorContains(t, CheckTLS(&etcdOptions{secured: secured{&tlsOptions{CA: Secret{text: "other.pem"}}}}, nil, e.Files), "other.pem holds no certificate")
	require.ErrorContains(t, (&tlsOptions{}).validate(), "either ca")
}

func TestRedactor(t *testing.T) {
	hide := Redactor(map[string]string{"AUTH": "Bearer 0123456789", "P": `a"b/c`, "LONG": `a"b/cd`, "EMPTY": ""}).Replace
	require.Equal(t, "[AUTH], [AUTH], Bearer, [P], [P], [P], [LONG]", hide(`Bearer 0123456789, 0123456789, Bearer, a"b/c, a\"b/c, a%22b%2Fc, a"b/cd`))
}
