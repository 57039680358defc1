package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	protocol "github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// nearest returns the last folder that exists on the way from dir down some names.
func nearest(dir string, names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			break
		}
		dir = filepath.Join(dir, name)
	}
	return dir
}

// executable checks the folder in which a run keeps its copies of the locked oracles and client.
func executable(dir string) (found string, err error) {
	if copies := nearest(dir, project.StateDir, ".scratch"); child.Noexec(copies) {
		return "", schema.HostUnfit.Reason("%s is on a noexec mount, so no oracle can run there", copies).
			Try("work in a copy of the project on another file system, or remount this one with the option exec")
	}
	return "programs may run in the project's folder", nil
}

func room(dir string) (found string, err error) {
	runs := nearest(dir, project.StateDir, "runs")
	if err := writable(runs); err != nil {
		return "", schema.HostError.Reason("evidence cannot be written in %s: %v", runs, err).Try("make the folder writable, or work in a copy of it")
	}
	// A thesis.yaml that cannot be read leaves the default floor; a run says what is wrong with it.
	rules, _ := project.LoadHousekeeping(dir)
	floor := rules.Limits.MinFreeDisk
	return fmt.Sprintf("at least %s free for evidence", floor), corpus.Open(dir).CheckRoom(floor)
}

// staleRead is a history that is not linearizable.
const staleRead = `{"index":0,"time":0,"process":0,"type":"invoke","f":"write","key":"k","value":1}
{"index":1,"time":1,"process":0,"type":"ok","f":"write","key":"k","value":1}
{"index":2,"time":2,"process":0,"type":"invoke","f":"read","key":"k"}
{"index":3,"time":3,"process":0,"type":"ok","f":"read","key":"k","value":null}
`

// oracle has thesis-oracle judge a history with a known violation.
func oracle(ctx context.Context) (found string, err error) {
	path, err := lock.FindOracle()
	if err != nil {
		return "", err
	}
	history, err := os.CreateTemp("", "thesis-history")
	if err != nil {
		return "", schema.HostError.Reason("making a temporary file: %v", err).Try("set TMPDIR to a writable folder")
	}
	defer os.Remove(history.Name())
	_, err = history.WriteString(staleRead)
	if err = errors.Join(err, history.Close()); err != nil {
		return "", schema.ReasonOf(err, schema.HostError)
	}
	request, _ := json.Marshal(protocol.Request{Schema: protocol.RequestSchema, Oracle: "linearizable-kv", History: history.Name(), Complete: true})
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	answer := child.Buffer{Limit: 1 << 20}
	cmd := exec.CommandContext(ctx, path)
	cmd.Stdin, cmd.Stdout = bytes.NewReader(request), &answer
	const reinstall = "install the thesis-oracle that was built with this thesis"
	if _, err := child.RunTree(cmd); err != nil && child.Noexec(path) {
		return "", schema.HostUnfit.Reason("%s is on a noexec mount", path).Try("install it on another file system")
	} else if err != nil {
		return "", schema.OracleCrashed.Reason("running %s: %v", path, err).Try(reinstall)
	}
	var finding protocol.Finding
	if json.Unmarshal(answer.Bytes(), &finding) != nil || finding.Status != protocol.Violation {
		return "", schema.ControlMissed.Reason("%s did not reject a history with a stale read", path).Try(reinstall)
	}
	return path + " rejected a stale read", nil
}
