package unready

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

// lookupFailed is how resolvers, and the programs that hide their words, say that a name gave no address.
var lookupFailed = regexp.MustCompile(`(?i)name or service not known|failure in name resolution|no such host|` +
	`name does not resolve|no address associated with|\bENOTFOUND|EAI_(AGAIN|NONAME)|UnknownHost|UnresolvedAddress|` +
	`(could not|couldn't|cannot|can't|unable to|failed to) (resolve|translate) [^ ]*\s*(host|addr|name|server)|` +
	`host not found|could not be resolved|unknown (\w+ )?(server )?host\b|nxdomain|gaierror|` +
	`failed to lookup address|(dns|name) resolution failed|bad address '|lookup \S+ on \S+:53|no service is called|` +
	`getaddrinfo\b.*(fail|error)|query(A|AAAA|Srv) E[A-Z]+`)

// lookedUp captures the name in such a line, if it has it.
var lookedUp = regexp.MustCompile(strings.ReplaceAll(`(?i)lookup NAME(?: on |: )|`+
	`(?:ENOTFOUND|EAI_AGAIN|EAI_NONAME|query\w+ E[A-Z]+|UnknownHostException:|getaddrinfo for|resolve host:) NAME|`+
	`(?:host|hostname|name|address|upstream|resolver|resolve|called):? \\?["'‘]NAME|`+
	`NAME(?::\d+)?(?:: (?:name or service|temporary failure|name does not|no address)| could not be resolved)`,
	"NAME", `(\w(?:[\w.-]*\w)?)`))

// notNames stand where a name would, in a line that has none.
var notNames = []string{"getaddrinfo", "getnameinfo", "information", "failed", "error", "known", "resolution", "host"}

// unresolved finds a name that a service could not look up.
func (q *inquiry) unresolved(s *service) *cause {
	var line, name string
	for _, candidate := range slices.Backward(s.said) {
		if name == "" && lookupFailed.MatchString(candidate) {
			if name = nameIn(candidate); name != "" || line == "" {
				line = candidate
			}
		}
	}
	if line == "" {
		return nil
	}
	known := append(q.System.NamesKnownTo(s.Service), "localhost")
	found := &cause{service: s.Name, what: fmt.Sprintf("%s could not resolve %s", s.Name, cmp.Or(name, "a name"))}
	if found.sure = strings.Contains(q.why.Message, strings.TrimSpace(line)); !found.sure {
		found.what += ": " + quote(line)
	}
	const most = 30
	found.what += "; the names that it can resolve are " + strings.Join(known[:min(most, len(known))], ", ")
	if len(known) > most {
		found.what += fmt.Sprintf(" and %d more", len(known)-most)
	}
	first, _, _ := strings.Cut(name, ".")
	owner, _, elsewhere := q.System.Lookup(name)
	meant, _, isDotted := q.System.Lookup(first)
	switch {
	case q.System.Resolve(s.Service, name) != nil:
		found.hint = fmt.Sprintf("have %s ask the world's DNS server, at %s, for the address of %s: "+
			"no server outside a world can be reached", s.Name, system.NameServer, name)
	case slices.Contains(known, name):
		found.hint = fmt.Sprintf("have %s read /etc/hosts, or add %s to the aliases of a service under its networks: "+
			"as under Docker, DNS does not answer for extra_hosts or localhost", s.Name, name)
	case elsewhere:
		found.hint = fmt.Sprintf("put %s and %s on a network that they share", s.Name, owner)
	case isDotted:
		found.hint = fmt.Sprintf("use the name %s, or add %s to the aliases of %s under its networks",
			first, name, meant)
	default:
		found.hint = fmt.Sprintf("use one of those names, or add %s to the aliases of a service under its networks; "+
			"nothing outside a world can be reached", cmp.Or(name, "the name"))
	}
	return found
}

func nameIn(line string) string {
	for _, match := range lookedUp.FindAllStringSubmatch(line, -1) {
		name := cmp.Or(match[1:]...)
		if !slices.Contains(notNames, strings.ToLower(name)) && !strings.HasSuffix(name, "Error") &&
			!strings.HasSuffix(name, "Exception") {
			return name
		}
	}
	return ""
}
