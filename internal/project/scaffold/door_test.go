package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// propose takes the services of a Compose file, and then pairs of a path and a text.
func propose(t *testing.T, services string, files ...string) Proposal {
	t.Helper()
	dir := t.TempDir()
	files = append(files, "compose.yaml", "services:\n"+strings.ReplaceAll(services, "\t", " "))
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, files[i])), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o644))
	}
	p, err := Propose(t.Context(), dir)
	require.NoError(t, err)
	return p
}

const threeRedis = `
		r: {image: redis, scale: 3}`

func TestFrontDoor(t *testing.T) {
	for _, row := range []struct {
		name, services string
		files          []string
		// want has the kind, the nodes, the port and, for an application, what the faults strike. "!" is an outage.
		want, flagged string
	}{
		{name: "a database's user is no dependence", services: `
		app: {image: shop, ports: ["80:8000"], command: serve --cache kv, depends_on: [db], environment: {Q: worker}}
		db: {image: mysql, ports: ["3306:3306"], environment: {MYSQL_USER: app, OWNER: app}}
		kv: {image: redis}
		worker: {image: shop}`,
			want: "application [app] 8000: db! kv!"},
		{name: "a published backend is behind its caller", services: `
		api: {image: shop/api, ports: ["80:80"], depends_on: [db], environment: {ORIGIN: "http://shop-ui"}}
		db: {image: postgres}
		shop-ui: {image: shop/shop-ui, ports: ["81:81"], links: [api]}`,
			want: "application [shop-ui] 81: api! db!"},
		{name: "twins behind a proxy", services: `
		edge: {image: caddy, ports: ["80:80"], depends_on: [web1, web2]}
		web1: {image: shop, ports: ["81:80"]}
		web2: {image: shop, ports: ["82:80"]}`,
			want: "application [edge] 80: web1 web2"},
		{name: "one image, two programs", services: `
		svc-a: {image: node, command: node a.js, ports: ["80:80"], environment: {NEXT: "svc-b:80"}}
		svc-b: {image: node, command: node b.js}`,
			want: "application [svc-a] 80: svc-b!"},
		{name: "a proxy that goes by labels", services: `
		edge: {image: traefik, ports: ["80:80"]}
		shop: {image: shop, labels: [traefik.enable=true]}`,
			want: "application [edge] 80: shop!"},
		{name: "several doors", services: `
		blog: {image: blog, ports: ["81:80"]}
		db: {image: postgres}
		shop: {image: shop, ports: ["82:80"], depends_on: [db]}`,
			want: "application [shop] 80: db!", flagged: "blog could be a front door too"},
		{name: "no published port, and a job in between", services: `
		db: {image: postgres}
		migrate: {image: shop, depends_on: [db]}
		orders: {image: python, volumes: ["./app.py:/app.py"], depends_on: [migrate]}`,
			files: []string{"app.py", `app.run("0.0.0.0", 3000)`},
			want:  "application [orders] 3000: db!", flagged: "publishes no port"},
		{name: "no port at all", services: `
		api: {image: shop, depends_on: [db]}
		db: {image: postgres}`,
			want: "application [api] 8080: db!", flagged: "nothing names its port"},
		{name: "a worker shares its server's Dockerfile", services: `
		a-worker: {build: ., depends_on: [db, kv]}
		db: {image: postgres}
		kv: {image: redis}
		shop: {build: ., depends_on: [db]}`,
			files: []string{"Dockerfile", "FROM node\nEXPOSE 4000\n"},
			want:  "application [shop] 4000: db!"},
		{name: "a sidecar's needs are its owner's", services: `
		a: {image: envoyproxy/envoy, network_mode: "service:shop", depends_on: [kv]}
		kv: {image: redis}
		shop: {image: shop, ports: ["80:80"]}`,
			want: "application [shop] 80: kv!"},
		{name: "an application named after its store", services: `
		counter: {image: lab/flask-redis, ports: ["80:5000"], depends_on: [redis]}
		redis: {image: redis}`,
			want: "application [counter] 5000: redis!"},
		{name: "an application over a cluster", services: threeRedis + `
		api: {image: shop, ports: ["80:80"], depends_on: [r]}`,
			want: "application [api] 80: r-1"},
		{name: "a cluster with a balancer, an exporter and an unknown console", services: threeRedis + `
		lb: {image: haproxy, ports: ["80:80"], depends_on: [r]}
		metrics: {image: lab/redis_exporter, ports: ["81:81"], depends_on: [r]}
		peek: {image: lab/peek, ports: ["82:82"], depends_on: [r]}`,
			want: "store [r-1 r-2 r-3] 6379", flagged: "peek publishes a port"},
		{name: "an unknown cluster behind a balancer", services: `
		alpha: {image: kv, command: --peers beta:7000}
		beta: {image: kv, environment: {OTHERS: "gamma,alpha"}}
		gamma: {image: kv, command: --join alpha}
		lb: {image: nginx, ports: ["80:80"], depends_on: [alpha, beta, gamma]}`,
			want: "store [alpha beta gamma] 7000"},
		{name: "a store with its console", services: `
		console: {image: lab/pg-ui, ports: ["80:80"], depends_on: [db]}
		db: {image: postgres}`,
			want: "store [db] 5432"},
	} {
		t.Run(row.name, func(t *testing.T) {
			p := propose(t, row.services, row.files...)
			got := fmt.Sprint(p.Kind, " ", p.Nodes, " ", p.Port)
			if p.Kind == Application {
				got += ":"
				for _, f := range p.Faults {
					target := f[strings.Index(f, "(")+1 : strings.Index(f, ")")]
					got += " " + strings.Replace(target, ", outage=true", "!", 1)
				}
			}
			require.Equal(t, row.want, got)
			require.Contains(t, strings.Join(p.Review, "\n"), row.flagged)
		})
	}
}

func TestNoReplicaIsNoProposal(t *testing.T) {
	dir := t.TempDir()
	const scaledDown = "services: {a: {image: a, scale: 0}}"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "compose.yaml"), []byte(scaledDown), 0o644))
	_, err := Propose(t.Context(), dir)
	require.ErrorContains(t, err, "no service would run")
}
