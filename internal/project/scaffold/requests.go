package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// RequestFile is the driver of an application that has no suite.
const RequestFile = "thesis-request.sh"

// maxRoutes is how many paths are taken from the sources.
const maxRoutes = 3

var (
	// route matches a path in a line that serves GET, or in a proxy's configuration.
	route = lazy(`(?im)(?:\b(?:get|route|getmapping|handlefunc)\(\s*["'](?:GET )?|(?:url|path\w*)\s*={2,3}\s*["']|` +
		`^\s*location\s+(?:=\s*)?)(/[\w./:<>{}-]*)["'\s](.*)|(?-i:"GET"), \[?"/?(\w+)"[^,](.*)`)
	routeParameter = lazy(`<[^/]*>|\{[^/]*\}|:\w+`)
	// unsafeRoute matches a path, or the rest of its line, that may do more than read, or never end.
	unsafeRoute = lazy(`(?i)crash|exit|quit|kill|die|shutdown|stop|re(set|start|move)|delete|drop|clear|flush|` +
		`fail|error|boom|panic|slow|sleep|hang|stream|logout|admin|debug`)
	writingRoute = lazy(`POST|PUT|DELETE|PATCH`)
)

// driveWithRequests calls each of some servers, as a browser calls both a front end and its API.
func (d *draft) driveWithRequests(servers stack) {
	d.Driver, d.Success, d.Latency = "requests", "90%", "1m"
	d.Setup = []string{"sh", RequestFile, "choose"}
	var calls []string
	for _, s := range servers {
		base, paths := s.address(cmp.Or(s.port, d.Port)), paths(append(stack{s}, stack{s}.reach().with(app, proxy)...))
		d.Setup = slices.Concat(d.Setup, []string{base}, paths)
		calls = append(calls, and(paths)+" from "+base)
	}
	d.Command = command{Run: []string{"sh", RequestFile, "ask", strconv.Itoa(d.patience())}, Parallel: 2}
	d.guess("workload", "the driver only GETs %s, and FAILs if one that worked at first still fails, always or now "+
		"and then, after %d s: give it paths that do real work", strings.Join(calls, ", and "), d.patience())
}

// address is the one that a developer would use, since a server may refuse other names than localhost.
func (s *service) address(port int) string {
	scheme := "http"
	if port == 443 || port == 8443 {
		scheme = "https"
	}
	for _, p := range s.Published {
		if p.Target == port && !p.UDP && (!p.IP.IsValid() || p.IP.IsUnspecified() || p.IP.String() == "127.0.0.1") {
			return fmt.Sprintf("%s://localhost:%d", scheme, p.Port)
		}
	}
	return fmt.Sprintf("%s://%s:%d", scheme, s.Replicas[0], port)
}

// paths lists those that some servers may answer: the root, those of their health checks, and their first routes.
func paths(servers stack) []string {
	all := []string{"/"}
	add := func(path string) {
		if path != "" && !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	for _, s := range servers {
		if m := localURL().FindStringSubmatch(s.healthLine()); m != nil {
			add(m[2])
		}
	}
	most := len(all) + maxRoutes
	for _, s := range servers {
		for _, m := range route().FindAllStringSubmatch(strings.Join(slices.Concat(s.code, s.settings), "\n"), -1) {
			path := cmp.Or(m[1], "/"+m[3])
			if len(all) < most && !unsafeRoute().MatchString(path) && !writingRoute().MatchString(m[2]) {
				add(routeParameter().ReplaceAllString(path, "1"))
			}
		}
	}
	return all
}
