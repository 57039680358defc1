package agent

import (
	"github.com/thesis/thesis/internal/agent/unready"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/pkg/schema"
)

// explained adds its cause to the reason of a boot that failed. The world must have been torn down.
func (w *world) explained(why schema.Reason) schema.Reason {
	if why.Code != schema.WorldNotReady || w.cluster == nil {
		return why
	}
	known := unready.World{System: w.System, Services: w.cluster.States(), Redactor: client.Redactor(w.Secrets)}
	known.Screen, _ = w.backend.(backend.Screened)
	if w.fabric != nil {
		figures := w.fabric.Figures()
		known.LostFrames, known.ForwardedFrames = figures["lost"], figures["forwarded"]
	}
	return w.withShortfall(unready.Explain(why, known))
}
