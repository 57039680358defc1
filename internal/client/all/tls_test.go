package all

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/clienttest"
	"github.com/thesis/thesis/internal/client/etcd"
	"github.com/thesis/thesis/internal/client/http"
	"github.com/thesis/thesis/internal/client/redis"
	"github.com/thesis/thesis/internal/workload/register"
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
	e := client.Endpoint{Address: clienttest.FreeAddress(t), Files: map[string][]byte{"ca.pem": append([]byte("\ufeff"), cert...)}, Secrets: map[string]string{"CA": string(cert)}}
	_, port, _ := net.SplitHostPort(e.Address)
	clienttest.Serve(t, e.Address, exec.Command("redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", port, "--save", "",
		"--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no"))
	for options, want := range map[string]oracle.Type{
		`{"tls": {"ca": "ca.pem"}}`:                         oracle.Ok,
		`{"tls": {"ca": {"env": "CA"}}}`:                    oracle.Ok,
		`{"tls": {"insecure": true, "server_name": "x.y"}}`: oracle.Ok,
		`{"tls": {"ca": "ca.pem", "server_name": "x.y"}}`:   oracle.Fail,
		`{}`: oracle.Fail,
	} {
		require.Equal(t, want, clienttest.Do(t, clienttest.Open(t, redis.Type, options, e), register.Write, "k0", "1").Type, options)
	}

	e.Address = clienttest.StartEtcd(t, "https", "--cert-file", certFile, "--key-file", keyFile)
	clienttest.Must(t, clienttest.Open(t, etcd.Type, `{"tls": {"ca": "ca.pem"}}`, e), register.Write, "k0", "1")
	require.Equal(t, "null", clienttest.Must(t, clienttest.Open(t, http.Type, strings.TrimSuffix(plainHTTP, "}")+`, "tls": {"ca": "ca.pem"}}`, e), register.Read, "k0", ""))

	other, err := etcd.Type.With([]byte(`{"tls": {"ca": "other.pem"}}`))
	require.NoError(t, err)
	require.ErrorContains(t, client.CheckTLS(other, nil, e.Files), "other.pem holds no certificate")
	require.ErrorContains(t, (&client.TLS{}).Validate(), "either ca")
}
