package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/thesis/thesis/internal/agent/hostcheck"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/docker"
	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/backend/embedded"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

var backends = map[string]func(context.Context, wire.Spec, backend.Hooks) (backend.Backend, error){
	"embedded": func(_ context.Context, spec wire.Spec, hooks backend.Hooks) (backend.Backend, error) {
		if err := netns.OwnMounts(); err != nil {
			return nil, schema.ReasonOf(err, schema.HostUnfit)
		}
		return embedded.Open(spec.System, spec.Scratch, hooks)
	},
	"docker": func(ctx context.Context, spec wire.Spec, hooks backend.Hooks) (backend.Backend, error) {
		return docker.Open(ctx, spec.System, hooks)
	},
}

// Reexec plays the part that this process was started under the name of, and
// exits. It returns if the name is none of a world's.
func Reexec() {
	if os.Getenv(hostcheck.SubjectVariable) != "" {
		os.Exit(0)
	}
	switch filepath.Base(os.Args[0]) {
	case embedded.ShimName:
		embedded.Shim()
		os.Exit(1)
	case engine.AnchorName:
		docker.Anchor()
		os.Exit(0)
	case wire.AgentName:
		if err := serve(os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// serve runs the world that in describes, or as much of it as passes before in ends.
func serve(in io.Reader, out io.Writer) error {
	var spec wire.Spec
	if err := json.NewDecoder(in).Decode(&spec); err != nil {
		return fmt.Errorf("reading the world's description: %w", err)
	}
	ctx, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	go func() {
		_, _ = io.Copy(io.Discard, in)
		abort(errStopped)
	}()
	if len(spec.Trials) > 0 {
		return json.NewEncoder(out).Encode(hostcheck.Run(ctx, spec.Trials, func(ctx context.Context, sys system.System, hooks backend.Hooks) (backend.Backend, error) {
			spec.System = sys
			return backends[spec.Backend](ctx, spec, hooks)
		}))
	}
	floors, err := floor.New(spec.World)
	if err != nil {
		return err
	}
	w := &world{Spec: spec, rec: wire.NewRecorder(out, floors), floors: floors, abort: abort}
	w.live(ctx)
	return w.rec.Close()
}
