package scaffold

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// unknownPort stands in when nothing hints at a port.
const unknownPort = 8080

var (
	// givenPort finds the clients' port among arguments and variables.
	givenPort = lazy(`(?:^| )(?:--?port[= ]|(?:PGPORT|PORT|REDIS_PORT(?:_NUMBER)?)=|` +
		`(?:--?listen(?:-client-urls|-addr)?[= ]|ETCD_LISTEN_CLIENT_URLS=)[^ ,]*:)(\d{1,5})\b`)
	anyPort = lazy(`:(\d{2,5})\b`)
	// servedPort finds the port that a command, a Dockerfile, a configuration file or a program opens.
	servedPort = lazy(`(?im)(?:^EXPOSE\s+|(?:^|\s)(?:--?port[= ]|PORT=|http\.server )|0\.0\.0\.0:|` +
		`(?:listen\w*|bind|\.run|server)\b[\s(]+(?:[^\n()]{0,40}?(?:["'*\s]:|, |\|\| |port=))?)(\d{2,5})\b`)
	// localURL matches one that a health check asks, with its port and its path.
	localURL = lazy(`(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::(\d+))?(/[\w./-]*)?`)
	// webPorts are tried in order for a service that has several ports.
	webPorts = []int{80, 8080, 8000, 3000, 5000, 443, 8443}
)

func findPort(pattern *regexp.Regexp, texts ...string) int {
	for _, text := range texts {
		if m := pattern.FindStringSubmatch(text); m != nil && portNumber(m[1]) != 0 {
			return portNumber(m[1])
		}
	}
	return 0
}

func (all stack) findPorts(mentions []mention) {
	called := map[*service]int{}
	for _, m := range mentions {
		called[m.of] = cmp.Or(called[m.of], m.port)
	}
	for _, s := range all {
		s.port = cmp.Or(webPort(s.Publishes), webPort(s.Ports), findPort(localURL(), s.healthLine()), called[s])
		// A worker often has the image, the variables and the source of a server.
		if s.port == 0 && !workerWords().MatchString(s.Name) {
			own := []string{s.commandLine(), strings.Join(s.Env, " "), s.dockerfile}
			s.port = cmp.Or(findPort(servedPort(), slices.Concat(own, s.code, s.settings)...), s.product.port)
		}
	}
}

// webPort returns the likeliest of some ports to speak HTTP, or 0.
func webPort(ports []int) int {
	if i := slices.IndexFunc(webPorts, func(port int) bool { return slices.Contains(ports, port) }); i >= 0 {
		return webPorts[i]
	}
	return cmp.Or(ports...)
}

func (s *service) healthLine() string {
	if s.Health == nil {
		return ""
	}
	return strings.Join(s.Health.Command, " ")
}

// storePort returns the port that a store's clients most likely use, or 0.
func (s *service) storePort() int {
	published, usual := 0, s.product.port
	if len(s.Ports) > 0 && !slices.Contains(s.Ports, usual) {
		published = s.Ports[0]
	}
	given := findPort(givenPort(), s.commandLine()+" "+strings.Join(s.Env, " "))
	return cmp.Or(given, published, usual, findPort(anyPort(), s.commandLine()), s.port)
}
