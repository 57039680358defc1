package embedded

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const backendName = "embedded"

// Definition is the backend's entry in the table.
var Definition = backend.Definition{
	Name:        backendName,
	Provides:    system.Programs | system.Sandboxes | system.ClientHosts,
	Requires:    "namespaces",
	Restriction: restriction,
	Check:       checkPrograms,
	Open:        openLauncher,
	OpenWorld:   openWorld,
	Roles:       roles,
}

type launcher struct {
	backend.HostFiles
	sys      system.System
	identity schema.System
}

func checkPrograms(sys system.System) error {
	for _, svc := range sys.Services {
		if _, err := findProgram(sys.Dir, svc); err != nil && svc.Program != "" {
			return err
		}
	}
	return nil
}

// findProgram resolves a project path, an absolute path or a name on PATH.
func findProgram(dir string, svc system.Service) (string, error) {
	path := backend.ProgramPath(dir, svc.Program)
	found, err := exec.LookPath(path)
	if err != nil {
		if blocked := onNoexecMount(path); blocked != "" {
			return "", schema.ConfigInvalid.Reason("%s: %s cannot run the program %s, which is on a noexec mount",
				svc.Origin, svc.Name, blocked).Try(noexecHint)
		}
		return "", schema.ConfigInvalid.Reason("%s: %s cannot run the program %s: %v",
			svc.Origin, svc.Name, svc.Program, errors.Unwrap(err)).
			Try("build or install it, or correct x-thesis.program")
	}
	return filepath.Abs(found)
}

const noexecHint = "move the program to another file system, or remount this one with the option exec"

// onNoexecMount returns the file that a path or a name on PATH stands for, if its mount keeps it from running.
func onNoexecMount(program string) string {
	dirs := []string{""}
	if !strings.Contains(program, "/") {
		dirs = filepath.SplitList(os.Getenv("PATH"))
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, program); backend.IsFile(path) && child.Noexec(path) {
			return path
		}
	}
	return ""
}

func openLauncher(_ context.Context, sys system.System, _ func(string)) (backend.Launcher, error) {
	if err := backend.RequireLinux(); err != nil {
		return nil, err
	}
	l := &launcher{sys: sys}
	l.sys.Services = slices.Clone(sys.Services)
	var programs []schema.ServiceDigest
	for i, svc := range sys.Services {
		path, err := findProgram(sys.Dir, svc)
		if err == nil {
			err = l.Add(path)
		}
		if err != nil {
			return nil, err
		}
		l.sys.Services[i].Program = path
		source := filepath.Base(svc.Program)
		programs = append(programs, schema.ServiceDigest{Name: svc.Name, Source: source, Digest: l.Digests()[path]})
	}
	err := addInputs(&l.HostFiles, sys)
	if err == nil {
		l.identity, err = l.Identify(backendName, sys, programs)
	}
	return l, err
}

// addInputs hashes what host programs are given: their mounts, and each script
// or configuration of the project that an argument names.
func addInputs(files *backend.HostFiles, sys system.System) error {
	for _, svc := range sys.Services {
		for _, arg := range slices.Concat(svc.Entrypoint, svc.Command) {
			arg = arg[strings.IndexByte(arg, '=')+1:]
			if path := filepath.Join(sys.Dir, arg); filepath.IsLocal(arg) && backend.IsFile(path) {
				if err := files.Add(path); err != nil {
					return err
				}
			}
		}
	}
	return files.AddMounted(sys)
}

// Inputs digests, by path, the files besides its programs that a system is made of.
func Inputs(sys system.System) (map[string]schema.Digest, error) {
	var files backend.HostFiles
	err := addInputs(&files, sys)
	return files.Digests(), err
}

func (l *launcher) System() schema.System { return l.identity }

func (*launcher) String() string { return "in namespaces of its own" }

func (*launcher) Close() error { return nil }
