package scaffold

import (
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

// doors lists the services by which users may enter an application, the likeliest first. A store or a cluster has
// none, whatever tools and proxies stand beside it.
func (all stack) doors() stack {
	all.frontUnnamed()
	clusters, proxied := all.clusters(), all.with(proxy).reach()
	apps := all.with(app).where(func(s *service) bool { return !s.serves(clusters, proxied.has(s)) })
	doors := all.where(func(s *service) bool {
		if s.role == proxy {
			behind := stack{s}.reach()
			return slices.ContainsFunc(behind, apps.has) || behind.with(store) == nil && clusters == nil
		}
		return apps.has(s) && s.port != 0 && (len(s.Ports) > 0 || s.needs != nil || s.speaksHTTP())
	})
	if doors == nil && clusters == nil {
		// The port may be the image's own.
		doors = apps.where(func(s *service) bool {
			return s.needs.with(store) != nil && appWords().MatchString(s.Name) && !workerWords().MatchString(s.Name)
		})
	}
	merits := map[*service][]int{}
	for _, s := range doors {
		merits[s] = s.merits(doors)
	}
	slices.SortStableFunc(doors, func(a, b *service) int { return slices.Compare(merits[b], merits[a]) })
	return doors
}

// merits are the signs of a front door, the weightiest first.
func (s *service) merits(doors stack) []int {
	count := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	behind := stack{s}.reach()
	return []int{
		count(s.publishes()), count(!workerWords().MatchString(s.Name)), count(s.callers(doors) == nil),
		count(s.role == proxy && behind != nil), len(behind), count(appWords().MatchString(s.Name)),
		count(slices.Contains(webPorts, s.port)),
	}
}

func (s *service) publishes() bool { return len(s.Publishes) > 0 }

// callers lists the other doors that need a service. Of two that name each other, as an application names the
// address of its proxy, the caller is the one that waits for the other, or else the proxy.
func (s *service) callers(doors stack) stack {
	return doors.where(func(other *service) bool {
		mutual := s.needs.has(other) && !other.waitsFor(s) && (s.waitsFor(other) || other.role != proxy)
		return other != s && other.needs.has(s) && !mutual && !workerWords().MatchString(other.Name)
	})
}

func (s *service) waitsFor(other *service) bool {
	return slices.ContainsFunc(s.DependsOn, func(d system.Dependency) bool { return d.Service == other.Replicas[0] })
}

var httpWords = lazy(`(?i)http|flask|express|fastapi|django|rails|[gu][uv]n?icorn`)

func (s *service) speaksHTTP() bool {
	texts := slices.Concat([]string{s.commandLine(), s.healthLine()}, s.code)
	return slices.Contains(webPorts, s.port) || slices.ContainsFunc(texts, httpWords().MatchString)
}

// frontUnnamed lets a proxy that names no service stand before those that listen and that no other needs. Its
// configuration is then in its image, or in their labels.
func (all stack) frontUnnamed() {
	apps := all.with(app)
	for _, p := range all.with(proxy).where(func(p *service) bool { return p.needs == nil }) {
		p.needs = apps.where(func(s *service) bool {
			isLabelled := strings.Contains(strings.Join(slices.Concat(s.Labels, s.Env), " "), p.imageName()+".")
			isNeeded := slices.ContainsFunc(apps, func(other *service) bool { return other != s && other.needs.has(s) })
			return isLabelled || s.port != 0 && !s.publishes() && !isNeeded && !s.needs.has(p)
		})
	}
}

// clusters lists the stores that run as several of a kind.
func (all stack) clusters() (members stack) {
	for _, family := range all.with(store).groupBy((*service).runs) {
		if len(family.replicas()) > 2 || len(family[0].twins.replicas()) > 1 {
			members = append(members, family...)
		}
	}
	return members
}

// serves reports whether a service is likelier the console or the gateway of clusters than an application. It needs
// no other store, and has a tool's name or no sign of being the user's own server.
func (s *service) serves(clusters stack, proxied bool) bool {
	isOwn := s.port != 0 && (s.Build != nil || s.code != nil || proxied || appWords().MatchString(s.Name))
	isConsole := toolWords().MatchString(s.Name) && s.needs.with(app) == nil
	needsMore := slices.ContainsFunc(s.needs.with(store), func(other *service) bool {
		return !clusters.has(other) && !other.product.supporting
	})
	return clusters != nil && !needsMore && (isConsole || !isOwn)
}
