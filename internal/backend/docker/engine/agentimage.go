package engine

import (
	"archive/tar"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"github.com/gofrs/flock"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/pkg/schema"
)

// The names under which the agent's image holds this program. An anchor only
// waits, to keep a service's network namespace in being.
const (
	AgentName  = wire.AgentName
	AnchorName = "thesis-anchor"
)

const (
	self = backend.Self
	// imageLabel holds the user that made an agent's image.
	imageLabel = "thesis.agent-image"
	// imageLife is how long the image of another build stays unasked: both builds may be in use.
	imageLife = 24 * time.Hour
)

// imageRemoval is never forced, so the engine keeps an image that a container uses.
var imageRemoval = image.RemoveOptions{PruneChildren: true}

var agentTag = sync.OnceValues(func() (string, error) {
	program, err := os.Open(self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	digest, _, err := schema.SumReader(program)
	return AgentName + ":" + digest.Short(), err
})

// AgentImage returns the name of an image that holds this very program, and
// makes it if the engine has none.
func (e *Engine) AgentImage(ctx context.Context) (string, error) {
	if e.Version.Os != runtime.GOOS || e.Version.Arch != runtime.GOARCH {
		return "", schema.HostUnfit.Reason("the engine runs %s/%s, and this thesis is built for %s/%s",
			e.Version.Os, e.Version.Arch, runtime.GOOS, runtime.GOARCH).
			Try("run thesis on Linux, on the engine's kind of processor")
	}
	tag, err := agentTag()
	if err != nil {
		return "", err
	}
	if _, err := e.findImage(ctx, tag); !errdefs.IsNotFound(err) {
		return tag, err
	}
	// The containerd store moves a tag by removing it first, so the runs of one program take turns.
	turn := flock.New(self, flock.SetFlag(os.O_RDONLY))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, 50*time.Millisecond); err != nil && ctx.Err() != nil {
		return "", err
	}
	if _, err := e.findImage(ctx, tag); !errdefs.IsNotFound(err) {
		return tag, err
	}
	if err = e.importAgent(ctx, tag); err != nil && !Lost(err) {
		// A run that shares no lock with this one, as on another host, may have made it meanwhile.
		if _, missing := e.findImage(ctx, tag); missing == nil {
			return tag, nil
		}
	}
	return tag, err
}

func (e *Engine) importAgent(ctx context.Context, tag string) error {
	if old, err := e.oldAgentImages(ctx, imageLife); err == nil {
		_ = e.Remove(ctx, old)
	}
	return e.Do(ctx, "making the agent's image", func(ctx context.Context, api *client.Client) error {
		files := pipe(packSelf)
		defer files.Close()
		reply, err := api.ImageImport(ctx, image.ImportSource{Source: files, SourceName: "-"}, tag,
			image.ImportOptions{Changes: []string{"LABEL " + imageLabel + "=" + me().user, "ENV LD_LIBRARY_PATH=/lib"}})
		if err != nil {
			return err
		}
		defer reply.Close()
		return readMessages(reply, func(message) {})
	})
}

func packSelf(w *tar.Writer) error {
	libraries, err := ownLibraries()
	if err != nil {
		return err
	}
	libraries[AgentName] = self
	for name, path := range libraries {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if err := addFile(w, &tar.Header{Name: name, Mode: 0o755, Size: info.Size()}, path); err != nil {
			return err
		}
	}
	for _, role := range []string{AnchorName, SweeperName, backend.Subject.Name} {
		if err := w.WriteHeader(&tar.Header{Name: role, Typeflag: tar.TypeSymlink, Linkname: AgentName}); err != nil {
			return err
		}
	}
	return nil
}

// ownLibraries maps names in the image to the files that a thesis built with cgo has loaded.
func ownLibraries() (map[string]string, error) {
	libraries := map[string]string{}
	program, err := elf.Open(self)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	if section := program.Section(".interp"); section != nil {
		text, _ := io.ReadAll(section.Open())
		loader := strings.TrimRight(string(text), "\x00")
		libraries[strings.TrimPrefix(loader, "/")] = loader
	}
	maps, err := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		_, path, _ := strings.Cut(strings.TrimSpace(line), " /")
		if library, err := elf.Open("/" + path); err == nil {
			if names, _ := library.DynString(elf.DT_SONAME); len(names) > 0 {
				libraries["lib/"+names[0]] = "/" + path
			}
			_ = library.Close()
		}
	}
	return libraries, err
}

// oldAgentImages lists this user's images of other builds that are unused and older than age.
// A live run that loses its own between two worlds makes it again.
func (e *Engine) oldAgentImages(ctx context.Context, age time.Duration) (old []Object, err error) {
	current, _ := agentTag()
	err = e.Do(ctx, "listing images", func(ctx context.Context, api *client.Client) error {
		images, err := api.ImageList(ctx,
			image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", imageLabel+"="+me().user))})
		if err != nil {
			return err
		}
		users, err := api.ContainerList(ctx, container.ListOptions{All: true})
		for _, i := range images {
			used := slices.ContainsFunc(users, func(c container.Summary) bool { return c.ImageID == i.ID })
			// Podman puts a registry before the name.
			ours := slices.ContainsFunc(i.RepoTags, func(tag string) bool { return path.Base(tag) == current })
			if !used && !ours && time.Since(time.Unix(i.Created, 0)) >= age {
				old = append(old,
					Object{Kind: KindImage, Name: fmt.Sprintf("%.12s", strings.TrimPrefix(i.ID, "sha256:"))})
			}
		}
		return err
	})
	return old, err
}
