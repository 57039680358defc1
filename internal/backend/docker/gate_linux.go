package docker

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/pkg/schema"
)

// The engine offers no pause between making a container and running its program,
// which is when hooks must act. So a service with hooks starts as a gate: a copy
// of this program that waits for the agent, and then becomes the service's own.
const (
	gateDir     = "/.thesis"
	gateName    = "thesis-gate"
	gateProgram = gateDir + "/" + gateName
	gateSocket  = gateDir + "/socket"
	// gatePatience bounds the wait for a gate that died before it could call.
	gatePatience = time.Minute
)

func gate() {
	fmt.Fprintln(os.Stderr, "thesis:", passGate(os.Args[1:]))
	os.Exit(1)
}

// passGate returns only if it cannot run the command. It tells the agent why,
// on a connection that otherwise closes without a word.
func passGate(command []string) (err error) {
	if len(command) == 0 {
		return errors.New("the gate was given no command")
	}
	dir, err := unix.Getwd()
	if err != nil {
		return err
	}
	agent, err := net.Dial("unix", gateSocket)
	if err != nil {
		return err
	}
	defer func() { fmt.Fprint(agent, err) }()
	if _, err := agent.Read(make([]byte, 1)); err != nil {
		return err
	}
	// The same path may now lead to another file system.
	if err := os.Chdir(dir); err != nil {
		return err
	}
	path, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("running %s: %w", path, syscall.Exec(path, command, os.Environ()))
}

// copySelf puts this program where the engine can mount it.
var copySelf = sync.OnceValues(func() (string, error) {
	program, err := elf.Open(backend.Self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	if program.Section(".interp") != nil {
		return "", schema.HostUnfit.Reason(
			"clock and disk faults on Docker need a statically linked thesis, which can run in any image").
			Try("use a released thesis, or build it with CGO_ENABLED=0")
	}
	from, err := os.Open(backend.Self)
	if err != nil {
		return "", err
	}
	defer from.Close()
	to, err := os.OpenFile(filepath.Join(engine.Storage, "gate"), os.O_WRONLY|os.O_CREATE, 0o755)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, from)
	return to.Name(), errors.Join(err, to.Close())
})

// addGate puts a gate before the service's program, if there is a hook for it.
func (s *service) addGate(ctx context.Context, config *container.Config, host *container.HostConfig) error {
	b := s.backend
	if b.hooks.MountDisk == nil && b.hooks.BeforeProgram[s.Name] == nil {
		return nil
	}
	command, err := s.command(ctx, config.Image)
	if err != nil {
		return err
	}
	program, err := copySelf()
	if err != nil {
		return err
	}
	// Not named for the service: the path of a socket must be short.
	dir, err := os.MkdirTemp(engine.Storage, "gate")
	if err != nil {
		return err
	}
	for _, inside := range []string{diskPoint, rootPoint} {
		err = errors.Join(err, os.MkdirAll(dir+inside, 0o755))
	}
	if err = errors.Join(err, os.Link(program, dir+gateProgram)); err != nil {
		return err
	}
	if s.gate, err = net.ListenUnix("unix", &net.UnixAddr{Name: dir + gateSocket}); err != nil {
		return err
	}
	config.Entrypoint, config.Cmd = []string{gateProgram}, command
	host.Mounts = append(host.Mounts, engine.Bind(b.outside(dir+gateDir), gateDir, true))
	return os.Chmod(dir+gateSocket, 0o666)
}

// command is what the engine would run, by its rules for what the image supplies.
func (s *service) command(ctx context.Context, of string) ([]string, error) {
	about, err := engine.Ask(ctx, s.backend.engine, "inspecting an image",
		func(ctx context.Context, api *client.Client) (image.InspectResponse, error) {
			return api.ImageInspect(ctx, of)
		})
	if err != nil {
		return nil, err
	}
	entrypoint, arguments := s.Entrypoint, s.Command
	if len(entrypoint) == 0 && len(arguments) == 0 && about.Config != nil {
		arguments = about.Config.Cmd
	}
	if entrypoint == nil && about.Config != nil {
		entrypoint = about.Config.Entrypoint
	} else if slices.Equal(entrypoint, []string{""}) {
		entrypoint = nil
	}
	if len(entrypoint)+len(arguments) == 0 {
		return nil, errors.New("neither it nor its image has a command")
	}
	return slices.Concat(entrypoint, arguments), nil
}

// openGate runs the hooks on a container that has just started, and returns once
// its program runs. If it fails, the container ends.
func (s *service) openGate() error {
	if s.gate == nil {
		return nil
	}
	_ = s.gate.SetDeadline(time.Now().Add(gatePatience))
	gate, err := s.gate.AcceptUnix()
	if err != nil {
		return fmt.Errorf("waiting for its container to call: %w", err)
	}
	defer gate.Close()
	pid, err := peer(gate)
	if err == nil && s.backend.hooks.MountDisk != nil {
		if err = s.moveOntoDisk(pid); err == nil {
			err = s.log.Resume(fmt.Sprintf("/proc/%d/root", pid))
		}
	}
	if before := s.backend.hooks.BeforeProgram[s.Name]; err == nil && before != nil {
		err = before(pid)
	}
	if err == nil {
		_, err = gate.Write([]byte{0})
	}
	if err != nil {
		return err
	}
	if failure, _ := io.ReadAll(gate); len(failure) > 0 {
		return errors.New(string(failure))
	}
	return nil
}

func peer(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var who *unix.Ucred
	failed := raw.Control(func(fd uintptr) {
		who, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err = errors.Join(failed, err); err != nil {
		return 0, err
	}
	return int(who.Pid), nil
}
