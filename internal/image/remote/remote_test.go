package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/pkg/schema"
)

// isolate hides the logins of whoever runs the test, and returns the new home.
func isolate(t *testing.T) (home string) {
	t.Helper()
	home = t.TempDir()
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, home)
	}
	for _, variable := range []string{"DOCKER_CONFIG", "REGISTRY_AUTH_FILE", loginsVariable} {
		t.Setenv(variable, "")
	}
	return home
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func writeConfig(t *testing.T, format string, args ...any) (path string) {
	t.Helper()
	return write(t, filepath.Join(dockerFolder(), "config.json"), fmt.Sprintf(format, args...))
}

// puller is a Client that hardly waits, and keeps its notes but for steps.
type puller struct {
	*Client
	t      *testing.T
	ctx    context.Context
	cancel context.CancelFunc
	notes  []string
	noted  func()
}

func newPuller(t *testing.T) *puller {
	p := &puller{Client: NewClient(), t: t, noted: func() {}}
	p.ctx, p.cancel = context.WithCancel(t.Context())
	p.patience.firstWait = time.Millisecond
	t.Cleanup(p.Close)
	return p
}

func (p *puller) find(name, platform string) (*Image, error) {
	return p.Find(p.ctx, name, platform, progress.Start("x", func(note string) {
		if _, _, isStep := progress.Parse(note); !isStep {
			p.notes = append(p.notes, strings.TrimPrefix(note, "pulling x: "))
			p.noted()
		}
	}))
}

// pull returns the archive of each layer.
func (p *puller) pull(name string) (archives [][]byte, err error) {
	image, err := p.find(name, "")
	if err != nil {
		return nil, err
	}
	return p.read(image)
}

func (p *puller) read(image *Image) (archives [][]byte, err error) {
	layers, err := image.Content.Layers()
	require.NoError(p.t, err)
	for _, layer := range layers {
		stream, err := layer.Uncompressed()
		if err != nil {
			return nil, err
		}
		archive, err := io.ReadAll(stream)
		if _ = stream.Close(); err != nil {
			return nil, err
		}
		archives = append(archives, archive)
	}
	return archives, nil
}

func (p *puller) mustPull(name string) [][]byte {
	p.t.Helper()
	archives, err := p.pull(name)
	require.NoError(p.t, err)
	return archives
}

func (p *puller) refusal(name string) (why schema.Reason) {
	p.t.Helper()
	_, err := p.pull(name)
	require.ErrorAs(p.t, err, &why)
	assert.Equal(p.t, schema.Inconclusive, why.Code.Verdict())
	return why
}

func TestSpellingsOfANameHaveOneForm(t *testing.T) {
	sum := "@sha256:" + strings.Repeat("a", 64)
	for name, want := range map[string]string{
		"redis": "docker.io/library/redis:latest", "index.docker.io/library/redis:7": "docker.io/library/redis:7",
		"localhost:5000/app:1" + sum: "localhost:5000/app" + sum,
	} {
		ref, err := Parse(name)
		require.NoError(t, err)
		assert.Equal(t, want, ref.String())
	}
	for _, name := range []string{"", "Redis", "app@sha256:abc", "app@sha512:" + strings.Repeat("a", 128)} {
		_, err := Parse(name)
		assert.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, schema.HostError).Code, name)
	}
}
