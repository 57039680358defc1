package scaffold

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	clients "github.com/thesis/thesis/internal/client/all"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/system"
)

// product is a system that can be told by its name.
type product struct {
	name string
	// names matches the names of its programs and images.
	names *regexp.Regexp
	port  int
	// supporting marks one that is usually there for another's sake.
	supporting bool
}

// products are tried in order. Those that thesis has a client for are named as the client is.
var products = func() (all []product) {
	for _, c := range clients.Types {
		if p := c.Product; p.Names != "" {
			all = append(all, product{c.Name, regexp.MustCompile(p.Names), p.Port, p.Supporting})
		}
	}
	all = append(all, withoutClients...)
	// A supporting one goes first, since it is often named after what it supports, as redis-sentinel is.
	isMain := func(p product) bool { return !p.supporting }
	return append(slices.DeleteFunc(slices.Clone(all), isMain), all...)
}()

var withoutClients = []product{
	{"sentinel", regexp.MustCompile(`sentinel`), 26379, true},
	{"zookeeper", regexp.MustCompile(`zookeeper`), 2181, true},
	{"consul", regexp.MustCompile(`consul`), 8500, true},
	{"proxy", regexp.MustCompile(`haproxy|nginx|envoy|traefik|pgbouncer|pgpool`), 80, true},
	{"cockroach", regexp.MustCompile(`cockroach`), 26257, false},
	{"mongo", regexp.MustCompile(`mongo`), 27017, false},
	{"kafka", regexp.MustCompile(`kafka|redpanda`), 9092, false},
}

var (
	onlookers = regexp.MustCompile(`grafana|prometheus|alertmanager|cadvisor|exporter|portainer|watchtower|dozzle|pgadmin|adminer|` +
		`insight|commander|mongo-express|kafdrop|etcdkeeper|kibana|jaeger|zipkin|promtail|[-_]ui$`)
	jobNames    = regexp.MustCompile(`(^|[-_])(init(ializer)?|setup|bootstrap|creat(e|or)|migrat(e|ions?))($|[-_])`)
	jobCommands = regexp.MustCompile(`--cluster create|rs\.initiate|^(\S*cockroach )?init\b`)
	supervisors = regexp.MustCompile(`patroni|spilo`)
	dataFolders = regexp.MustCompile(`(?i)data|logs?\b|store|storage|/wal|/db\b|/var/lib/|/tmp\b|/bitnami`)
	// givenPort finds the clients' port among arguments and variables.
	givenPort = regexp.MustCompile(`(?:^| )(?:--?port[= ]|(?:PGPORT|PORT|REDIS_PORT(?:_NUMBER)?)=|` +
		`(?:--?listen(?:-client-urls|-addr)?[= ]|ETCD_LISTEN_CLIENT_URLS=)[^ ,]*:)(\d{1,5})\b`)
	anyPort = regexp.MustCompile(`:(\d{2,5})\b`)
)

// family is the services that run the same thing.
type family struct {
	product
	members []compose.Surveyed
}

func (f family) replicas() (names []string) {
	for _, svc := range f.members {
		names = append(names, svc.Replicas...)
	}
	return names
}

func commandLine(svc compose.Surveyed) string {
	return strings.Join(slices.Concat(svc.Entrypoint, svc.Command), " ")
}

// imageName returns "etcd" for "registry/coreos/etcd:v3".
func imageName(svc compose.Surveyed) string {
	name, _, _ := strings.Cut(svc.Image, "@")
	name, _, _ = strings.Cut(path.Base("/"+name), ":")
	return name
}

// productOf trusts the program over the image, since one image may hold several.
func productOf(svc compose.Surveyed) product {
	program, _, _ := strings.Cut(cmp.Or(svc.Program, commandLine(svc)), " ")
	if strings.HasPrefix(program, "-") {
		program = ""
	}
	clues := []string{path.Base(program), imageName(svc), svc.Name}
	if strings.Contains(svc.Name+commandLine(svc), "--sentinel") || strings.Contains(svc.Name, "sentinel") {
		clues = []string{"sentinel"}
	}
	for _, clue := range clues {
		for _, p := range products {
			if p.names.MatchString(strings.ToLower(clue)) {
				return p
			}
		}
	}
	return product{}
}

func isJob(svc compose.Surveyed) bool {
	return svc.Job || len(svc.Ports) == 0 && svc.Health == nil && (jobNames.MatchString(svc.Name) || jobCommands.MatchString(commandLine(svc)))
}

// isOnlooker reports whether a service only watches the others, and none that runs needs it.
func isOnlooker(svc compose.Surveyed, all []compose.Surveyed) bool {
	watches := func(s compose.Surveyed) bool {
		return onlookers.MatchString(imageName(s)) || onlookers.MatchString(s.Name)
	}
	needed := slices.ContainsFunc(all, func(other compose.Surveyed) bool {
		return !watches(other) && slices.ContainsFunc(other.DependsOn, func(d system.Dependency) bool { return slices.Contains(svc.Replicas, d.Service) })
	})
	return watches(svc) && !needed
}

// families groups services, and puts the likeliest nodes first.
func families(services []compose.Surveyed) []family {
	var all []family
	index := map[string]int{}
	for _, svc := range services {
		p, context := productOf(svc), ""
		if svc.Build != nil {
			context = svc.Build.Dockerfile + svc.Build.Inline + svc.Build.Target
		}
		key := cmp.Or(p.name, context, svc.Image, svc.Program)
		if _, seen := index[key]; !seen {
			index[key], all = len(all), append(all, family{product: p})
		}
		all[index[key]].members = append(all[index[key]].members, svc)
	}
	hasStore := slices.ContainsFunc(all, func(f family) bool { return f.name != "" && !f.supporting })
	rank := func(f family) int {
		listens := slices.ContainsFunc(f.members, func(svc compose.Surveyed) bool { return portOf(svc, f.port) != 0 })
		switch size := len(f.replicas()); {
		case hasStore && !listens:
			return 0
		case size > 1 && !f.supporting:
			return 1000 + size
		case size > 1:
			return 500 + size
		case f.name != "" && !f.supporting:
			return 2
		case f.name != "proxy" && (f.name != "" || len(f.members[0].Ports) > 0):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(all, func(a, b family) int { return rank(b) - rank(a) })
	return all
}

// portOf returns the port that clients most likely use, or 0.
func portOf(svc compose.Surveyed, usual int) int {
	find := func(pattern *regexp.Regexp, text string) int {
		if m := pattern.FindStringSubmatch(text); m != nil {
			if port, _ := strconv.Atoi(m[1]); port < 1<<16 {
				return port
			}
		}
		return 0
	}
	published := 0
	if len(svc.Ports) > 0 && !slices.Contains(svc.Ports, usual) {
		published = svc.Ports[0]
	}
	given := find(givenPort, commandLine(svc)+" "+strings.Join(svc.Env, " "))
	return cmp.Or(given, published, usual, find(anyPort, commandLine(svc)))
}

// holdsData guesses whether a folder holds only what the service made, and so can start empty.
func holdsData(svc compose.Surveyed, folder compose.Folder) bool {
	entries, _ := os.ReadDir(folder.Source)
	named := slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		isInput := slices.Contains([]string{".conf", ".cfg", ".sh", ".toml", ".yaml", ".yml"}, filepath.Ext(e.Name()))
		return isInput && strings.Contains(commandLine(svc), path.Join(folder.Target, e.Name()))
	})
	return !named && dataFolders.MatchString(folder.Target+" "+filepath.Base(folder.Source))
}
