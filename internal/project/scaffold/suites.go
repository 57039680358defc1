package scaffold

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/project/compose"
)

// suiteBudget is how many more minutes a run gets for a suite, whose length is not known.
const suiteBudget = 30

// suite is a command that tests the stack.
type suite struct {
	run []string
	// tests is the text of its first files.
	tests string
}

var (
	pythonTests = lazy(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
	makeTarget  = lazy(`(?m)^((?:test[-_])?(?:e2e|integration|smoke)(?:[-_]tests?)?|test):.*((?:\n\t.*)*)`)
	// usesEngine matches a suite that starts services itself, which it cannot do inside a world.
	usesEngine = lazy(`(?i)\b(docker|podman|compose)\b|testcontainers`)
	outerTests = lazy(`(?i)e2e|integration|acceptance|smoke`)
	baseURL    = lazy(`(?i:env)[\w.]*\W{1,3}((?:[A-Z]+_)*(?:BASE|API|APP|TARGET)_URL)\b`)
	idle       = lazy(`(?:^|\s*(?:&&|;)\s*)(?:exec )?(?:sleep (?:inf\w*|\d{3,})|tail -f /dev/null)\s*$`)
)

// driveWithSuite reports whether it found tests that call the door, in a service or in the project.
func (d *draft) driveWithSuite(all stack, door *service) bool {
	for _, s := range all.with(tester) {
		if d.Driver == "" && s.suite != nil && (!d.overridden || idle().MatchString(s.commandLine())) {
			s.leftOut, s.drives = false, true
			d.useSuite(s.Name, s.suite, s.Replicas[0])
		} else if s.leftOut {
			d.guess("leave_out", "%s seems to run tests, and is left out: to use it, give it the entrypoint "+
				"[sleep, infinity] and a driver with `at: %s`", s.Name, s.Replicas[0])
		}
	}
	for _, s := range d.projectSuites() {
		if d.Driver != "" {
			break
		}
		if name, objection := strings.Join(s.run, " "), d.objection(s, door); objection != "" {
			d.guess("workload", "`%s` is not the driver, since %s", name, objection)
		} else {
			d.useSuite(name, s.run, "")
			d.pointSuite(s, door.address(d.Port))
		}
	}
	return d.Driver != ""
}

// suiteScript runs its arguments, and takes the seconds for which they may fail.
const suiteScript = `"$@" && exit
# It failed, so it must now pass 30 times in a row, or for 30 s and at least twice.
since=$(date +%%s) streak=0; last=$((since + %d))
until [ $streak -ge 30 ] || { [ $streak -ge 2 ] && [ $(date +%%s) -ge $((since + 30)) ]; }; do
  if "$@"; then streak=$((streak + 1)); continue; fi
  [ $(date +%%s) -lt $last ] || exit 1
  sleep 1; since=$(date +%%s) streak=0
done`

func (d *draft) useSuite(name string, run []string, at string) {
	d.Driver, d.Success, d.Latency = name, "50%", "5m"
	d.Budget += suiteBudget
	d.Command = command{Run: run, Script: strings.Split(fmt.Sprintf(suiteScript, d.patience()), "\n"), At: at}
	d.guess("workload", "the driver is `%s`, and FAILs only if it still fails, always or now and then, after %d s, "+
		"since an outage breaks most suites: if yours bears one, run it without the shell",
		strings.Join(run, " "), d.patience())
}

// pointSuite sets the variables from which a suite seems to read its server's address.
func (d *draft) pointSuite(s suite, address string) {
	d.Command.Env = map[string]string{}
	for _, m := range baseURL().FindAllStringSubmatch(s.tests, -1) {
		d.Command.Env[m[1]] = address
	}
	if len(d.Command.Env) > 0 {
		d.guess("workload", "the tests seem to read their server's address from %s",
			and(slices.Sorted(maps.Keys(d.Command.Env))))
	}
}

// objection says why a suite would not test the stack, or returns "".
func (d *draft) objection(s suite, door *service) string {
	addresses := []string{`//` + regexp.QuoteMeta(door.Name) + `\b`}
	for _, p := range door.Published {
		addresses = append(addresses, fmt.Sprintf(`(localhost|127\.0\.0\.1)\W{1,9}%d\b`, p.Port))
		if p.Port == 80 {
			addresses = append(addresses, `//(localhost|127\.0\.0\.1)[^:]`)
		}
	}
	_, missing := exec.LookPath(s.run[0])
	switch {
	case !regexp.MustCompile(strings.Join(addresses, "|")).MatchString(s.tests) && !baseURL().MatchString(s.tests):
		return "its tests do not seem to call " + door.Name
	case s.run[0] == "k6" && !strings.Contains(s.tests, "thresholds"):
		return "it has no thresholds, and so cannot fail"
	case s.run[0] == "npm" && !d.has("node_modules") && strings.Contains(s.tests, `ependencies"`):
		return "its packages are not installed"
	case missing != nil:
		return s.run[0] + " is not installed"
	}
	return ""
}

// projectSuites lists the ways in which the project seems to run tests, the likeliest first.
func (d *draft) projectSuites() (all []suite) {
	add := func(files []string, run ...string) {
		var tests strings.Builder
		for _, file := range files[:min(len(files), maxFiles)] {
			tests.WriteString(readStart(filepath.Join(d.dir, file)))
		}
		all = append(all, suite{run, tests.String()})
	}
	var python, golang, script, load, tests []string
	for _, file := range filesIn(d.dir) {
		file = filepath.ToSlash(file)
		isScript := codeFiles().MatchString(file) && strings.HasSuffix(file, "s")
		switch {
		case isScript && strings.Contains(readStart(filepath.Join(d.dir, file)), "k6/http"):
			load = append(load, file)
		case pythonTests().MatchString(file):
			python = append(python, file)
		case strings.HasSuffix(file, "_test.go") && d.has("go.mod"):
			golang = append(golang, file)
		case isScript && isTest(file):
			script = append(script, file)
		case isTest(file):
			tests = append(tests, file)
		}
	}
	if python = outermost(python); python != nil {
		run := []string{"pytest", "-q"}
		if folder := commonFolder(python); folder != "." {
			run = append(run, folder+"/")
		}
		add(append([]string{"conftest.py", path.Join(commonFolder(python), "conftest.py")}, python...), run...)
	}
	if golang = outermost(golang); golang != nil {
		add(golang, "go", "test", "./"+path.Join(commonFolder(golang), "..."))
	}
	if run := d.npmScript(); run != nil {
		add(append([]string{"package.json"}, script...), run...)
	}
	for _, m := range makeTarget().FindAllStringSubmatch(readStart(filepath.Join(d.dir, "Makefile")), -1) {
		if !usesEngine().MatchString(m[0]) {
			add(slices.Concat([]string{"Makefile"}, tests, python, golang, script), "make", m[1])
		}
	}
	if load != nil {
		add(load[:1], "k6", "run", load[0])
	}
	return all
}

func (d *draft) npmScript() []string {
	var manifest struct{ Scripts map[string]string }
	// A manifest that cannot be read has no scripts.
	_ = json.Unmarshal([]byte(readStart(filepath.Join(d.dir, "package.json"))), &manifest)
	for _, name := range []string{"test:e2e", "e2e", "test:integration", "test"} {
		switch script := manifest.Scripts[name]; {
		case script == "", strings.Contains(script, "no test specified"), usesEngine().MatchString(script):
		case name == "test":
			return []string{"npm", "test"}
		default:
			return []string{"npm", "run", name}
		}
	}
	return nil
}

// outermost keeps the end-to-end tests, if some are named so.
func outermost(files []string) []string {
	if slices.ContainsFunc(files, outerTests().MatchString) {
		return slices.DeleteFunc(files, func(file string) bool { return !outerTests().MatchString(file) })
	}
	return files
}

func commonFolder(files []string) string {
	folder := path.Dir(files[0])
	for _, file := range files {
		for folder != "." && !strings.HasPrefix(file, folder+"/") {
			folder = path.Dir(folder)
		}
	}
	return folder
}

// recallSuites gives each tester the command that it has in the user's own files, if that is whole, holds no
// variable's value and can fail.
func (all stack) recallSuites(original []compose.Surveyed) {
	for _, s := range all.with(tester) {
		i := slices.IndexFunc(original, func(o compose.Surveyed) bool { return o.Name == s.Name })
		if i < 0 || original[i].Interpolated {
			continue
		}
		run := slices.Concat(original[i].Entrypoint, original[i].Command)
		if work := idle().ReplaceAllString(strings.Join(run, " "), ""); work == "" || work[0] == '-' {
			continue
		}
		run[len(run)-1] = idle().ReplaceAllString(run[len(run)-1], "")
		if run[0] == "run" {
			run = slices.Insert(run, 0, s.imageName())
		}
		if run[len(run)-1] != "" && (run[0] != "k6" || strings.Contains(strings.Join(s.code, ""), "thresholds")) {
			s.suite = run
		}
	}
}
