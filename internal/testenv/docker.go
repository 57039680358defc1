package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// NoDocker is a DOCKER_HOST at which no engine is. A test that runs thesis
// without NeedDocker sets it, so that the developer's own engine is left alone.
const NoDocker = "unix:///nonexistent/docker.sock"

// NeedDocker returns the DOCKER_HOST of an engine that tests may fill and
// empty: the one named by THESIS_TEST_DOCKER_HOST, and never any other. Tests
// share it, so each must look only at what it made.
func NeedDocker(t testing.TB) string {
	t.Helper()
	NeedTier(t, Docker)
	host := os.Getenv("THESIS_TEST_DOCKER_HOST")
	if host == "" {
		Need(t, "a Docker engine", errors.New("run make test-all as root, or set THESIS_TEST_DOCKER_HOST"))
	}
	return host
}

// Engine is a Docker engine that belongs to one test.
type Engine struct {
	// Host is its DOCKER_HOST.
	Host string
	// Init is pid 1 of its namespaces, and Daemon is dockerd.
	Init, Daemon int
}

// oneEngine is held by the test that has an engine of its own.
var oneEngine sync.Mutex

// OwnDocker starts an empty engine, which the test may stop, and removes it
// when the test ends. Tests take turns, so call it after t.Parallel.
func OwnDocker(t testing.TB) Engine {
	t.Helper()
	NeedDocker(t)
	oneEngine.Lock()
	t.Cleanup(oneEngine.Unlock)
	const report = `$DOCKER_HOST $THESIS_TEST_DOCKER_PID $(cat /proc/$THESIS_TEST_DOCKER_PID/task/*/children)`
	var e Engine
	Need(t, "an engine of its own", hold(t, "private-docker.sh", report, &e.Host, &e.Init, &e.Daemon))
	return e
}

// hold keeps what a script starts until the test ends. The shell expands report
// beside it, and the words are scanned into values.
func hold(t testing.TB, script, report string, values ...any) error {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.Command(filepath.Join(Root(), "scripts", script), "sh", "-c", `echo "`+report+`"; exec cat`)
	cmd.Stderr = &complaint
	in, err1 := cmd.StdinPipe()
	out, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	stop := func() { _, _ = in.Close(), cmd.Wait() }
	if _, err := fmt.Fscan(bufio.NewReader(out), values...); err != nil {
		stop()
		return errors.New(strings.TrimSpace(complaint.String()))
	}
	t.Cleanup(stop)
	return nil
}
