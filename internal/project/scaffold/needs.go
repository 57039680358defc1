package scaffold

import (
	"strconv"
	"strings"
)

// mention is a service's name in another's environment, command or files.
type mention struct {
	of *service
	// port is the one that follows the name, or 0.
	port int
}

var (
	hostToken = lazy(`([\w][\w.-]*)(?::(\d{1,5})\b)?`)
	// hostLeads matches the end of a text after which a word is a host, or the next in a list of them.
	hostLeads = lazy(`(?i)(//|@|(\s-h|(host|server|addr|url|uri|endpoint|broker|peer|seed|node|upstream|backend|` +
		`target|join|member|master|proxy|_pass|connect|replicaof|slaveof)\w*)["']?[\s=:(\["']+)([\w.:-]+[,;]\s*)*$`)
	// valueLeads matches one after which a word is an argument or a setting's value.
	valueLeads = lazy(`[\s=:"']$`)
	// ownNames are the variables whose value names something other than a host.
	ownNames = lazy(`(?i)(user|name|pass|password|db|database|role|mode|type|env|id|key|secret|bucket|prefix)$`)
)

// leadBytes is how much is looked at on each side of a name.
const leadBytes = 120

// link finds what each service needs, and returns every mention that counted.
func (all stack) link() (mentions []mention) {
	byHost := map[string]stack{}
	for _, s := range all {
		for _, host := range s.Hosts {
			byHost[host] = append(byHost[host], s)
		}
	}
	for _, s := range all {
		needed := map[*service]bool{}
		for _, d := range s.DependsOn {
			for _, other := range byHost[d.Service] {
				needed[other] = true
			}
		}
		for _, m := range s.mentions(byHost) {
			// A store names its users and databases after the application, and a lone service names itself.
			if (s.role != store || m.of.role == store) && (m.of != s || len(s.Replicas) > 1) {
				needed[m.of], mentions = true, append(mentions, m)
			}
		}
		s.needs = all.where(func(other *service) bool { return needed[other] })
	}
	// A sidecar's needs are those of the service whose port it serves.
	for _, s := range all.with(sidecar) {
		for _, owner := range byHost[s.NetworkOf] {
			owner.needs = all.where(func(other *service) bool {
				return owner.needs.has(other) || s.needs.has(other) && other != owner
			})
		}
	}
	return mentions
}

func (s *service) mentions(byHost map[string]stack) (found []mention) {
	// The name of a store is seldom anything else, except to another store or in a program.
	loose := s.role != store
	for _, entry := range s.Env {
		if name, value, _ := strings.Cut(entry, "="); !ownNames().MatchString(name) {
			entry = "//" + strings.ReplaceAll(value, " ", ",")
		}
		found = append(found, mentionsIn(entry, byHost, loose)...)
	}
	for _, text := range append([]string{s.commandLine()}, s.settings...) {
		found = append(found, mentionsIn(text, byHost, loose)...)
	}
	for _, text := range s.code {
		found = append(found, mentionsIn(text, byHost, false)...)
	}
	return found
}

// mentionsIn finds the names that stand where a host would: before a port, or after words such as "//" and "host=".
// If it is loose, a store's name counts as any value. A worker with no port is no host.
func mentionsIn(text string, byHost map[string]stack, loose bool) (found []mention) {
	for _, at := range hostToken().FindAllStringSubmatchIndex(text, -1) {
		named := byHost[text[at[2]:at[3]]]
		before, after := text[max(at[0]-leadBytes, 0):at[0]], text[at[1]:min(at[1]+leadBytes, len(text))]
		if named == nil || beforeHost().MatchString(after) {
			continue
		}
		port := 0
		if at[4] >= 0 {
			port = portNumber(text[at[4]:at[5]])
		}
		for _, s := range named {
			isValue := loose && s.role == store && valueLeads().MatchString(before)
			isWorker := len(s.Ports) == 0 && workerWords().MatchString(s.Name)
			if port != 0 || isValue || !isWorker && hostLeads().MatchString(before) {
				found = append(found, mention{s, port})
			}
		}
	}
	return found
}

// beforeHost matches what follows the scheme or the user of a URL.
var beforeHost = lazy(`^(://|(:[^\s/@,]*)?@)`)

// portNumber returns 0 for what is no port.
func portNumber(digits string) int {
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}
