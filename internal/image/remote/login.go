package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"
	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/thesis/thesis/internal/text"
)

const (
	// hubKey is what the docker command files Docker Hub's credentials under.
	hubKey = "https://index.docker.io/v1/"
	// loginsVariable holds a config.json's `auths`, as CI systems give them.
	loginsVariable = "DOCKER_AUTH_CONFIG"
)

// Login is the account by which a repository is read. It holds secrets.
type Login struct {
	// Repository is REGISTRY/PATH.
	Repository string
	Account    authn.AuthConfig
	// Source is the file, the helper or the variable that gave it.
	Source string
}

// Found reports whether there is an account.
func (l Login) Found() bool { return len(l.secrets()) > 0 }

// IsPodmans reports whether it comes from a file that Podman and Buildah read themselves.
func (l Login) IsPodmans() bool {
	return filepath.Base(l.Source) == "auth.json" || l.Source == os.Getenv("REGISTRY_AUTH_FILE")
}

// AsHelperGives returns the account as a credential helper would.
func (l Login) AsHelperGives() (user, secret string) {
	if l.Account.IdentityToken != "" {
		return tokenUser, l.Account.IdentityToken
	}
	return l.Account.Username, l.Account.Password
}

func (l Login) secrets() []string {
	a := l.Account
	all := []string{a.IdentityToken, a.RegistryToken}
	if a.Password != "" {
		all = append(all, base64.StdEncoding.EncodeToString([]byte(a.Username+":"+a.Password)), a.Password)
	}
	return slices.DeleteFunc(all, func(secret string) bool { return secret == "" })
}

type loginsKey struct{}

// WithLogins makes pulls under the context prefer these logins to the stored ones. It is for a machine that was
// given another's, which then need be in no file or variable.
func WithLogins(ctx context.Context, logins []Login) context.Context {
	return context.WithValue(ctx, loginsKey{}, logins)
}

// LoginFor returns the first login that Docker's settings, or else Podman's, hold for an image. If there is none,
// the error says what could not be read. It never holds a secret.
func LoginFor(ctx context.Context, image string) (Login, error) {
	ref, err := Parse(image)
	if err != nil {
		return Login{}, err
	}
	given, _ := ctx.Value(loginsKey{}).([]Login)
	if i := slices.IndexFunc(given, func(l Login) bool { return l.Repository == ref.Name() }); i >= 0 {
		return given[i], nil
	}
	var first error
	for _, source := range loginSources() {
		login, err := readLogin(ctx, source, ref)
		if login.Repository = ref.Name(); login.Found() {
			return login, nil
		}
		first = cmp.Or(first, err)
	}
	return Login{Repository: ref.Name()}, first
}

// loginSources lists the variable, and then files.
func loginSources() []string {
	sources := []string{loginsVariable}
	if dir := dockerFolder(); dir != "" {
		sources = append(sources, filepath.Join(dir, "config.json"))
	}
	if file := os.Getenv("REGISTRY_AUTH_FILE"); file != "" {
		return append(sources, file)
	}
	running := filepath.Join("/run/containers", strconv.Itoa(os.Getuid()))
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		running = filepath.Join(dir, "containers")
	}
	return append(sources, filepath.Join(running, "auth.json"), userFile("containers/auth.json"))
}

// dockerFolder is empty for a user with no home.
func dockerFolder() string {
	if home, err := os.UserHomeDir(); err == nil {
		return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	}
	return os.Getenv("DOCKER_CONFIG")
}

// userFile is a path under $XDG_CONFIG_HOME, and is empty for a user with no home.
func userFile(name string) string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, name)
	} else if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".config", name)
	}
	return ""
}

func readLogin(ctx context.Context, source string, ref reference.Named) (Login, error) {
	raw := []byte(os.Getenv(loginsVariable))
	if source != loginsVariable {
		var err error
		// As for the docker command, a home that cannot be read holds no settings.
		if raw, err = os.ReadFile(source); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return Login{}, nil
		} else if err != nil {
			return Login{}, fmt.Errorf("the stored logins cannot be read: %w", err)
		}
	}
	file := configfile.New(source)
	// The parser's own error may quote a secret.
	if file.LoadFromReader(bytes.NewReader(text.Decode(raw))) != nil {
		return Login{}, fmt.Errorf("the logins in %s are not valid", source)
	}
	server := reference.Domain(ref)
	if server == hub {
		server = hubKey
	}
	// An entry that is empty exempts a registry from credsStore.
	helper := file.CredentialsStore
	for _, key := range []string{reference.Domain(ref), server} {
		if named, ok := file.CredentialHelpers[key]; ok {
			helper = named
		}
	}
	var failure error
	if helper != "" {
		var login Login
		if login, failure = askHelper(ctx, helper, server, helperTimeout); login.Found() {
			return login, nil
		}
	}
	return Login{Account: storedAccount(file, ref), Source: source}, failure
}

// storedAccount prefers the longest key: Podman may file a login under a part of a registry.
func storedAccount(file *configfile.ConfigFile, ref reference.Named) authn.AuthConfig {
	var keys []string
	for key := ref.Name(); key != "."; key = path.Dir(key) {
		keys = append(keys, key)
	}
	hosts := []string{reference.Domain(ref)}
	if hosts[0] == hub {
		hosts = []string{"index.docker.io", hub, hubServer}
	}
	for _, key := range slices.Sorted(maps.Keys(file.AuthConfigs)) {
		// Docker's keys may be URLs. The path of one says nothing.
		isWhole := strings.Contains(key, "://") || !strings.Contains(strings.TrimSuffix(key, "/"), "/")
		if isWhole && slices.Contains(hosts, credentials.ConvertToHostname(key)) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		stored := file.AuthConfigs[key]
		account := authn.AuthConfig{
			Username: stored.Username, Password: stored.Password,
			IdentityToken: stored.IdentityToken, RegistryToken: stored.RegistryToken,
		}
		if (Login{Account: account}).Found() {
			return account
		}
	}
	return authn.AuthConfig{}
}
