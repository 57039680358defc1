package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/thesis/thesis/internal/agent/hostcheck"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/internal/system"
)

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
	chosen, err := all.Lookup(spec.Backend)
	if err != nil {
		return err
	}
	open := func(ctx context.Context, sys system.System, hooks backend.Hooks) (backend.Backend, error) {
		spec.System = sys
		return chosen.OpenWorld(ctx, spec, hooks)
	}
	if len(spec.HostChecks) > 0 {
		return json.NewEncoder(out).Encode(hostcheck.Run(ctx, spec.HostChecks, open))
	}
	floors, err := floor.New(spec.World)
	if err != nil {
		return err
	}
	w := &world{Spec: spec, open: open, rec: wire.NewRecorder(out, floors), floors: floors, abort: abort}
	defer w.rec.WatchStalls()()
	go func() {
		select {
		case <-w.rec.Overflowed():
			abort(errStopped)
		case <-ctx.Done():
		}
	}()
	w.run(ctx)
	return w.rec.Close()
}
