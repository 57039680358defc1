package cli

import (
	"context"
	"os"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/pkg/schema"
)

// cleanEngine removes what dead runs left in the Docker engine. Having no engine is no problem.
func (a *app) cleanEngine(ctx context.Context, cl *cleaning) error {
	e, err := engine.Connect(ctx, os.Getenv)
	if err != nil {
		why := schema.ReasonOf(err, schema.HostError)
		cl.doc["engine"] = map[string]any{"reached": false, "reason": why}
		if why.Code == schema.EngineUnreachable || why.Code == schema.HostUnfit {
			a.progress().Note("Docker was not looked at: " + why.Message)
			return nil
		}
		return err
	}
	defer e.Close()
	leftovers, err := e.Leftovers(ctx)
	cl.found += len(leftovers)
	cl.doc["engine"] = map[string]any{"reached": true, "leftovers": append([]engine.Object{}, leftovers...)}
	if err == nil && !cl.dryRun {
		err = e.RemoveLeftovers(ctx, leftovers)
	}
	if err != nil {
		return err
	}
	for _, o := range leftovers {
		a.say("%s %s %s\n", cl.verb("remove", "removed"), o.Kind, oneLine(o.Name))
	}
	return nil
}
