package client

import "github.com/thesis/thesis/internal/workload"

// Remark is about one setting of a client.
type Remark struct {
	// At is the path to the setting, below the client.
	At         []string
	Text, Hint string
}

// Fitter is Options that are right or wrong only for a given workload.
type Fitter interface {
	// Fit is given the operations of one profile. It says why they cannot be sent, or else what the user should know.
	Fit([]workload.Operation) (refusal *Remark, warnings []Remark)
	// Unused is given the operations of all the profiles, and warns of settings that none of them has a use for.
	Unused([]workload.Operation) []Remark
}
