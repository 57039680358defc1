package release

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// asCode would leave a file behind if any shell read it.
const asCode = `x"; touch ran; '$(touch ran)' ` + "`touch ran`"

// documented returns the block of docs/ci.md that a file's name introduces.
func documented(t *testing.T, name string) string {
	t.Helper()
	block := regexp.MustCompile("(?s)`" + regexp.QuoteMeta(name) +
		"`:\n\n```yaml\n(.*?)```").FindStringSubmatch(harness.Checkout(t).Read("docs/ci.md"))
	require.NotNil(t, block, name)
	return block[1]
}

func TestActionlintAcceptsTheAction(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "actionlint")
	p := harness.NewProject(t)
	p.Git("init")
	p.Write("action.yml", harness.Checkout(t).Read("action.yml"))
	p.Write(".github/workflows/published.yml", documented(t, ".github/workflows/thesis.yml"))
	p.Write(".github/workflows/local.yml",
		strings.Replace(p.Read(".github/workflows/published.yml"), "thesis/thesis@main", "./", 1))

	// actionlint reads only the steps of workflows, so the action's become those of one.
	var action struct {
		Inputs  map[string]map[string]any
		Outputs map[string]struct{ Value string }
		Runs    struct{ Steps []any }
	}
	require.NoError(t, yaml.Unmarshal([]byte(p.Read("action.yml")), &action))
	outputs := map[string]string{}
	for name, output := range action.Outputs {
		outputs[name] = output.Value
	}
	for _, input := range action.Inputs {
		input["type"] = "string"
	}
	steps, err := yaml.Marshal(map[string]any{
		"on": map[string]any{"workflow_call": map[string]any{"inputs": action.Inputs}},
		"jobs": map[string]any{
			"action": map[string]any{"runs-on": "ubuntu-latest", "outputs": outputs, "steps": action.Runs.Steps},
		},
	})
	require.NoError(t, err)
	p.Write(".github/workflows/steps.yml", string(steps))
	p.Sh(0, "actionlint")

	p.Edit(".github/workflows/local.yml", "profile:", "porfile:")
	p.Edit(".github/workflows/steps.yml", "inputs.profile", "inputs.missing")
	found := p.Sh(1, "actionlint").Out.String()
	assert.Contains(t, found, `"porfile" is not defined`)
	assert.Contains(t, found, `"missing" is not defined`)
}

// job is what a runner keeps of the action's step.
type job struct {
	log, summary string
	outputs      map[string]string
}

// act runs the action's own step as a runner does.
func act(p *harness.Project, exit int, source *harness.Project, with map[string]string) job {
	p.T.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	require.NoError(p.T, yaml.Unmarshal([]byte(source.Read("action.yml")), &action))
	inputs := map[string]string{}
	for name, input := range action.Inputs {
		inputs[name] = input.Default
	}
	maps.Copy(inputs, with)
	require.Len(p.T, inputs, len(action.Inputs))

	runner, step := harness.NewProject(p.T), action.Runs.Steps[1]
	require.NotContains(p.T, step.Run, "${{", "an input would be pasted into the shell")
	env := []string{
		"GITHUB_ACTION_PATH=" + source.Dir, "RUNNER_TEMP=" + runner.Dir, "GITHUB_OUTPUT=" + runner.Path("output"),
		"GITHUB_STEP_SUMMARY=" + runner.Path("summary"),
	}
	for name, expression := range step.Env {
		env = append(env, name+"="+inputs[strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")])
	}
	runner.Write("summary", "")
	c := p.With(env...).Sh(exit, step.Run)
	require.Empty(p.T, c.Err.String())
	j := job{c.Out.String(), runner.Read("summary"), map[string]string{}}
	for line := range strings.Lines(runner.Read("output")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		j.outputs[name] = value
	}
	return j
}

func TestTheActionsStep(t *testing.T) {
	t.Parallel()
	source, p := repository(t, true), harness.WithProfile(t, harness.Cheapest)
	installed := filepath.Join(harness.Bin, "thesis")

	j := act(harness.NewProject(t), 0, source,
		map[string]string{"directory": p.Dir, "args": "  --seed=7\r\n\n--parallel\n2\n"})
	assert.Equal(t, []string{"PASS", "0"}, []string{j.outputs["verdict"], j.outputs["exit-code"]})
	assert.Regexp(t, `(?s)^## ✅ PASS.*seed 7`, j.summary)
	kept, err := filepath.Glob(filepath.Join(j.outputs["evidence"], "*"))
	require.NoError(t, err)
	assert.Regexp(t, `/junit.xml \S+/r_\w+\.html \S+/r_\w+\.tar\.zst$`, strings.Join(kept, " "))

	for _, c := range []struct {
		exit         int
		input, value string
		says         string
	}{
		{5, "profile", asCode, "there is no profile"}, {5, "directory", asCode, "is not a folder"},
		{5, "args", "--fault=" + asCode, "write it as kind(target)"}, {
			5, "command", asCode, "must be run, search, regress or merge",
		},
		{2, "args", "--dry-run", "reported no run"}, {2, "args", "--help", "reported no run"},
		{2, "command", "regress", "regress.empty"}, {2, "thesis", "/no/such/" + asCode, "No such file"},
	} {
		j := act(p, c.exit, source, map[string]string{"thesis": installed, c.input: c.value})
		assert.Contains(t, j.log, c.says)
		assert.NotContains(t, j.summary, "✅")
		assert.NotEqual(t, "PASS", j.outputs["verdict"])
		assert.NoFileExists(t, p.Path("ran"))
	}

	p.WithN1Script(`printf 'panic: ##[error]forged\n\ngoroutine 1 [running]:\n'; exec ./bin/kv "$@"`)
	j = act(p, 1, source, map[string]string{"thesis": installed})
	assert.Equal(t, "FAIL", j.outputs["verdict"])
	first, _, _ := strings.Cut(j.log, "\n")
	assert.Regexp(t, `(?s)^::stop-commands::\w{32}\n.*forged.*\n::`+strings.TrimPrefix(first,
		"::stop-commands::")+`::\n::error title=thesis::FAIL[^\n]*\n$`, j.log)
}

func TestTheActionLiftsUbuntusRestrictionForItsOwnStep(t *testing.T) {
	t.Parallel()
	// These stand for a restricted host: its setting is a file, and its thesis works only while that holds 0.
	host := harness.NewProject(t)
	for name, script := range map[string]string{
		"sudo":   `[ -z "${NO_SUDO:-}" ] && shift && "$@"`,
		"sysctl": `if [ "$1" = -n ]; then cat "$SETTING"; else echo "${3#*=}" >"$SETTING"; fi`,
		"thesis": `[ "$(cat "$SETTING")" = 0 ] || exit 2; [ "$1" = doctor ] || exit 1`,
	} {
		host.Write(name, "#!/bin/sh\n"+script)
		require.NoError(t, os.Chmod(host.Path(name), 0o755))
	}
	p := harness.NewProject(t).With("PATH="+host.Dir+":"+os.Getenv("PATH"), "SETTING="+host.Path("setting"))
	source, inputs := harness.Checkout(t), map[string]string{"thesis": host.Path("thesis")}

	host.Write("setting", "1\n")
	assert.Contains(t, act(p, 1, source, inputs).log, "is 0 until this step ends")
	assert.Equal(t, "1\n", host.Read("setting"))
	assert.Contains(t, act(p.With("NO_SUDO=1"), 2, source, inputs).log, "without sudo it stays so")

	host.Write("setting", "0\n")
	assert.NotContains(t, act(p, 1, source, inputs).log, "apparmor")
	assert.Equal(t, "0\n", host.Read("setting"))
}

func TestTheGitLabJob(t *testing.T) {
	t.Parallel()
	var pipeline map[string]struct {
		Variables map[string]string
		Before    []string `yaml:"before_script"`
		Script    []string
		After     []string `yaml:"after_script"`
		Artifacts struct {
			When    string
			Paths   []string
			Reports struct{ JUnit string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(documented(t, ".gitlab-ci.yml")), &pipeline))
	job := pipeline["thesis"]
	require.Equal(t, "always", job.Artifacts.When)
	home := harness.NewProject(t)
	p := building(harness.WithProfile(t, harness.Cheapest), repository(t, true)).With("HOME="+home.Dir,
		"TMPDIR="+home.Dir)
	for name, value := range job.Variables {
		p = p.With(name + "=" + value)
	}
	script := strings.Join(append(job.Before, job.Script...), "\n")

	p.Sh(0, script)
	p.Sh(0, strings.Join(job.After, "\n"))
	assert.Equal(t, map[string]string{"world-0001": "", "verdict": ""}, p.JUnitCases(job.Artifacts.Reports.JUnit))
	for _, path := range append(job.Artifacts.Paths, "thesis-out/report.html") {
		_, err := os.Stat(p.Path(path))
		assert.NoError(t, err)
	}

	p.With("THESIS_PROFILE="+asCode).Sh(5, script)
	assert.Equal(t, map[string]string{"verdict": "error CONFIG_ERROR config.invalid"},
		p.JUnitCases(job.Artifacts.Reports.JUnit))
	p.Sh(0, strings.Join(job.After, "\n"))
	assert.NoFileExists(t, p.Path("thesis-out/report.html"), "it would be the earlier job's PASS")
	p.With("THESIS_REF="+asCode).Sh(128, script)
	assert.NoFileExists(t, p.Path(job.Artifacts.Reports.JUnit), "it would be the earlier job's")
	assert.NoFileExists(t, p.Path("ran"))
}
