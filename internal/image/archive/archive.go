// Package archive reads saved images: what `docker save` and `podman save` write, and OCI layouts as folders or tars.
// It never writes a member of one to disk under that member's name.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Image is one image of an archive, which stays open until Close. Its settings have been checked against their
// digest. Its layers are checked by Verify.
type Image struct {
	candidate
	store store
	// label is what messages call the archive.
	label string
}

// Want says which of an archive's images to take.
type Want struct {
	// Name chooses among several images. It is ignored if there is only one.
	Name string
	// Platform is empty for this machine's, or else for that of the only image.
	Platform string
	// Origin is where the archive is named, as FILE:LINE, for messages. It may be empty.
	Origin string
}

// WantOf returns what a service asks of its Archive.
func WantOf(svc system.Service) Want { return Want{svc.Image, svc.Platform, svc.Origin} }

// Open finds an image in the archive at path. What is wrong with an archive is a schema.ConfigInvalid.
func Open(ctx context.Context, path string, want Want) (*Image, error) {
	all, err := openPath(ctx, path)
	label := "the archive " + path
	if want.Origin != "" {
		label += " (" + want.Origin + ")"
	}
	return find(ctx, all, err, label, want)
}

// Read is Open for a tar that is open already, which it takes over. Its messages call the tar label.
func Read(ctx context.Context, file *os.File, label string, want Want) (*Image, error) {
	all, err := openTar(ctx, file)
	return find(ctx, all, err, label, want)
}

func openPath(ctx context.Context, path string) (files, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		root, err := os.OpenRoot(path)
		return folder{root}, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is neither a file nor a folder")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return openTar(ctx, file)
}

func find(ctx context.Context, all files, err error, label string, want Want) (*Image, error) {
	if err != nil {
		return nil, refuse(ctx, label, err)
	}
	image := &Image{store: store{files: all}, label: label}
	if t, ok := all.(tarFile); ok {
		image.store.top = t.top()
	}
	listed, err := image.store.candidates()
	if err == nil {
		image.candidate, err = choose(listed, want)
	}
	if err == nil {
		err = image.describeLayers(ctx)
	}
	if err != nil {
		_ = all.Close()
		return nil, refuse(ctx, label, err)
	}
	return image, nil
}

// Close closes the archive.
func (i *Image) Close() error { return i.store.Close() }

// advised is a fault of an archive that saving it again would not mend.
type advised struct {
	error
	hint string
}

func refuse(ctx context.Context, label string, err error) error {
	hint := "save the image again, as with `docker save -o FILE IMAGE`"
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if _, ok := errors.AsType[hostError](err); ok {
		return fmt.Errorf("reading %s: %w", label, err)
	} else if own, ok := errors.AsType[advised](err); ok {
		hint = own.hint
	} else if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err, hint = failed.Err, "correct the path, or make it readable"
	}
	return schema.ConfigInvalid.Reason("cannot use %s: %v", label, err).Try("%s", hint)
}
