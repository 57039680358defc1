package unready

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// hiding is a host that has one file, which no service sees.
type hiding string

func (h hiding) Withheld(_ system.Service, name string) (why, hint string) {
	if name == string(h) {
		return name + " is hidden", "mount it"
	}
	return "", ""
}

const app, db, far = 0, 1, 2

// world has the node app, db on the same network, and far on another.
func world() World {
	w := World{Redactor: strings.NewReplacer("sesame", "[P]")}
	for i, name := range []string{"app", "db", "far"} {
		prefix := netip.MustParsePrefix(fmt.Sprintf("10.0.%d.%d/24", i/2, i+1))
		at := system.Address{Prefix: prefix, Names: []string{name}}
		svc := system.Service{Name: name, Addresses: []system.Address{at}}
		w.System.Services = append(w.System.Services, svc)
		w.Services = append(w.Services, cluster.State{Service: svc, Booted: true})
	}
	w.Services[app].Port = 80
	return w
}

var unserved = schema.WorldNotReady.Reason("app did not serve a read (connect: connection refused)").At("app")

func TestANameThatDidNotResolve(t *testing.T) {
	for line, name := range map[string]string{
		"Could not connect to Redis at pg.x:6379: Temporary failure in name resolution":       "pg.x",
		"dial tcp: lookup pg.x on 127.0.0.1:53: read udp: connection refused":                 "pg.x",
		"dial tcp: lookup pg.x: no such host":                                                 "pg.x",
		"Error: getaddrinfo EAI_AGAIN pg.x":                                                   "pg.x",
		"Error: getaddrinfo ENOTFOUND pg.x":                                                   "pg.x",
		"java.net.UnknownHostException: pg.x: Name or service not known":                      "pg.x",
		"curl: (6) Could not resolve host: pg.x":                                              "pg.x",
		"wget: unable to resolve host address ‘pg.x’":                                         "pg.x",
		"wget: bad address 'pg.x:80'":                                                         "pg.x",
		`nginx: [emerg] host not found in upstream "pg.x:80" in /etc/nginx.conf:3`:            "pg.x",
		`psql: error: could not translate host name "pg.x" to address: Try again`:             "pg.x",
		"ERROR 2005 (HY000): Unknown MySQL server host 'pg.x' (-3)":                           "pg.x",
		"# Failed to resolve hostname 'pg.x'":                                                 "pg.x",
		`{"level":"warn","error":"could not resolve address \"pg.x\""}`:                       "pg.x",
		"socket.gaierror: [Errno -3] Temporary failure in name resolution":                    "a name",
		"Error: failed to lookup address information: Temporary failure in name resolution":   "a name",
		"getaddrinfo: Name does not resolve (SocketError)":                                    "a name",
		"Caused by: java.nio.channels.UnresolvedAddressException":                             "a name",
		"** (DBConnection.ConnectionError) tcp connect (pg.x:5432): non-existing - :nxdomain": "a name",
	} {
		inLog, inCheck := world(), world()
		inLog.Services[app].Log, inCheck.Services[app].Check = line+"\nretrying\n", line
		for _, w := range []World{inLog, inCheck} {
			why := Explain(unserved, w)
			assert.Contains(t, why.Message, "app could not resolve "+name+": `", line)
			assert.Contains(t, why.Message, "the names that it can resolve are app, db, localhost")
			assert.Contains(t, why.Hint, "aliases")
		}
	}
	assert.NotRegexp(t, lookupFailed, "ModuleNotFoundError: No module named 'json'")
	for name, hint := range map[string]string{
		"db": "DNS server, at 127.0.0.11", "localhost": "have app read /etc/hosts",
		"far": "put app and far on a network", "db.shop_default": "use the name db,",
	} {
		w := world()
		w.Services[app].Log = "getaddrinfo ENOTFOUND " + name
		assert.Contains(t, Explain(unserved, w).Hint, hint)
	}
}

func TestAFileThatTheServiceDoesNotSee(t *testing.T) {
	for line, name := range map[string]string{
		"./run.sh: 3: exec: tool: not found":                                      "tool",
		"bash: line 1: tool: command not found":                                   "tool",
		"/usr/bin/env: ‘tool’: No such file or directory":                         "tool",
		"FileNotFoundError: [Errno 2] No such file or directory: 'tool'":          "tool",
		"zsh: command not found: tool":                                            "tool",
		"No such file or directory - tool (Errno::ENOENT)":                        "tool",
		"Error: spawn tool ENOENT":                                                "tool",
		`Cannot run program "tool": error=2, No such file or directory`:           "tool",
		`exec: "tool": executable file not found in $PATH`:                        "tool",
		"sh: 1: /srv/my tools/a: not found":                                       "/srv/my tools/a",
		"bash: ./a.sh: /srv/bin/py: bad interpreter: No such file or directory":   "/srv/bin/py",
		"/p/a: error while loading shared libraries: l.so: cannot open shared ob": "/p/a",
		"Error: Unable to access jarfile /srv/a.jar":                              "/srv/a.jar",
	} {
		w := world()
		w.Services[app].Log, w.Screen = line, hiding(name)
		why := Explain(unserved, w)
		assert.Equal(t, []string{unserved.Message + "; " + name + " is hidden", "mount it"},
			[]string{why.Message, why.Hint}, line)
	}
	w := world()
	w.Services[app].Log, w.Screen = "the key 'tool' was not found\nrunning 'tool'", hiding("tool")
	assert.Equal(t, unserved.Message, Explain(unserved, w).Message)
	w.Services[app].Health = &system.Health{Command: []string{"sh", "-c", "tool ping 2>/dev/null || exit 1"}}
	assert.Equal(t, unserved.Message, Explain(unserved, w).Message)
	w.Services[app].Check = "\nexit status 1"
	assert.Contains(t, Explain(unserved, w).Message, "tool is hidden")
}

func TestTheCauseThatIsNamed(t *testing.T) {
	listens := func(at string) func(*World) {
		return func(w *World) { w.Services[app].Listens = []netip.AddrPort{netip.MustParseAddrPort(at)} }
	}
	for name, c := range map[string]struct {
		change              func(*World)
		node, message, hint string
	}{
		"none":                {func(*World) {}, "app", "", "nothing listens on that port of app"},
		"loopback":            {listens("127.0.0.1:80"), "app", "only at its loopback", "listen on 0.0.0.0"},
		"a port":              {listens("0.0.0.0:8080"), "app", "listens on 8080, and not on 80", "`port: 8080`"},
		"a port, at loopback": {listens("127.0.0.1:5000"), "app", "listens on 5000, and not on 80", "0.0.0.0"},
		"a loop": {func(w *World) {
			w.Services[app].Log = "waiting"
			w.Services[db].Looping, w.Services[db].Restarts, w.Services[db].LastExit = true, 9, "db exited with status 1"
		}, "db", "db exited with status 1, and was restarted 9 times; the log of app ends with `waiting`",
			"makes db exit"},
		"a loop that follows from another": {func(w *World) {
			w.Services[app].Looping, w.Services[db].Looping, w.Services[app].Env = true, true, []string{"URL=pg://db/x"}
		}, "db", "restarted", "makes db exit"},
		"an error elsewhere": {func(w *World) {
			w.Services[app].Log, w.Services[db].Log = "error: cannot connect to 10.0.0.2", "FATAL: bad key sesame\nidle"
		}, "db", "db logged `FATAL: bad key [P]`", "the log of db"},
		"an error that follows from its own": {func(w *World) {
			w.Services[app].Log, w.Services[db].Log = "error: bad config for db", "FATAL: no schema"
		}, "app", "", "nothing listens"},
		"another that waits for it": {func(w *World) {
			w.Services[db].Log = "error: cannot connect to app"
		}, "app", "", "nothing listens"},
		"a name elsewhere": {func(w *World) {
			w.Services[db].Log = "getaddrinfo ENOTFOUND pg"
		}, "db", "db could not resolve pg", "aliases"},
	} {
		w := world()
		c.change(&w)
		why := Explain(unserved, w)
		assert.Equal(t, schema.WorldNotReady, why.Code, name)
		assert.Equal(t, c.node, why.Node, name)
		assert.Equal(t, c.message == "", why.Message == unserved.Message, name)
		assert.Contains(t, why.Message, c.message, name)
		assert.Contains(t, why.Hint, c.hint, name)
	}
}

func TestAClientsHintOutranksAGuess(t *testing.T) {
	w, wrongPassword := world(), unserved.Try("set client.password")
	w.Services[db].Log = "ERROR: getaddrinfo ENOTFOUND telemetry.example"
	assert.Equal(t, wrongPassword, Explain(wrongPassword, w))
	w.Services[db].Log, w.Services[db].Looping = "", true
	assert.Regexp(t, "makes db exit.*set client.password", Explain(wrongPassword, w).Hint)
}

func TestAServiceThatStartedBeforeOneThatItNeeds(t *testing.T) {
	w, exited := world(), schema.WorldNotReady.Reason("app exited with status 1 during boot").At("app")
	assert.Contains(t, Explain(exited, w).Hint, "makes app exit")
	w.Services[app].Log = "connect ECONNREFUSED 10.0.0.2:5432"
	assert.Contains(t, Explain(exited, w).Hint, "depends_on: {db: {condition: service_healthy}}")
}

func TestTheHintNamesAnEarlyPass(t *testing.T) {
	w, exited := world(), schema.WorldNotReady.Reason("app exited with status 1 during boot").At("app")
	assert.NotContains(t, Explain(exited, w).Hint, "slow_start")
	w.Services[app].StartedOn.Service = "db"
	assert.Regexp(t, "makes app exit.*check of db passed before.*give db .*slow_start", Explain(exited, w).Hint)
}

func failedRead(said string) schema.Reason {
	return schema.WorldNotReady.Reason("app did not serve a read (%s)", said).At("app")
}

func sockets(addresses ...string) (all []netip.AddrPort) {
	for _, a := range addresses {
		all = append(all, netip.MustParseAddrPort(a))
	}
	return all
}

func TestLostFramesAreNamedOnlyWhereTheyExplainSilence(t *testing.T) {
	for _, c := range []struct {
		said            string
		lost, forwarded int64
		named           bool
	}{
		{"timeout", 70, 300, true},
		{"timeout); before that, app did not serve a read (connect: connection refused", 70, 300, true},
		{"timeout", 1, 9, false},
		{"timeout", 70, 30000, false},
		{"connect: connection refused", 70, 300, false},
		{"HTTP 504 upstream timeout", 70, 300, false},
		{"timeout); before that, app did not serve a read (LOADING the data", 70, 300, false},
	} {
		w := world()
		w.LostFrames, w.ForwardedFrames = c.lost, c.forwarded
		why := Explain(failedRead(c.said), w)
		assert.Equal(t, c.named, strings.Contains(why.Message, "switch lost"), c)
		assert.Equal(t, c.named, strings.Contains(why.Hint, "--parallel"), c)
	}
}

func TestWhatWasMeasuredOutranksALog(t *testing.T) {
	const denied = "Error: connect ECONNREFUSED 10.0.0.2:5432"
	exited := schema.WorldNotReady.Reason("app exited with status 1 during boot").At("app")
	for name, c := range map[string]struct {
		why           schema.Reason
		app, db       []netip.AddrPort
		log           string
		message, hint string
	}{
		"another port": {
			unserved, sockets("0.0.0.0:8080"), nil, "", "listens on 8080", "^set client.port.*aliases"},
		"an answer that the client knows": {
			failedRead("HTTP 401").Try("log in"), nil, nil, "", "", "^log in"},
		"any other answer": {
			failedRead("HTTP 500"), nil, nil, "", "", "^correct what makes app answer.*aliases"},
		"and not of HTTP": {failedRead("ERR no"), nil, nil, "", "", "^correct what makes app answer"},
		"an answer that tells of a name": {failedRead("HTTP 500 getaddrinfo EAI_AGAIN pg"), nil, nil, "",
			"could not resolve pg", "^use one of those names"},
		"silence": {failedRead("timeout"), nil, nil, "", "", "app does not answer"},
		"a store at loopback": {failedRead("HTTP 500"), nil, sockets("127.0.0.1:5432", "[::1]:5432"), denied,
			"db listens on port 5432 only at its loopback", "^have db listen on 0.0.0.0"},
		"with another port open": {exited, nil, sockets("127.0.0.1:5432", "0.0.0.0:9187"), denied,
			"db listens on port 5432 only at its loopback", "^have db listen"},
		"whose port is not told": {unserved, nil, sockets("127.0.0.1:5432"), "waiting for db",
			"db listens on port 5432 only at its loopback", "^have db listen"},
		"a store on another port": {failedRead("HTTP 502"), nil, sockets("0.0.0.0:5433"), denied,
			"db listens on 5433, and not on 5432", "^have app use"},
		"a store that only started late": {
			failedRead("HTTP 500"), nil, sockets("0.0.0.0:5432", "127.0.0.1:9"), denied,
			"", "^correct what makes app answer"},
		"a port that nobody asked for": {
			failedRead("HTTP 401").Try("log in"), nil, sockets("127.0.0.1:9"), "db is up",
			"", "^log in"},
	} {
		w := world()
		w.Services[app].Log = "warn: getaddrinfo ENOTFOUND telemetry.example, going on\n" + c.log
		w.Services[app].Listens, w.Services[db].Listens = c.app, c.db
		why := Explain(c.why, w)
		assert.Contains(t, why.Message, c.message, name)
		assert.Regexp(t, c.hint, why.Hint, name)
	}
	w := world()
	w.Services[db].Listens = sockets("127.0.0.1:5432")
	assert.Contains(t, Explain(failedRead("HTTP 500"), w).Hint, "if app needs db, have db listen on 0.0.0.0")
	w.Services[db].Listens = sockets("127.0.0.11:65053")
	assert.NotContains(t, Explain(failedRead("HTTP 500"), w).Hint, "listen", "that is the world's DNS server")
}
