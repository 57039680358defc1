package cli

import (
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// onTerminal runs a program on a pseudo-terminal, lets use watch and type, and returns all that was sent to it.
func onTerminal(p *harness.Project, columns uint16, use func(keys io.Writer, sent *harness.Output),
	line ...string) string {
	p.T.Helper()
	cmd := exec.CommandContext(p.T.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env = p.Dir, append(append(harness.FixedEnv(p.Dir), "TERM=xterm"), p.Env...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: columns})
	require.NoError(p.T, err)
	defer terminal.Close()
	var sent harness.Output
	closed := make(chan struct{})
	go func() { _, _ = io.Copy(&sent, terminal); close(closed) }()
	if use != nil {
		use(terminal, &sent)
	}
	_ = cmd.Wait()
	<-closed
	return strings.ReplaceAll(sent.String(), "\r\n", "\n")
}

var (
	erasing   = regexp.MustCompile(`^\r\x1b\[(\d+)A\x1b\[J`)
	colouring = regexp.MustCompile(`\x1b\[[\d;]*m`)
)

// leftOnScreen obeys what the live view sends, and checks that no line that it erases has wrapped.
func leftOnScreen(t *testing.T, sent string, columns int) string {
	var screen []string
	for line := range strings.Lines(colouring.ReplaceAllString(sent, "")) {
		for m := erasing.FindStringSubmatch(line); m != nil; m = erasing.FindStringSubmatch(line) {
			rows, _ := strconv.Atoi(m[1])
			for _, erased := range screen[len(screen)-rows:] {
				assert.LessOrEqual(t, len(erased), columns)
			}
			screen, line = screen[:len(screen)-rows], line[len(m[0]):]
		}
		screen = append(screen, line)
	}
	return strings.Join(screen, "")
}

func TestTheLiveView(t *testing.T) {
	t.Parallel()
	const columns = 66
	p := harness.WithProfile(t,
		"worlds: 1, duration: 1s, workload: {rate: 300, clients: 6, keys: 1}, faults: [proc.pause(n1)@200ms..600ms]")
	sent := onTerminal(p, columns, nil, filepath.Join(harness.Bin, "thesis"), "run")
	assert.Regexp(t, `world-0001  load +[\d.]+s +\d+ ok +\d+ fail +\d+ info  proc\.`, sent)
	assert.Regexp(t, `world-0001  judging +[\d.]+s +[1-9]\d* ok`, sent)
	assert.Contains(t, sent, "\x1b[1;32mPASS\x1b[0m: 1 of 1 world passed")
	assert.Regexp(t, `^profile default[^\n]*\nworld-0001  PASS[^\n]*\n\n(world-0001: [^\n]*\n)+\nPASS: [^\x1b]*$`,
		leftOnScreen(t, sent, columns))
	p.ConformsToTheSchemas()
}

func TestColourIsForTerminalsThatWantIt(t *testing.T) {
	t.Parallel()
	p, thesis := harness.NewProject(t), filepath.Join(harness.Bin, "thesis")
	for variable, coloured := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false,
		"FORCE_COLOR=0": false} {
		assert.Equal(t, coloured,
			strings.Contains(onTerminal(p.With(variable), 80, nil, thesis, "run"), "\x1b"), variable)
	}
	assert.NotContains(t, p.Thesis(5, "run").Err.String(), "\x1b")
	forced := p.With("FORCE_COLOR=1").Thesis(5, "run", "--json")
	assert.Contains(t, forced.Err.String(), "\x1b[1;33mCONFIG_ERROR\x1b[0m")
	assert.NotContains(t, forced.Out.String(), "\x1b")
	assert.NotContains(t, p.With("FORCE_COLOR=1", "NO_COLOR=1").Thesis(5, "run").Err.String(), "\x1b")
}

func TestCompletionKnowsTheProject(t *testing.T) {
	t.Parallel()
	p, elsewhere := harness.Golden(t), harness.NewProject(t)
	p.Write(".prothesis/regressions/lost-1.thesis", "")
	p.Thesis(0, "prune", "--keep", "0")
	offered := func(p *harness.Project, line string) string {
		var words []string
		for choice := range strings.Lines(p.Thesis(0,
			append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...).Out.String()) {
			if !strings.HasPrefix(choice, ":") {
				words = append(words, strings.TrimSpace(choice))
			}
		}
		return strings.Join(words, " ")
	}
	for line, want := range map[string]string{
		"run --profile ": "default", "runs list --profile d": "default", "run --seed ": "", "run ": "",
		"runs show ": harness.GoldenFail, "runs show latest ": "", "restore ": "latest " + harness.GoldenPass,
		"shrink r": harness.GoldenFail + "/", "replay 107a/": "107a/world-0001", "replay latest/": "",
		"bisect .":             ".prothesis/regressions/lost-1.thesis",
		"init --example redis": "redis redis-sentinel", "check --model m": "mutex",
		"search --strategy ": "guided random",
		"faults clock":       "clock.jump clock.drift", "run --fault proc.k": "proc.kill(",
		"run --fault proc.kill(n":   "proc.kill(n1 proc.kill(n2 proc.kill(n3",
		"run --fault net.loss(n1,r": "net.loss(n1,rate=",
		"help runs v":               "verify",
	} {
		assert.Equal(t, want, offered(p, line), line)
	}
	assert.Equal(t, "default", offered(elsewhere, "-C "+p.Dir+" run --profile "))
	assert.Empty(t, offered(elsewhere, "run --profile ")+offered(elsewhere, "replay latest/"))
	assert.NoDirExists(t, elsewhere.Path(".prothesis"))
	elsewhere.Thesis(5, "completion", "csh")
	assert.Contains(t, elsewhere.Thesis(0, "completion", "zsh", "--json").Out.String(), `"script": "#compdef thesis`)
}

func TestBashCompletesAFault(t *testing.T) {
	t.Parallel()
	const library = "/usr/share/bash-completion/bash_completion"
	testenv.Need(t, "bash-completion", exec.Command("test", "-f", library).Run())
	p := harness.Example(t, "etcd")
	p.Write("rc", ". "+library+"; . <(thesis completion bash); PS1='ready> '")
	sent := onTerminal(p, 200, func(keys io.Writer, sent *harness.Output) {
		require.Eventually(t, func() bool { return strings.Contains(sent.String(), "ready> ") }, time.Minute,
			10*time.Millisecond)
		_, err := io.WriteString(keys, "thesis run --dry\t --profile s\t --fault proc.k\trole:l\t\\)@1s..2s; exit\n")
		require.NoError(t, err)
	}, "bash", "--rcfile", "rc", "-i")
	assert.Contains(t, sent, "--dry-run")
	assert.Contains(t, sent, "--profile serializable")
	assert.Contains(t, sent, `--fault proc.kill\(role:leader\)@1s..2s`)
}
