package launch

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

type embedded struct {
	hostFiles
	sys      system.System
	identity schema.System
}

func checkEmbedded(sys system.System) error {
	if err := sys.Check(system.Embedded); err != nil {
		return err
	}
	for _, svc := range sys.Services {
		if _, err := findProgram(sys.Dir, svc); err != nil {
			return err
		}
	}
	return nil
}

// findProgram resolves a project path, an absolute path or a name on PATH.
func findProgram(dir string, svc system.Service) (string, error) {
	path := svc.Program
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := exec.LookPath(path)
	if err != nil {
		return "", schema.ConfigInvalid.Reason("%s: %s cannot run the program %s: %v", svc.Origin, svc.Name, svc.Program, errors.Unwrap(err)).
			Try("build or install it, or correct x-thesis.program")
	}
	return filepath.Abs(path)
}

func openEmbedded(_ context.Context, sys system.System, _ func(string)) (Launcher, error) {
	if err := canEmbed(); err != nil {
		return nil, err
	}
	e := &embedded{sys: sys}
	e.sys.Services = slices.Clone(sys.Services)
	var programs []schema.ServiceDigest
	for i, svc := range sys.Services {
		path, err := findProgram(sys.Dir, svc)
		if err == nil {
			err = e.add(path)
		}
		if err != nil {
			return nil, err
		}
		e.sys.Services[i].Program = path
		programs = append(programs, schema.ServiceDigest{Name: svc.Name, Source: filepath.Base(svc.Program), Digest: e.seen[path].digest})
	}
	err := e.addInputs(sys)
	if err == nil {
		e.identity, err = identify(system.Embedded, sys, programs, &e.hostFiles)
	}
	return e, err
}

func (e *embedded) System() schema.System { return e.identity }

func (*embedded) Close() error { return nil }
