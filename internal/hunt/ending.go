package hunt

import "github.com/thesis/thesis/pkg/schema"

// Ending is how a command ended whose exit 0 means "done" rather than PASS.
type Ending struct {
	ExitCode int             `json:"exit_code"`
	Reasons  []schema.Reason `json:"reasons,omitempty"`
	Verdict  schema.Verdict  `json:"-"`
}

func endedBy(err error) Ending {
	if err == nil {
		return Ending{Verdict: schema.Pass}
	}
	why := schema.ReasonOf(err, schema.HostError)
	return Ending{why.Code.Verdict().ExitCode(), []schema.Reason{why}, why.Code.Verdict()}
}
