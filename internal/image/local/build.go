package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/image/archive"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/system"
)

// Builder names what would build images on this host.
func Builder(ctx context.Context) (name string, found bool) {
	if e, err := engine.ConnectWithin(ctx, os.Getenv, patience); err == nil {
		defer e.Close()
		return e.Product(), true
	}
	command, found := engine.FindCommand()
	return command.Name, found
}

// CheckBuilder refuses services that are to be built, if the host has no builder.
func CheckBuilder(ctx context.Context, services []system.Service) error {
	built := slices.DeleteFunc(slices.Clone(services), func(svc system.Service) bool { return svc.Build == nil })
	if _, found := engine.FindCommand(); found || len(built) == 0 {
		return nil
	}
	e, err := engine.ConnectWithin(ctx, os.Getenv, patience)
	if err == nil {
		e.Close()
		return nil
	} else if ctx.Err() != nil {
		return err
	}
	return noBuilder(built, err)
}

// Build hands a service's build to an engine, or else to the podman or buildah command.
func (s *Sources) Build(ctx context.Context, svc system.Service, platform string) (Image, error) {
	s.building.Lock()
	defer s.building.Unlock()
	e, err := s.connected(ctx)
	command, installed := engine.FindCommand()
	switch s.builds.Note = s.Note; {
	case err != nil:
		return Image{}, err
	case e != nil:
		s.builds.Builder = e
	case installed:
		s.builds.Builder = command
	default:
		return Image{}, noBuilder([]system.Service{svc}, errors.New("no Docker engine answers"))
	}
	asked := cmp.Or(svc.Platform, svc.Build.Platform)
	made, err := s.builds.Make(ctx, svc.Name, svc.Build, asked)
	if err != nil {
		return Image{}, err
	}
	as := cache.Name{Text: cmp.Or(svc.ReplicaOf, svc.Name) + " (built in " + svc.Build.Dir + ")", Platform: platform}
	if e == nil {
		return s.builtByCommand(ctx, command, made.ID, as)
	}
	unpacked, err := s.fromEngine(ctx, e, made, as)
	return Image{unpacked, made.Facts}, err
}

// builtByCommand digests the image's files as it unpacks them, and keeps that digest in the stamp, after the id.
func (s *Sources) builtByCommand(ctx context.Context, command engine.Command, id string, as cache.Name) (Image, error) {
	record, _ := s.Cache.Recall(as)
	_, files, _ := strings.Cut(record.Stamp, " ")
	unpacked, found := s.recall(ctx, as, id+" "+files)
	if !found {
		err := s.readFromCommand(ctx, command, id, as, func(saved *archive.Image) error {
			digest, err := saved.DigestFiles(ctx)
			if err != nil {
				return unavailable(ctx, err)
			}
			// A build without a cache gives the same files a new id, which is not worth another copy of them.
			unpacked, found = s.recall(ctx, as, record.Stamp)
			if found = found && files == digest.String() && sameSettings(saved, unpacked); !found {
				files = digest.String()
				unpacked, err = s.add(ctx, saved)
			}
			return err
		})
		if err != nil {
			return Image{}, err
		}
		s.remember(as, unpacked, id+" "+files)
	}
	facts, err := image.Describe(unpacked.Config.Platform, []string{files}, &unpacked.Config.Config)
	return Image{unpacked, facts}, err
}

func sameSettings(saved *archive.Image, unpacked cache.Image) bool {
	has, err := saved.Config()
	return err == nil && reflect.DeepEqual(has.Config, unpacked.Config.Config) &&
		reflect.DeepEqual(has.Platform, unpacked.Config.Platform)
}
