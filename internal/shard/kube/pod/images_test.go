package pod

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

func TestOnlyThePinnedSystemIsAccepted(t *testing.T) {
	found := schema.System{
		Digest: schema.Digest{1}, Services: []schema.ServiceDigest{{Name: "db", Digest: schema.Digest{2}}},
	}
	images := func(name string, digest byte) map[string]schema.ServiceDigest {
		return map[string]schema.ServiceDigest{name: {Digest: schema.Digest{digest}}}
	}
	require.NoError(t, Pins{Images: images("db", 2), System: found.Digest}.Check(found))
	require.NoError(t, Pins{Images: images("db", 2)}.Check(found))
	require.ErrorContains(t, Pins{Images: images("db", 3)}.Check(found), "the image of db")
	require.ErrorContains(t, Pins{Images: images("web", 2)}.Check(found), "the image of web")
	require.ErrorContains(t, Pins{Images: images("db", 2), System: schema.Digest{3}}.Check(found), "on the client")
}

func TestAPodTrustsThePublicAuthoritiesThoughItsClientNamesNone(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, Pins{Authorities: map[string][]byte{"localhost:1": nil}}.writeAuthorities(dir))
	written, err := os.ReadFile(filepath.Join(dir, "certs.d", "localhost:1", "ca.crt"))
	require.NoError(t, err)
	require.True(t, x509.NewCertPool().AppendCertsFromPEM(written))
}
