package compose

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

// address returns a member's place on a network, with its names there.
func (r *reader) address(n *network, m member) system.Address {
	address := system.Address{Prefix: netip.PrefixFrom(m.addr, n.subnet.Bits()), Names: r.names(m)}
	if m.config.ContainerName == "" {
		address.Generated = fmt.Sprintf("%s-%s-%d", r.project.Name, m.config.Name, m.number)
	}
	return address
}

// names returns a member's names. The first is the one that its address resolves back to.
func (r *reader) names(m member) []string {
	var names []string
	add := func(at spot, all ...string) {
		for _, name := range all {
			r.checkHostName(at, m.config.Name, name)
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	at := func(path ...string) spot { return r.service(m.config.Name, path...) }
	if m.config.DomainName != "" {
		add(at("domainname"), m.Hostname+"."+m.config.DomainName)
	}
	add(at("hostname"), m.Hostname)
	if m.UseServiceNameAlias == nil || *m.UseServiceNameAlias {
		add(at(), m.Name, m.config.Name)
	}
	add(at("container_name"), m.config.ContainerName)
	add(at("networks", m.key, "aliases"), m.Aliases...)
	return names
}

// checkHostName refuses a name that /etc/hosts would read as something else.
func (r *reader) checkHostName(at spot, service, name string) {
	if strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || c == '#' }) {
		r.fail(at, "remove the space or the #", "service %s: %q cannot be the name of a host", service, r.vars.hide(name))
	}
}

// addExtraHosts honours extra_hosts and the aliases of links, and checks dns.
func (r *reader) addExtraHosts(in *instance, networks []*network) {
	name := in.config.Name
	for _, host := range sortedKeys(in.config.ExtraHosts) {
		at := r.item(name, "extra_hosts", host)
		r.checkHostName(at, name, host)
		for _, address := range in.config.ExtraHosts[host] {
			if address == "host-gateway" {
				r.fail(at, removeHint("extra_hosts"), "service %s: host-gateway cannot be honoured: %s", name, noHost)
			} else if _, err := netip.ParseAddr(address); err != nil {
				r.fail(at, "write it as in name=10.0.0.5", "service %s: extra_hosts gives %s no valid address", name, r.vars.hide(host))
			}
			in.ExtraHosts = append(in.ExtraHosts, address+" "+host)
		}
	}
	for _, link := range in.config.Links {
		target, alias, _ := strings.Cut(link, ":")
		at := r.service(name, "links")
		r.checkHostName(at, name, alias)
		for _, other := range r.instances {
			if other.config.Name != target || alias == "" {
				continue
			}
			i := slices.IndexFunc(other.Prefixes(), func(p netip.Prefix) bool { return slices.ContainsFunc(in.Prefixes(), p.Overlaps) })
			if i >= 0 && r.countBytes(at, int64(len("255.255.255.255 ")+len(alias))) {
				in.ExtraHosts = append(in.ExtraHosts, other.Addresses[i].Prefix.Addr().String()+" "+alias)
			}
		}
	}
	for _, server := range in.config.DNS {
		addr, _ := netip.ParseAddr(server)
		if slices.ContainsFunc(networks, func(n *network) bool { return n.subnet.Contains(addr) }) {
			r.fail(r.service(name, "dns"), "use aliases, and "+removeHint("dns"),
				"service %s: a dns server inside the world cannot be honoured: names come from /etc/hosts", name)
		}
	}
}
