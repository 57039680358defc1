package workload

import "slices"

// All lists the workloads.
func All() []Type { return slices.Clone(types) }
