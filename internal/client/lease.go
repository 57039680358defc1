package client

import "time"

// WholeUnits counts a lease in a system's own unit. It rounds up, since a lock that ended
// before the promised time would frame a correct system.
func WholeUnits(lease, unit time.Duration) int64 { return int64((lease + unit - 1) / unit) }
