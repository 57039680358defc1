package system

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Resolver is how a service looks names up. A zero field leaves the default.
type Resolver struct{}

// Address is a service's place on one network.
type Address struct {
	// Prefix is the IPv4 address, with the length of the network's subnet.
	Prefix netip.Prefix
	// Names resolve to the address for the others on that network.
	Names []string
	// Generated resolves likewise. It is the name that Compose would make up for
	// the container, which starts with that of the project folder.
	Generated string
}

func (a Address) all() []string {
	if a.Generated == "" {
		return a.Names
	}
	return append(slices.Clone(a.Names), a.Generated)
}

// essence leaves out the names that depend on the project's folder.
func (a Address) essence() Address {
	a.Generated = ""
	return a
}

// NameFiles returns, by name, the files in /etc from which a service learns names.
func (s System) NameFiles(of Service) map[string]string {
	return map[string]string{
		"hosts":    s.Hosts(of),
		"hostname": of.Hostname + "\n",
		// Nothing listens there, so an unknown name fails at once.
		"resolv.conf": "nameserver 127.0.0.1\noptions attempts:1 timeout:1\n",
	}
}

// Hosts returns the /etc/hosts of a service: the names on the networks it is on.
// On EveryNetwork, they resolve as in Lookup.
func (s System) Hosts(of Service) string {
	var b strings.Builder
	b.WriteString("127.0.0.1 localhost\n::1 localhost ip6-localhost\n")
	for _, line := range of.ExtraHosts {
		b.WriteString(line + "\n")
	}
	for _, svc := range s.Services {
		for _, a := range svc.Addresses {
			names := a.all()
			if slices.Contains(of.Prefixes(), EveryNetwork) {
				names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.index(name) >= 0 })
				names = slices.Insert(names, 0, svc.Name)
			}
			if slices.ContainsFunc(of.Prefixes(), a.Prefix.Overlaps) {
				fmt.Fprintf(&b, "%s %s\n", a.Prefix.Addr(), strings.Join(names, " "))
			}
		}
	}
	return b.String()
}

// Lookup returns the service that a name or an address stands for, and its
// address, as a client sees them. Clients are on every network, and to them a
// service's name means that service, even where another has it as an alias.
func (s System) Lookup(host string) (service string, addr netip.Addr, ok bool) {
	services := s.Services
	if i := s.index(host); i >= 0 {
		services = services[i : i+1]
	}
	for _, svc := range services {
		for _, a := range svc.Addresses {
			if svc.Name == host || slices.Contains(a.all(), host) || a.Prefix.Addr().String() == host {
				return svc.Name, a.Prefix.Addr(), true
			}
		}
	}
	return "", netip.Addr{}, false
}

func (s System) index(name string) int {
	return slices.IndexFunc(s.Services, func(svc Service) bool { return svc.Name == name })
}
