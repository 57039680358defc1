package fault

import (
	"errors"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/fault/spec"
)

var (
	direction = Param{
		Name: "direction", Summary: "which of the target's packets: both, in or out",
		Default: "both", Plain: oneOf("both", "in", "out"), Draws: []string{"both", "in", "out"},
	}
	protocol = Param{
		Name: "protocol", Summary: "which packets: all, tcp or udp",
		Default: "all", Plain: plainProtocol, Draws: []string{"all", "tcp", "udp"},
	}
	protocols = map[string]fabric.Protocol{"all": fabric.AnyProtocol, "tcp": fabric.TCP, "udp": fabric.UDP}
)

func plainProtocol(text string) (string, error) {
	return oneOf("all", "tcp", "udp")(strings.ToLower(text))
}

const (
	// Drivers stands among the services for the commands from the project, on whose links a fault falls too.
	// No service can have that name.
	Drivers = "the drivers"
	// driverLinks is the figure of a proof that counts those links, if there were any.
	driverLinks = "links_with_drivers"
)

var errNoLinks = errors.New("the target shares no network with another service")

func checkLinks(f Planned) error {
	switch target := f.Target; {
	case (target.IsLink() || target.OnClients()) && f.Param(direction.Name) != "":
		return errors.New("a link has its own direction: write a->b or a<->b")
	case target.OnClients():
	case len(f.Ends) < 2:
		return errors.New("there is no other service, so there are no packets between services")
	case len(f.Services) == len(f.Ends) && !target.IsLink() && target.Form != spec.All:
		return errors.New("the target is every service, so none is on the other side; use all to part each from each")
	}
	return nil
}

// linkSet gathers links, once each, leaving out those between hosts that share no network.
type linkSet struct {
	fabric *fabric.Switch
	links  []fabric.Link
}

func (s *linkSet) add(from, to string) {
	if l := (fabric.Link{From: from, To: to}); s.fabric.Exists(l) && !slices.Contains(s.links, l) {
		s.links = append(s.links, l)
	}
}

// links lists what lies between the target and the other services and drivers. The
// members of a set still reach each other, except that "all" parts each from each.
func (s Site) links() []fabric.Link {
	if s.Target.OnClients() {
		return clientLinks(s.Target, namesOf(s.Members), s.Fabric.Clients())
	}
	set := linkSet{fabric: s.Fabric}
	if s.Target.IsLink() {
		from, to := s.Members[0].Spec.Name, s.Members[1].Spec.Name
		set.add(from, to)
		if s.Target.Form == spec.BothWays {
			set.add(to, from)
		}
		return set.links
	}
	var others []string
	for _, m := range s.Cluster.Members {
		owner := s.Cluster.Member(m.Spec.Network())
		if !m.Spec.Job && (s.Target.Form == spec.All || !slices.Contains(s.Members, owner)) {
			others = append(others, owner.Spec.Name)
		}
	}
	others = append(others, s.Fabric.Drivers()...)
	for _, inside := range namesOf(s.Members) {
		for _, outside := range others {
			if s.Param(direction) != "in" {
				set.add(inside, outside)
			}
			if s.Param(direction) != "out" {
				set.add(outside, inside)
			}
		}
	}
	return set.links
}

// linkFigures begins the proof of a fault on some links.
func linkFigures(sw *fabric.Switch, links []fabric.Link) map[string]int64 {
	figures, drivers := map[string]int64{"links": int64(len(links))}, sw.Drivers()
	for _, l := range links {
		if slices.Contains(drivers, l.From) || slices.Contains(drivers, l.To) {
			figures[driverLinks]++
		}
	}
	return figures
}

func namesOf(members []*cluster.Member) (names []string) {
	for _, m := range members {
		names = append(names, m.Spec.Name)
	}
	return names
}
