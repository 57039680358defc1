package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"

	"github.com/thesis/thesis/internal/child"
	saved "github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// commandSilence is how long a build, a pull or a copy may go without a word, as on an engine.
	commandSilence = buildSilence * defaultTimeout
	// lookupSilence is how long a command may take to find an image. It waits while another locks its storage.
	lookupSilence = defaultTimeout
	maxAnswer     = 64 << 10
)

// Command is Podman or Buildah, used through its command and with no socket.
type Command struct {
	// Name is "podman" or "buildah".
	Name, Path string
}

// FindCommand looks on PATH. It runs nothing.
func FindCommand() (_ Command, found bool) {
	for _, name := range []string{"podman", "buildah"} {
		if path, err := exec.LookPath(name); err == nil {
			return Command{name, path}, true
		}
	}
	return Command{}, false
}

// call is one run of a Command.
type call struct {
	args, env      []string
	stdout, stderr io.Writer
	silence        time.Duration
}

// writerFunc is a pointer, so that exec sees when both streams go to one.
type writerFunc struct{ write func([]byte) }

func (w *writerFunc) Write(p []byte) (int, error) { w.write(p); return len(p), nil }

func (c Command) run(ctx context.Context, with call) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(with.silence, func() { cancel(fmt.Errorf("it said nothing for %s", with.silence)) })
	defer timer.Stop()
	cmd := exec.CommandContext(ctx, c.Path, with.args...)
	cmd.Env = append(os.Environ(), with.env...)
	cmd.Stderr = io.MultiWriter(with.stderr, &writerFunc{func([]byte) { timer.Reset(with.silence) }})
	cmd.Stdout = cmp.Or(with.stdout, cmd.Stderr)
	if err := child.Run(cmd); err != nil {
		return fmt.Errorf("%s %s: %w", c.Name, with.args[0], cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// ask returns what a command prints. Its error has the command's last words.
func (c Command) ask(ctx context.Context, silence time.Duration, args ...string) (string, error) {
	return c.askWith(ctx, call{args: args, silence: silence})
}

func (c Command) askWith(ctx context.Context, with call) (string, error) {
	stdout, stderr := child.Buffer{Limit: maxAnswer}, child.Buffer{Limit: maxAnswer}
	with.stdout, with.stderr = &stdout, &stderr
	err := c.run(ctx, with)
	if said := strings.TrimSpace(string(stderr.Bytes())); err != nil && said != "" {
		err = fmt.Errorf("%w: %s", err, text.Clip(said[strings.LastIndex(said, "\n")+1:], lastLines*lineWidth))
	}
	return strings.TrimSpace(string(stdout.Bytes())), err
}

// StoredNames lists the names under which Podman and Buildah may keep an image: as built here, and as pulled.
func StoredNames(name string) []string {
	full, built := system.FullName(name), system.FullName("localhost/"+name)
	if strings.HasPrefix(full, "docker.io/") && !strings.HasPrefix(name, "docker.io/") {
		return []string{built, full}
	}
	return []string{full}
}

// Find returns the ID, the Platform and the RepoDigests of a named image, if the storage holds it. It asks for full
// names, since a short one would match the image of any registry.
func (c Command) Find(ctx context.Context, name string) (_ Image, held bool, err error) {
	format := "{{.Id}} {{.Os}}/{{.Architecture}} {{.Digest}}"
	if c.Name == "buildah" {
		format = "{{.FromImageID}} {{.OCIv1.OS}}/{{.OCIv1.Architecture}} {{.FromImageDigest}}"
	}
	for _, full := range StoredNames(name) {
		answer, err := c.ask(ctx, lookupSilence, "inspect", "--type=image", "--format="+format, "--", full)
		if id, rest, _ := strings.Cut(answer, " "); err == nil {
			platform, digest, _ := strings.Cut(rest, " ")
			repository, _, _ := strings.Cut(full, "@")
			pulled := []string{repository + "@" + digest}
			return Image{ID: withAlgorithm(id), Platform: platform, RepoDigests: pulled}, true, nil
		} else if !slices.ContainsFunc([]string{"not known", "no such"},
			func(words string) bool { return strings.Contains(err.Error(), words) }) {
			return Image{}, false, err
		}
	}
	return Image{}, false, nil
}

func withAlgorithm(id string) string { return "sha256:" + strings.TrimPrefix(id, "sha256:") }

// Save writes an image into an empty folder, in its own format, so that its settings are not rewritten.
func (c Command) Save(ctx context.Context, id, dir string) error {
	args := []string{"push", "--quiet", "--remove-signatures"}
	if c.Name == "buildah" {
		args = append(args, "--disable-compression")
	}
	_, err := c.ask(ctx, commandSilence, append(args, strings.TrimPrefix(id, "sha256:"), "dir:"+dir)...)
	return err
}

// pull follows Docker: a short name is Docker Hub's, and a loopback registry may speak plain HTTP.
func (c Command) pull(ctx context.Context, name, platform string, say func(string)) error {
	ref, err := reference.ParseDockerRef(name)
	if err != nil {
		return schema.ConfigInvalid.Reason("%q is not the name of an image: %v", name, err)
	}
	args := []string{"pull", "--quiet"}
	if host := (&url.URL{Host: reference.Domain(ref)}).Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
		args = append(args, "--tls-verify=false")
	}
	if c.Name == "buildah" {
		args = append(args, "--policy=always")
	}
	if platform != "" {
		args = append(args, "--platform="+platform)
	}
	dir, err := saved.ScratchFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	with := call{args: append(args, ref.String()), silence: commandSilence}
	if err := with.addLogins(ctx, []string{name}, dir, say); err != nil {
		return err
	}
	say("pulling " + name)
	_, err = c.askWith(ctx, with)
	return err
}
