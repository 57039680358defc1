package unready

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// hostAndPort captures where a line says that a connection was to go.
var hostAndPort = regexp.MustCompile(`(\w[\w.-]*)["')]*(?::|,? port[ =])(\d+)`)

// ports lists where a service listens: the open ports, which others can reach, and those only at its loopback address.
func (s *service) ports() (open, loopback []string) {
	for _, l := range slices.SortedFunc(slices.Values(s.Listens), netip.AddrPort.Compare) {
		list, port := &open, strconv.Itoa(int(l.Port()))
		if l.Addr().IsLoopback() {
			list = &loopback
		}
		if !slices.Contains(*list, port) {
			*list = append(*list, port)
		}
	}
	return open, slices.DeleteFunc(loopback, func(port string) bool { return slices.Contains(open, port) })
}

func (s *service) atLoopback(ports ...string) *cause {
	return &cause{
		what: fmt.Sprintf("%s listens on port %s only at its loopback address", s.Name, strings.Join(ports, ", ")),
		hint: fmt.Sprintf("have %s listen on 0.0.0.0, since each service and client has an address of its own", s.Name),
	}
}

func (s *service) elsewhere(ports []string, wanted string) string {
	return fmt.Sprintf("%s listens on %s, and not on %s", s.Name, strings.Join(ports, ", "), wanted)
}

// closedToClients finds that the late node refused the clients because it listens elsewhere.
func (q *inquiry) closedToClients() *cause {
	s, port := q.late, strconv.Itoa(q.late.Port)
	open, loopback := s.ports()
	if s.Port == 0 || len(s.Listens) == 0 || slices.Contains(open, port) ||
		!probed.MatchString(q.why.Message) || !refused.MatchString(q.why.Message) {
		return nil
	}
	if slices.Contains(loopback, port) {
		found := s.atLoopback(port)
		found.sure = true
		return found
	}
	also := ""
	if len(open) == 0 {
		open, also = loopback, fmt.Sprintf(", and have %s listen on 0.0.0.0 and not at its loopback address", s.Name)
	}
	return &cause{
		what: s.elsewhere(open, port),
		hint: fmt.Sprintf("set client.port to the port for clients, as in `port: %s`%s; "+
			"if %s opens %s later, raise timeouts.boot", open[0], also, s.Name, port),
	}
}

// closedToServices finds a needed service that does not listen where another was refused, or listens nowhere that
// another could reach.
func (q *inquiry) closedToServices() *cause {
	for _, s := range q.needed {
		open, loopback := s.ports()
		for _, asker := range slices.Concat([]*service{q.late}, q.needed) {
			switch port := asker.refusedBy(s); {
			case port == "" || asker == s:
			case slices.Contains(loopback, port):
				return s.atLoopback(port)
			case len(open) > 0 && !slices.Contains(open, port):
				return &cause{
					what: s.elsewhere(open, port) + ", which " + asker.Name + " asks for",
					hint: fmt.Sprintf("have %s use the port that %s listens on; if %[2]s opens %[3]s later, "+
						"raise timeouts.boot", asker.Name, s.Name, port),
				}
			}
		}
		// A worker may have a port for its own use, which says less than an answer that the client knows.
		if len(open) == 0 && len(loopback) > 0 && !q.hasHint() {
			return s.atLoopback(loopback...)
		}
	}
	return nil
}

// refusedBy returns the port at which a service last said that another refused it, if it did.
func (s *service) refusedBy(other *service) string {
	for _, line := range slices.Backward(s.said) {
		if !refused.MatchString(line) {
			continue
		}
		for _, match := range hostAndPort.FindAllStringSubmatch(line, -1) {
			if other.isAmong(map[string]bool{match[1]: true}) {
				return match[2]
			}
		}
	}
	return ""
}

// closedToAll finds a service that nothing could reach, though nothing shows that the late one needs it.
func (q *inquiry) closedToAll() *cause {
	for _, s := range q.rest {
		if open, loopback := s.ports(); len(open) == 0 && len(loopback) > 0 {
			found := s.atLoopback(loopback...)
			found.hint = fmt.Sprintf("if %s needs %s, %s", q.late.Name, s.Name, found.hint)
			return found
		}
	}
	return nil
}
