package fault

import "github.com/thesis/thesis/pkg/schema"

// TrafficAt starts the name of a figure in a fault's proof: the frames to or from one of its
// services that is no node, since the load began.
const TrafficAt = "traffic_at_"

// Unmet says, from a fault's proof, that it was in force and no traffic met it. A figure that
// the proof lacks says nothing.
func Unmet(proof map[string]int64, services []string) error {
	none := func(figure string) bool { n, measured := proof[figure]; return measured && n == 0 }
	unmet := func(format string, args ...any) error {
		return schema.FloorWindow.Reason(format, args...).
			Try("aim the fault at what the workload uses or, if its traffic is rare, raise timeouts.window")
	}
	for _, name := range services {
		if none(TrafficAt + name) {
			return unmet("%s sent nothing and was sent nothing, before or during it", name)
		}
	}
	switch {
	case none("frames_seen"):
		return unmet("none of the system's packets met it")
	case none("connections_reset"):
		return unmet("it found no connection to reset")
	}
	return nil
}
