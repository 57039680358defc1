package scaffold

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	clients "github.com/thesis/thesis/internal/client/all"
)

// product is a store or a proxy that can be told by its name.
type product struct {
	name string
	// names matches the names of its programs and images.
	names *regexp.Regexp
	port  int
	// supporting marks one that is usually there for another's sake.
	supporting bool
}

// proxyName is that of the one product that is no store.
const proxyName = "proxy"

// newProduct matches names as whole words, so that postgres covers postgresql and not postgrest.
func newProduct(name, names string, port int, supporting bool) product {
	return product{name, regexp.MustCompile(`(?:` + names + `)(?:ql|db|d|s)?(?:$|[^a-z])`), port, supporting}
}

// products are tried in order. Those that thesis has a client for are named as the client is.
var products = sync.OnceValue(func() (all []product) {
	for _, c := range clients.Types {
		if p := c.Product; p.Names != "" {
			all = append(all, newProduct(c.Name, p.Names, p.Port, p.Supporting))
		}
	}
	all = append(all,
		newProduct("sentinel", `sentinel`, 26379, true),
		newProduct("zookeeper", `zookeeper|clickhouse-keeper`, 2181, true),
		newProduct("consul", `consul`, 8500, true),
		newProduct("pooler", `pgbouncer|pgpool|pgcat|proxysql|maxscale|twemproxy|mysql-router`, 0, true),
		newProduct(proxyName, `haproxy|nginx|openresty|envoy|traefik|caddy|httpd|varnish|kong`, 80, true),
		newProduct("cockroach", `cockroach`, 26257, false),
		newProduct("mongo", `mongo`, 27017, false),
		newProduct("kafka", `kafka|redpanda|^cp-server$`, 9092, false),
		newProduct("mysql", `mysql|maria|percona|galera`, 3306, false),
		newProduct("mssql", `mssql|azure-sql`, 1433, false),
		newProduct("cassandra", `cassandra|scylla`, 9042, false),
		newProduct("elasticsearch", `elasticsearch|opensearch`, 9200, false),
		newProduct("rabbitmq", `rabbitmq`, 5672, false),
		newProduct("nats", `\bnats`, 4222, false),
		newProduct("mqtt", `mosquitto|emqx|vernemq`, 1883, false), //nolint:misspell // It is the broker's name.
		newProduct("memcached", `memcache`, 11211, false),
		newProduct("minio", `minio`, 9000, false),
		newProduct("clickhouse", `clickhouse`, 8123, false),
		newProduct("couchdb", `couchdb`, 5984, false),
		newProduct("influxdb", `influx`, 8086, false),
		newProduct("neo4j", `neo4j`, 7687, false),
		newProduct("solr", `solr`, 8983, false),
	)
	// A supporting one goes first, since it is often named after what it supports, as redis-sentinel is.
	isMain := func(p product) bool { return !p.supporting }
	return append(slices.DeleteFunc(slices.Clone(all), isMain), all...)
})

// memberWords are what a store's service adds to the name of its product.
var memberWords = lazy(`[-_.]?(master|primary|leader|slave|replica|standby|secondary|follower|` +
	`node|server|cluster|broker|cache|\d+|\b[a-z]$)`)

// isBare reports whether a name is one word, but for those that tell a store's members apart.
func isBare(name string) bool {
	return !strings.ContainsAny(memberWords().ReplaceAllString(name, ""), "-_.")
}

var (
	sentinels = lazy(`(-|redis|valkey)-sentinel\b`)
	execs     = lazy(`\bexec (\S+)`)
)

// productOf trusts the program over the image, since one image may hold several. A service's own name counts only
// if it says nothing else: kafka-1 is a broker, and kafka-consumer is not.
func productOf(s *service) product {
	program, _, _ := strings.Cut(cmp.Or(s.Program, s.commandLine()), " ")
	if strings.HasPrefix(program, "-") {
		program = ""
	}
	clues := []string{path.Base(program), s.imageName()}
	if m := execs().FindStringSubmatch(s.commandLine()); m != nil {
		clues = append(clues, path.Base(m[1]))
	}
	if sentinels().MatchString(s.commandLine()) || strings.Contains(s.Name, "sentinel") {
		clues = []string{"sentinel"}
	}
	if isBare(s.Name) {
		clues = append(clues, s.Name)
	}
	for _, clue := range clues {
		for _, p := range products() {
			if p.names.MatchString(strings.ToLower(clue)) {
				return p
			}
		}
	}
	return product{}
}

func (s *service) isMainStore() bool { return s.product.name != "" && !s.product.supporting }
