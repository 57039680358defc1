package scaffold

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/client"
	clients "github.com/thesis/thesis/internal/client/all"
)

// proposeStore aims thesis's own clients at the largest set of like services.
func (d *draft) proposeStore(all stack) {
	lasting := all.where(func(s *service) bool { return !s.leftOut && s.role != job && s.role != sidecar })
	if lasting == nil {
		lasting = all.where(func(s *service) bool { return !s.leftOut })
	}
	families := lasting.families()
	nodes := families[0]
	for _, s := range nodes {
		s.role = store
	}
	d.Kind = Store
	d.guess("nodes", "no service seems to be an application's front door, "+
		"so this is tested as a store or a cluster, at %s", and(nodes.replicas()))
	if unreached := lasting.where(func(s *service) bool { return s.role == app && s.port == 0 }); unreached != nil {
		d.guess("nodes", "nothing names a port of %s: if users call one of these, give it `expose` and run init again",
			and(unreached.names()))
	}
	if passed := lasting.where(func(s *service) bool { return s.role == app && s.publishes() }); passed != nil {
		d.guess("nodes", "%s publishes a port, but seems only to serve the cluster", and(passed.names()))
	}
	d.placeNodes(nodes)
	target := d.chooseClient(nodes[0].product.name)
	d.Faults, d.Crash = []string{"net.partition(" + target + ")@1s..3s"}, "proc.kill("+target+")@1s..3s"
	if len(d.Nodes) == 1 {
		d.Faults = []string{"proc.pause(" + target + ")@1s..3s"}
	}
	d.group(families[1:], all)
	for _, s := range all.with(tester) {
		d.guess("leave_out", "%s seems to run tests, and is left out", s.Name)
	}
}

// families groups the services that run the same thing, and puts the likeliest nodes first.
func (all stack) families() []stack {
	families := all.groupBy((*service).runs)
	hasStore := slices.ContainsFunc(all, (*service).isMainStore)
	rank := func(f stack) int {
		listens := slices.ContainsFunc(f, func(s *service) bool { return s.storePort() != 0 })
		switch size, p := len(f.replicas()), f[0].product; {
		case hasStore && !listens:
			return 0
		case size > 1 && !p.supporting:
			return 1000 + size
		case size > 1:
			return 500 + size
		case p.name != "" && !p.supporting:
			return 2
		case p.name != proxyName && (p.name != "" || len(f[0].Ports) > 0):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(families, func(a, b stack) int { return rank(b) - rank(a) })
	return families
}

func (d *draft) placeNodes(nodes stack) {
	var ports []int
	for _, s := range nodes {
		ports = append(ports, slices.Repeat([]int{s.storePort()}, len(s.Replicas))...)
	}
	// Often only one node publishes the port that all of them use.
	known := cmp.Or(ports...)
	if known == 0 {
		known = unknownPort
		d.guess("client", "nothing names the nodes' port: correct client.port")
	}
	for i := range ports {
		ports[i] = cmp.Or(ports[i], known)
	}
	d.Nodes, d.Port = nodes.replicas(), known
	if slices.Min(ports) != slices.Max(ports) {
		d.Port = 0
		for i := range d.Nodes {
			d.Nodes[i] += ":" + strconv.Itoa(ports[i])
		}
	}
}

// chooseClient returns what the first faults strike.
func (d *draft) chooseClient(product string) (target string) {
	kind, err := clients.Lookup(product)
	switch d.Client = "http"; {
	case err == nil:
		d.Client = product
		d.guess("client", "the nodes seem to be %s, which is asked with no password "+
			"and must keep each key as one register", product)
	case product == "":
		d.guess("client", "the client's requests are only an example: make them your system's")
	default:
		d.guess("client", "thesis has no client for %s: the http client in thesis.yaml is only an example", product)
	}
	switch {
	case len(d.Nodes) < 3:
		return "any(1)"
	case err == nil && kind.Defaults().Roles() == client.OneLeader:
		return "role:leader"
	}
	return "minority"
}

// group names each other set of like services, so that faults can strike it. Replicas are a group by themselves.
func (d *draft) group(families []stack, all stack) {
	for _, f := range families {
		name := cmp.Or(f[0].product.name, strings.TrimRight(f[0].Name, "0123456789-_.")) + "s"
		if len(f) > 1 && !slices.Contains(all.names(), name) && d.Groups[name] == nil {
			d.Groups[name] = f.replicas()
		}
	}
}
