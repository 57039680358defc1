package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/docker/docker/client"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/auth"
	"github.com/moby/buildkit/session/filesync"
	"github.com/moby/buildkit/session/secrets/secretsprovider"
	"github.com/moby/buildkit/session/sshforward/sshprovider"
	"github.com/tonistiigi/fsutil"
	fstypes "github.com/tonistiigi/fsutil/types"
	"google.golang.org/grpc"

	"github.com/thesis/thesis/pkg/schema"
)

const (
	// BuildKit finds the Dockerfile under these names, wherever the user has it.
	dockerfileFolder, sentDockerfile = "dockerfile", "Dockerfile"
	// hubHost is Docker Hub, as BuildKit names it.
	hubHost = "registry-1.docker.io"
)

// newSession makes what BuildKit calls back for files, credentials, secrets and SSH agents.
func (e *Engine) newSession(ctx context.Context, j *job) (*session.Session, error) {
	var agents []sshprovider.AgentConfig
	for _, agent := range j.SSH {
		agents = append(agents, sshprovider.AgentConfig{ID: agent.ID, Paths: []string{agent.Path}})
	}
	ssh, err := sshprovider.NewSSHAgentProvider(agents)
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("build.ssh: %v", err).
			Try("name a private key that has no passphrase, or add the key to ssh-agent and use `ssh: [default]`")
	}
	// The context has been filtered already, so its own ignore file must not be applied as well.
	folders := filesync.StaticDirSource{
		dockerfileFolder: texts{sentDockerfile: j.text, sentDockerfile + ignoreName: []byte("#\n")},
	}
	for name, f := range j.folders {
		folders[name] = f
	}
	// BuildKit keeps one copy of the folders for each key.
	s, err := session.NewSession(ctx, schema.Sum([]byte("thesis "+j.Context)).String())
	if err != nil {
		return nil, err
	}
	s.Allow(filesync.NewFSSyncProvider(folders))
	s.Allow(secretsprovider.FromMap(j.secrets))
	s.Allow(ssh)
	s.Allow(&logins{engine: e, say: j.log.say, known: map[string]*auth.CredentialsResponse{}})
	return s, nil
}

func (e *Engine) dialSession(ctx context.Context, protocol string, header map[string][]string) (net.Conn, error) {
	return Ask(ctx, e, "opening a session", func(ctx context.Context, _ *client.Client) (net.Conn, error) {
		return e.upgrade(ctx, "/session", protocol, header)
	})
}

// logins gives BuildKit the credentials for a registry. The engine fetches tokens
// itself, as for a pull: it may reach a registry that this machine cannot.
type logins struct {
	auth.UnimplementedAuthServer
	engine *Engine
	say    func(string)

	mu    sync.Mutex
	known map[string]*auth.CredentialsResponse
}

// Register implements session.Attachable.
func (l *logins) Register(server *grpc.Server) { auth.RegisterAuthServer(server, l) }

// Credentials implements auth.AuthServer. It asks a credential helper once.
func (l *logins) Credentials(_ context.Context, request *auth.CredentialsRequest) (*auth.CredentialsResponse, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := request.Host
	if key == hubHost {
		key = hubKey
	}
	if l.known[key] == nil {
		stored, err := l.engine.config.GetAuthConfig(key)
		if err != nil {
			// A public image needs none.
			l.say(fmt.Sprintf("reading the credentials for %s: %v", key, err))
		}
		l.known[key] = &auth.CredentialsResponse{Username: stored.Username, Secret: stored.Password}
		if stored.IdentityToken != "" {
			l.known[key] = &auth.CredentialsResponse{Secret: stored.IdentityToken}
		}
	}
	return l.known[key], nil
}

// texts is a folder in memory, by its files' names. It is an fsutil.FS.
type texts map[string][]byte

// Walk implements fsutil.FS.
func (t texts) Walk(_ context.Context, target string, visit fs.WalkDirFunc) error {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if target != "" && target != "/" && target != name {
			continue
		}
		stat := &fstypes.Stat{Path: name, Mode: 0o644, Size: int64(len(t[name])), ModTime: time.Now().UnixNano()}
		if err := visit(name, &fsutil.DirEntryInfo{Stat: stat}, nil); errors.Is(err, fs.SkipDir) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Open implements fsutil.FS.
func (t texts) Open(name string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(t[name])), nil
}
