package cli

import (
	"context"
	"os"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// cleanedEngine has Leftovers if the engine was reached, and otherwise a Reason.
type cleanedEngine struct {
	Reached   bool            `json:"reached"`
	Leftovers []engine.Object `json:"leftovers,omitzero"`
	Reason    *schema.Reason  `json:"reason,omitempty"`
}

// cleanEngine removes what dead runs left in the Docker engine. Having no engine is no problem.
func (a *app) cleanEngine(ctx context.Context, cl *cleaning) error {
	e, err := engine.Connect(ctx, os.Getenv)
	if err != nil {
		why := schema.ReasonOf(err, schema.HostError)
		cl.Engine = cleanedEngine{Reason: &why}
		if why.Code == schema.EngineUnreachable || why.Code == schema.HostUnfit {
			terminal.NewProgress(a.log).Note("Docker was not looked at: " + why.Message)
			return nil
		}
		return err
	}
	defer e.Close()
	leftovers, err := e.Leftovers(ctx)
	cl.found += len(leftovers)
	cl.Engine = cleanedEngine{Reached: true, Leftovers: append([]engine.Object{}, leftovers...)}
	if err == nil && !cl.DryRun {
		err = e.RemoveLeftovers(ctx, leftovers)
	}
	if err != nil {
		return err
	}
	for _, o := range leftovers {
		a.say("%s %s %s\n", doneOrWould(cl.DryRun, "removed", "remove"), o.Kind, text.OneLine(o.Name))
	}
	return nil
}
