package embedded

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/pkg/schema"
)

// overlayCheck mounts its working folder as a service's image is mounted, or says why it cannot.
var overlayCheck = child.Role{Name: "thesis-overlay-check", Main: func() {
	if err := mountAsImage("."); err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
}}

func mountAsImage(layer string) error {
	if err := netns.OwnMounts(); err != nil {
		return err
	}
	// Any folder would do, since the mount is this process's alone.
	const storage = "/dev"
	if err := unix.Mount("thesis", storage, "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	return imageRoot{layers: []string{layer}, dir: filepath.Join(storage, "root"), changes: storage}.mount()
}

// tryImages finds out whether services can run from images here, with which owners, and what would build them.
func tryImages(ctx context.Context) (found string, err error) {
	ids := idmap.Host()
	images, err := cache.Open(ids)
	if err != nil {
		return "", err
	}
	defer images.Close()
	cmd, stderr := child.Self(ctx, overlayCheck.Name), child.Buffer{Limit: backend.MaxStderr}
	cmd.Stderr, cmd.SysProcAttr = &stderr, netns.Isolated()
	if cmd.Dir, err = cache.Dir(); err != nil {
		return "", err
	}
	if child.Noexec(cmd.Dir) {
		return "", schema.ImageCacheUnusable.Reason("the image cache, %s, is on a noexec mount", cmd.Dir)
	}
	wait, err := ids.Start(cmd)
	if err == nil {
		err = backend.WithStderr(wait(), &stderr)
	}
	if err != nil {
		return "", schema.HostUnfit.Reason("trying an overlay of %s: %v", cmd.Dir, err).Try(overlayHint)
	}
	owners, builds := "images keep their real owners", "there is no builder, so a service with build needs x-thesis.image"
	if ids.Kind == idmap.Single {
		owners = SingleNote(ids)
	}
	if builder, ok := local.Builder(ctx); ok {
		builds = "builds go to " + builder
	}
	return fmt.Sprintf("mounted an overlay of %s; %s; %s", cmd.Dir, owners, builds), nil
}
