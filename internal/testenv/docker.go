package testenv

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
	host := os.Getenv("THESIS_TEST_DOCKER_HOST")
	if host == "" {
		Need(t, "a Docker engine", errors.New("run the tests under scripts/private-docker.sh, or set THESIS_TEST_DOCKER_HOST"))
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

// OwnDocker starts an empty engine, which the test may stop, and removes it
// when the test ends.
func OwnDocker(t testing.TB) Engine {
	t.Helper()
	NeedDocker(t)
	const report = `echo "$DOCKER_HOST $THESIS_TEST_DOCKER_PID $(cat /proc/$THESIS_TEST_DOCKER_PID/task/*/children)"; exec cat`
	var complaint bytes.Buffer
	cmd := exec.Command(filepath.Join(Root(), "scripts", "private-docker.sh"), "sh", "-c", report)
	cmd.Stderr = &complaint
	hold, err1 := cmd.StdinPipe()
	out, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	stop := func() { _, _ = hold.Close(), cmd.Wait() }
	var e Engine
	if _, err := fmt.Fscan(bufio.NewReader(out), &e.Host, &e.Init, &e.Daemon); err != nil {
		stop()
		Need(t, "an engine of its own", errors.New(complaint.String()))
	}
	t.Cleanup(stop)
	return e
}
