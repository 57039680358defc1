package scaffold

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// role is what a service is there for.
type role int

const (
	// app is whatever is none of the others: the user's own program, or a packaged one.
	app role = iota
	proxy
	// store covers queues too, and an unknown program whose copies form a cluster.
	store
	// tool watches the others or helps a developer.
	tool
	job
	// tester runs a test suite or a load script.
	tester
	// sidecar shares another service's network.
	sidecar
)

// lazy compiles a pattern when it is first used, since every agent runs this program's initializers.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// words matches a name that has one of some words.
func words(some string) func() *regexp.Regexp { return lazy(`(?i)(^|[-_.])(` + some + `)($|[-_.\d])`) }

var (
	knownTools = lazy(`grafana|prometheus|alertmanager|cadvisor|exporter|portainer|watchtower|dozzle|pgadmin|pgweb|` +
		`adminer|myadmin|insight|commander|mongo-express|kafdrop|etcdkeeper|kibana|jaeger|zipkin|promtail|` +
		`mailhog|mailpit|maildev|mailcatcher|smtp4dev|swagger|flower|otel|opentelemetry|^(loki|tempo)$|` +
		`pushgateway|logstash|fluent|(file|metric)beat|telegraf|schema-registry|ksql|control-center|` +
		`kafka-(rest|connect)|server-connect`)
	// toolWords may also name an application's own pages.
	toolWords   = words(`\w*ui|admin|console|dashboards?|manager|monitor|viewer|browser|explorer|studio`)
	appWords    = words(`api|\w*app|web|www|site|server|service|backend|front|frontend|gateway`)
	proxyWords  = words(`lb|proxy|(load-?)?balancer|ingress`)
	workerWords = words(`\w*workers?|consumers?|scheduler|cron|beat|queue|sidekiq|celery\w*`)
	testWords   = words(`tests?|tester|e2e|suite|k6|locust|cypress|playwright|pytest|load(test|gen\w*)|smoke`)
	jobWords    = words(`init(ializer)?|setup|bootstrap|creat(e|or)|migrat(e|or|ions?)|seed(er)?|flyway|liquibase`)
	jobCommands = lazy(`--cluster create|rs\.initiate|^(\S*cockroach )?init\b`)
)

// roleOf goes by the service alone.
func roleOf(s *service) role {
	closed := len(s.Ports) == 0 && s.Health == nil
	switch {
	case s.Job, closed && (jobWords().MatchString(s.Name) || jobCommands().MatchString(s.commandLine())):
		return job
	case s.NetworkOf != "":
		return sidecar
	case knownTools().MatchString(s.imageName()), strings.Contains(s.Name, "exporter"),
		s.Build == nil && knownTools().MatchString(s.Name):
		return tool
	case s.product.name == proxyName:
		return proxy
	case s.Build == nil && toolWords().MatchString(s.imageName()):
		return tool
	case s.product.name != "":
		return store
	case proxyWords().MatchString(s.Name):
		return proxy
	case closed && testWords().MatchString(s.Name+"-"+s.imageName()):
		return tester
	}
	return app
}

// demoteNamesakes finds the programs that are only named after the store that they use, as flask-redis is.
func (all stack) demoteNamesakes() {
	for _, s := range all.with(store).where(func(s *service) bool { return !isBare(s.imageName()) }) {
		if slices.ContainsFunc(s.needs, func(other *service) bool {
			return other.product.name == s.product.name && len(other.imageName()) < len(s.imageName()) &&
				!other.needs.has(s)
		}) {
			s.role, s.product = app, product{}
		}
	}
}

// settleRoles corrects the roles by what each service needs, and leaves out the tools and testers that none needs.
func (all stack) settleRoles() {
	for _, family := range all.with(app).groupBy((*service).runs) {
		for _, like := range append(family.groupBy((*service).stem), family) {
			if all.isCluster(like) {
				for _, s := range like {
					s.role, s.twins = store, like
				}
			}
		}
	}
	for _, s := range all.with(tool) {
		if s.needs.with(app) != nil && !knownTools().MatchString(s.imageName()+" "+s.Name) {
			s.role = app
		}
	}
	for _, s := range all.with(tester) {
		if s.needs == nil || all.with(app, proxy).reach().has(s) {
			s.role = app
		}
	}
	running := all.with(app, proxy, store, job, sidecar)
	if running.with(app, proxy, store) == nil {
		// The tools are all that there is to test.
		for _, s := range all.with(tool) {
			s.role = app
		}
		return
	}
	needed := running.reach()
	for _, s := range all.with(tool, tester) {
		s.leftOut = !needed.has(s)
	}
}

// isCluster reports whether services that run the same thing work with each other, rather than side by side over a
// store or behind a proxy, or as the parts of one application.
func (all stack) isCluster(like stack) bool {
	size := len(like.replicas())
	if size < 2 || slices.ContainsFunc(like, func(s *service) bool { return workerWords().MatchString(s.Name) }) {
		return false
	}
	stores := like.reach().with(store)
	overStore := slices.ContainsFunc(stores, (*service).isMainStore)
	peers := len(like.where(func(s *service) bool { return slices.ContainsFunc(s.needs, like.has) }))
	areTwins := len(like.groupBy((*service).stem)) == 1
	switch {
	case peers == len(like):
		return !overStore || areTwins && len(like) > 2
	case size < 3, overStore, appWords().MatchString(like[0].Name):
		return false
	case peers > 0:
		return areTwins
	}
	areAlike := areTwins || len(like.groupBy((*service).commandLine)) == 1
	return areAlike && (all.with(proxy) == nil || stores != nil || strings.Contains(like[0].Name, "node"))
}
