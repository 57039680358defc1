package foreign

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/internal/workload/register"
)

// model is what the runner knows of one model.
type model struct {
	workload.Foreign
	checks workload.Checks
	// within is the option, of a model that has it.
	within time.Duration
}

func modelOf(name string, options json.RawMessage) (model, error) {
	switch name {
	case "kv-append":
		return model{
			Foreign: workload.Foreign{Keyed: true, Vacuity: workload.Unseen(`""`, history.Null)},
			checks:  workload.Checks{Confirm: confirmText, Certify: replayText},
		}, nil
	case "mutex":
		return model{
			Foreign: workload.Foreign{Keyed: true, Vacuity: untried, Translate: asRegister},
			checks:  register.Type.Checks(nil),
		}, nil
	}
	kind, known := workloads.JudgedBy(name)
	if !known {
		return model{}, fmt.Errorf("the runner has no checks of the oracle %s", name)
	}
	// The values among the options are compared with those of the history.
	options, err := history.Canonical(options)
	if err != nil {
		return model{}, err
	}
	return model{kind.Foreign(options), kind.Checks(options), workload.WithinOf(options)}, nil
}
