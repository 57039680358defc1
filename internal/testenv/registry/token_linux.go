package registry

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const serviceName = "test"

// issuer is a token server, whose certificate the registry trusts.
type issuer struct {
	key         *ecdsa.PrivateKey
	certificate []byte
}

func newIssuer(t testing.TB) *issuer {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	return &issuer{key, certificate}
}

func (i *issuer) root() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.certificate}))
}

// grant is what a token allows in one repository.
type grant struct {
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	Actions []string `json:"actions"`
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, known := r.BasicAuth()
	switch {
	case r.Method != http.MethodGet:
		// A client that tried OAuth asks again with GET.
		http.NotFound(w, r)
		return
	case known && (user != User || password != Password):
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	var grants []grant
	for _, scope := range r.URL.Query()["scope"] {
		name, _, _ := strings.Cut(strings.TrimPrefix(scope, "repository:"), ":")
		if known || strings.HasPrefix(name, "public/") {
			grants = append(grants, grant{"repository", name, []string{"pull"}})
		}
	}
	fmt.Fprintf(w, `{"token":%q}`, i.sign(grants...))
}

// sign makes a JSON Web Token.
func (i *issuer) sign(grants ...grant) string {
	encode := base64.RawURLEncoding.EncodeToString
	header, _ := json.Marshal(map[string]any{"typ": "JWT", "alg": "ES256", "x5c": [][]byte{i.certificate}})
	claims, _ := json.Marshal(map[string]any{
		"iss": serviceName, "aud": serviceName, "exp": time.Now().Add(time.Hour).Unix(), "access": grants,
	})
	signed := encode(header) + "." + encode(claims)
	sum := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, i.key, sum[:])
	if err != nil {
		panic(err)
	}
	return signed + "." + encode(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
}
