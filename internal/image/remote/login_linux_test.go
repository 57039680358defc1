package remote

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func account(password string) string {
	return fmt.Sprintf(`{"auth": %q}`, base64.StdEncoding.EncodeToString([]byte("user:"+password)))
}

func passwordFor(t *testing.T, image string) string {
	t.Helper()
	login, err := LoginFor(t.Context(), image)
	require.NoError(t, err)
	return login.Account.Password
}

func installHelpers(t *testing.T, scripts map[string]string) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	for name, script := range scripts {
		write(t, filepath.Join(dir, "docker-credential-"+name), "#!/bin/sh\n"+script+"\n")
	}
}

func TestALoginIsFiledUnderAnyOfDockersKeys(t *testing.T) {
	isolate(t)
	writeConfig(t, "\ufeff"+`{"auths": {%q: %s, "https://localhost:1/v2/": %s, "localhost:2": %s,
		"localhost:2/team": %s, "localhost:3/team": %[5]s}}`,
		hubKey, account("hub"), account("url"), account("host"), account("team"))
	for image, want := range map[string]string{
		"redis": "hub", "localhost:1/app": "url", "localhost:2/teams/app": "host", "localhost:2/team/app": "team",
		"localhost:3/other": "", "localhost:11/app": "", "localhost/app": "",
	} {
		assert.Equal(t, want, passwordFor(t, image), image)
	}
}

func TestTheSourcesOfLoginsHaveAnOrder(t *testing.T) {
	home := isolate(t)
	const image = "localhost:1/app"
	auths := func(password string) string { return `{"auths": {"localhost:1": ` + account(password) + "}}" }
	write(t, home+"/containers/auth.json", auths("podman"))
	assert.Equal(t, "podman", passwordFor(t, image))
	t.Setenv("REGISTRY_AUTH_FILE", write(t, home+"/named", auths("named")))
	assert.Equal(t, "named", passwordFor(t, image))
	write(t, home+"/.docker/config.json", auths("docker"))
	assert.Equal(t, "docker", passwordFor(t, image))
	t.Setenv("DOCKER_CONFIG", filepath.Dir(write(t, home+"/other/config.json", auths("other"))))
	assert.Equal(t, "other", passwordFor(t, image))
	t.Setenv(loginsVariable, auths("variable"))
	assert.Equal(t, "variable", passwordFor(t, image))

	given := Login{Repository: image, Account: authn.AuthConfig{Password: "given"}}
	login, err := LoginFor(WithLogins(t.Context(), []Login{given}), image+":7")
	require.NoError(t, err)
	assert.Equal(t, given, login)
}

func TestCredentialHelpersAreAsked(t *testing.T) {
	isolate(t)
	installHelpers(t, map[string]string{
		"store": `read -r server; echo "{\"Username\": \"user\", \"Secret\": \"$1 $server\"}"`,
		"token": `echo '{"Username": "<token>", "Secret": "identity"}'`,
		"empty": "echo credentials not found in native keychain; exit 1",
	})
	writeConfig(t, `{"credsStore": "store", "credHelpers": {"localhost:2": "token", "localhost:3": "empty",
		"localhost:4": ""}, "auths": {"localhost:1": {}, "localhost:4": %s}}`, account("file"))
	assert.Equal(t, "file", passwordFor(t, "localhost:4/app"))
	assert.Equal(t, "get "+hubKey, passwordFor(t, "redis"))
	assert.Equal(t, "get localhost:1", passwordFor(t, "localhost:1/app"))
	assert.Empty(t, passwordFor(t, "localhost:3/app"))
	login, err := LoginFor(t.Context(), "localhost:2/app")
	require.NoError(t, err)
	assert.Equal(t, authn.AuthConfig{IdentityToken: "identity"}, login.Account)
}

func TestBrokenLoginsAreNamedButNotQuoted(t *testing.T) {
	isolate(t)
	installHelpers(t, map[string]string{
		"fails": "echo secret; exit 3", "babbles": "echo secret", "hangs": "exec sleep 600",
	})
	for config, want := range map[string]string{
		`{"credsStore": "fails"}`:                        "docker-credential-fails failed: exit status 3",
		`{"credsStore": "babbles"}`:                      "not JSON",
		`{"auths": {"localhost:1": {"auth": "secret"}}}`: "config.json are not valid",
	} {
		writeConfig(t, "%s", config)
		_, err := LoginFor(t.Context(), "localhost:1/app")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
	_, err := askHelper(t.Context(), "hangs", "localhost:1", 10*time.Millisecond)
	assert.ErrorContains(t, err, "gave no answer in 10ms")
}
