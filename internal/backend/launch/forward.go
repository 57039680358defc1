// Package launch is a FORWARD: it goes once shard/kube/pod calls embedded.Inputs.
package launch

import "github.com/thesis/thesis/internal/backend/embedded"

// Inputs is a FORWARD.
var Inputs = embedded.Inputs
