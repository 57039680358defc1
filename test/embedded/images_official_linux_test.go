package embedded

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/testimage"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

const officialProject = "test/embedded/testdata/official"

func officialFile(name string) testimage.File {
	return testimage.File{From: filepath.Join(testenv.Root(), officialProject, "images", name)}
}

func postgresImage(t *testing.T, base v1.Image) v1.Image {
	const data = "/var/lib/postgresql/data"
	bin := testenv.NeedPostgres(t)
	return testimage.Pack(t, testimage.Image{
		Base: base,
		Contents: testimage.Contents{Kept: harness.PostgresFiles(bin), Files: map[string]testimage.File{
			"/entrypoint.sh":   officialFile("postgres.sh"),
			data + "/":         {UID: 999, GID: 999, Mode: 0o1777},
			"/run/postgresql/": {UID: 999, GID: 999, Mode: 0o3777},
		}},
		Config: v1.Config{
			Entrypoint: []string{"/entrypoint.sh"}, Cmd: []string{"postgres"}, StopSignal: "SIGINT",
			Env: []string{"PATH=/bin:" + bin, "PGDATA=" + data}, Volumes: setOf(data), ExposedPorts: setOf("5432/tcp"),
		},
	})
}

func redisImage(t *testing.T, base v1.Image) v1.Image {
	return testimage.Pack(t, testimage.Image{
		Base: base,
		Contents: testimage.Contents{Programs: []string{"redis-server"}, Files: map[string]testimage.File{
			"/entrypoint.sh": officialFile("redis.sh"), "/data/": {UID: 999, GID: 999},
		}},
		Config: v1.Config{
			Entrypoint: []string{"/entrypoint.sh"}, Cmd: []string{"redis-server"}, WorkingDir: "/data",
			Volumes: setOf("/data"), ExposedPorts: setOf("6379/tcp"),
		},
	})
}

func nginxImage(t *testing.T, base v1.Image) v1.Image {
	return testimage.Pack(t, testimage.Image{
		Base: base,
		Contents: testimage.Contents{Programs: []string{"/usr/sbin/nginx"}, Files: map[string]testimage.File{
			"/etc/nginx/nginx.conf":     officialFile("nginx.conf"),
			"/var/lib/nginx/":           {},
			"/var/log/nginx/access.log": {Link: "/dev/stdout"},
			"/var/log/nginx/error.log":  {Link: "/dev/stderr"},
		}},
		Config: v1.Config{
			Cmd: []string{"nginx", "-g", "daemon off;"}, StopSignal: "SIGQUIT", ExposedPorts: setOf("80/tcp"),
		},
	})
}

var officialImages = map[string]func(*testing.T, v1.Image) v1.Image{
	"postgres": postgresImage, "redis": redisImage, "nginx": nginxImage,
	"app": func(t *testing.T, _ v1.Image) v1.Image { return fixtureImage(t) },
}

// official returns the project, with some of its images in the registry.
func (l loggedIn) official(t *testing.T, images ...string) *harness.Project {
	base := distribution(t)
	for _, name := range images {
		l.PushImage(t, name+":1", officialImages[name](t, base))
	}
	return l.own(harness.CopyOf(t, officialProject).With("REGISTRY=" + l.Address))
}

func logOf(p *harness.Project, v schema.RunVerdict, service string) string {
	p.T.Helper()
	log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/" + service + ".log")
	require.NoError(p.T, err)
	return string(log)
}

func TestAnUneditedComposeFileOfOfficialImages(t *testing.T) {
	t.Parallel()
	for _, user := range ordinaryImageUsers {
		t.Run(string(user), func(t *testing.T) {
			t.Parallel()
			l := logIn(t, user)
			p := l.official(t, "postgres", "redis", "nginx", "app")
			require.NotContains(t, p.Read("compose.yaml"), "x-thesis")
			p.Lock()
			v := p.Run(0)
			assert.Contains(t, logOf(p, v, "web"), `"PUT /kv/`, "the log that is a link to /dev/stdout")
			assert.Contains(t, logOf(p, v, "cache"), "Ready to accept connections")
			assert.Equal(t, user == withRange, strings.Contains(logOf(p, v, "db"), "dropping root"))
			said := p.Thesis(0, "runs", "show", v.Run).Out.String()
			assert.Regexp(t, `\n  image: \S+/nginx\S*@sha256:\w{64}\n`, said)
			assert.Equal(t, user == withSingleUID, strings.Contains(said, "note: images run with a single uid"))

			l.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				t.Errorf("with a warm cache, the registry was asked for %s", r.URL)
				w.WriteHeader(http.StatusForbidden)
			})
			// The bug is to keep the data in a folder that a restart empties.
			v = p.With("DATA=/dev/shm").Run(1)
			assert.Equal(t, "linearizable-kv", v.Worlds[0].Violations[0].Oracle)
		})
	}
}

// store is a service of the official project, whose image is named as its type of client is.
type store struct {
	service, image string
	port           int
}

var postgresStore, redisStore = store{"db", "postgres", 5432}, store{"cache", "redis", 6379}

// requireKeepsItsWrites tests the store by itself.
func (s store) requireKeepsItsWrites(t *testing.T, user imageUser, settings string) {
	testenv.NeedRareKernelPaths(t)
	p := logIn(t, user).official(t, s.image)
	p.Write("alone.yaml", fmt.Sprintf("services: {%s: {extends: {file: compose.yaml, service: %[1]s}}}", s.service))
	p.Write("thesis.yaml", fmt.Sprintf(`version: 1
compose: [alone.yaml]
nodes: [%s]
client: {type: %s, port: %d}
workload: {type: set, clients: 4, rate: 200, timeout: 10s}
profiles: {default: {%s}}
`, s.service, s.image, s.port, settings))
	p.Lock()
	p.Run(0)
}

// make calibrate tries more faults, as each user.
func TestOfficialImagesKeepTheirWritesThroughALossOfPower(t *testing.T) {
	const settings = "worlds: 1, duration: 1s, faults: ['disk.power(all)@500ms..600ms']"
	postgresStore.requireKeepsItsWrites(t, withRange, settings)
	redisStore.requireKeepsItsWrites(t, withSingleUID, settings)
}
