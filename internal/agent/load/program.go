package load

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/client"
	clients "github.com/thesis/thesis/internal/client/all"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// ProgramName names an exec client's log, and the service that stands for it
// while the runner resolves programs and images.
const ProgramName = "thesis-client"

// Where an exec client sees the lock's copies.
const (
	lockedDir     = "/thesis/project"
	lockedProgram = "/thesis/bin"
)

// firstStartup is the time that a program has to start in, until that has been measured.
const firstStartup = 30 * time.Second

// TakeProgram removes the stand-in for an exec client from a system, and
// returns what to run for it, with what other parts have added. It returns nil for other clients.
func TakeProgram(spec *wire.Spec) (*system.Service, error) {
	options, err := clients.OptionsOf(spec.World.Client)
	exec := client.ProgramOf(options)
	if err != nil || exec == nil {
		return nil, err
	}
	program, found := spec.TakeService(ProgramName)
	if !found {
		return nil, errors.New("the world has an exec client, and its profile has none")
	}

	program.Entrypoint, program.Hostname, program.WorkingDir = exec.Command, ProgramName, lockedDir
	program.Env = append(program.Env, "LC_ALL=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1")
	program.Addresses = []system.Address{{Prefix: system.EveryNetwork}}
	program.Mounts = append(program.Mounts,
		system.Mount{Kind: system.MountHost, Source: spec.Client.Dir, Target: lockedDir})
	switch word := exec.Command[0]; {
	case program.FromImage():
		program.Program = word
	case spec.Client.Program != "":
		program.Program = path.Join(lockedProgram, path.Base(word))
		program.Mounts = append(program.Mounts, system.Mount{Kind: system.MountHost, Source: spec.Client.Program, Target: program.Program})
	case strings.Contains(word, "/") && filepath.IsLocal(word):
		program.Program = path.Join(lockedDir, word)
	}
	return &program, nil
}

func (l *Load) isProgram() bool { return client.ProgramOf(l.options) != nil }

// runner runs the program on a client's host, and keeps its stderr a line at a time.
func (l *Load) runner(host backend.ClientHost, name string) func(context.Context, []string, io.Reader, io.Writer) error {
	return func(ctx context.Context, env []string, stdin io.Reader, stdout io.Writer) error {
		printed, stderr := io.Pipe()
		var keeping sync.WaitGroup
		keeping.Go(func() {
			for lines, err := bufio.NewReaderSize(printed, 1<<16), error(nil); !errors.Is(err, io.EOF); {
				var line []byte
				if line, err = lines.ReadSlice('\n'); len(line) > 0 {
					fmt.Fprintf(l.rec.Log(ProgramName), "%s: %s\n", name, l.redactor.Replace(strings.TrimSuffix(string(line), "\n")))
				}
			}
		})
		exit, err := host.Run(ctx, env, stdin, stdout, stderr)
		_ = stderr.Close()
		keeping.Wait()
		switch {
		case err != nil:
			return fmt.Errorf("could not be run (%w)", err)
		case exit.Signal != 0:
			return fmt.Errorf("was ended by signal %d", int(exit.Signal))
		}
		return fmt.Errorf("exited with status %d", exit.Status)
	}
}

// warmUp starts every worker's program before the load. How long that takes, all
// at once, is what a program that replaces one of them is allowed.
func (l *Load) warmUp(ctx context.Context) error {
	if !l.isProgram() {
		return nil
	}
	began := time.Now()
	var warming errgroup.Group
	for _, w := range l.workers {
		warming.Go(func() error {
			return cluster.Until(ctx, func() error { _, err := l.probe(ctx, w, l.probeRead()); return err })
		})
	}
	if err := warming.Wait(); err != nil {
		return schema.WorldNotReady.Reason("%v", err).At(ProgramName)
	}
	l.startup = time.Since(began)
	return nil
}
