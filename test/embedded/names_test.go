package embedded

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// The node listens on port 53. The front door asks DNS itself for the replicas behind it, and the job asks libc.
const namesCompose = `name: depot
x-nginx: &nginx
  image: IMAGE
  x-thesis: {program: /usr/sbin/nginx}
  entrypoint: [nginx, -e, stderr, -c, /app/nginx.conf]
  volumes: [./nginx.conf:/app/nginx.conf:ro, ./accounts:/etc/passwd:ro, ./accounts:/etc/group:ro]
  tmpfs: [/data]
services:
  api: {<<: *nginx, scale: 2}
  front: {<<: *nginx, dns_search: depot_default, dns_opt: ["attempts:1"]}
  main:
    image: IMAGE
    x-thesis: {program: redis-server}
    entrypoint: redis-server --protected-mode no --port 53
    healthcheck: {test: [CMD, redis-cli, -h, main.depot_default, -p, "53", ping]}
  seed:
    image: IMAGE
    x-thesis: {program: sh, job: true}
    entrypoint:
      - sh
      - -ec
      - redis-cli -h main.depot_default -p 53 ping; getent ahostsv4 api; getent hosts 10.77.0.3; ! getent hosts none
    depends_on: {main: {condition: service_healthy}}
  stranger:
    image: IMAGE
    x-thesis: {program: sh, job: true}
    entrypoint: [sh, -ec, "! getent hosts main; getent hosts mine"]
    volumes: [./resolv.conf:/etc/resolv.conf:ro, ./hosts:/etc/hosts:ro]
`

const namesNginx = `daemon off; master_process off; pid /data/pid; user root root; events {}
http {
  access_log off; client_body_temp_path /data/b; proxy_temp_path /data/p; fastcgi_temp_path /data/f;
  uwsgi_temp_path /data/u; scgi_temp_path /data/s;
  server {
    listen 8080;
    resolver 127.0.0.11;
    location /here { return 200 '{"served": 1}'; }
    location /there { set $api api; proxy_pass http://$api:8080/here; }
  }
}
`

const namesConfig = `version: 1
nodes: [main]
client: {type: redis, port: 53}
workload: {clients: 2, keys: 1, rate: 100}
promises:
  nginx finds the api: {eventually: {http: /there, at: "front:8080", value: served, equals: 1}, within: 30s}
  names outlast faults:
    always: {run: [sh, -c, "getent hosts main >/dev/null && echo found"], at: front, equals: found}
profiles:
  default: {worlds: 1, duration: 600ms, faults: ["net.partition(front)@100ms..400ms"]}
`

func TestNames(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"embedded", "docker"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			programs := []string{"sh", "getent", "/usr/sbin/nginx", "redis-server", "redis-cli"}
			for _, program := range programs {
				testenv.NeedProgram(t, program)
			}
			p, image := harness.NewProject(t), "unused"
			if backend == "docker" {
				p = p.OnDocker()
				image = p.PackImage(programs...)
			} else {
				testenv.NeedWorlds(t)
			}
			for name, text := range map[string]string{
				"compose.yaml": strings.ReplaceAll(namesCompose, "IMAGE", image), "thesis.yaml": namesConfig,
				"nginx.conf": namesNginx, "accounts": "root:x:0:0:root:/:/bin/sh\n",
				"resolv.conf": "nameserver 127.0.0.1\n", "hosts": "192.0.2.1 mine\n",
			} {
				p.Write(name, text)
			}
			p.Lock()
			if backend == "embedded" {
				p = p.AsOrdinaryUser()
			}
			log, err := p.Bundle(p.Run(0, "--backend", backend).Run).ReadFile("world-0001/logs/seed.log")
			require.NoError(t, err)
			for _, line := range []string{
				`^PONG`, `10\.77\.0\.2 +STREAM`, `10\.77\.0\.3 +STREAM`, `10\.77\.0\.3 +depot-api-2\.depot_default\n`,
			} {
				require.Regexp(t, line, string(log))
			}
		})
	}
}
