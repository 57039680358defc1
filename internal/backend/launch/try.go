package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/agent/hostcheck"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const trialsTimeout = 2 * time.Minute

// Try has an agent make the named trials of package trial, and returns why each
// one that failed did. An error means that no agent could run.
func Try(ctx context.Context, l Launcher, trials []string) (failed map[string]schema.Reason, err error) {
	scratch, err := os.MkdirTemp("", "thesis-trial")
	if err != nil {
		return nil, err
	}
	defer os.Remove(scratch)
	ctx, cancel := context.WithTimeoutCause(ctx, trialsTimeout, schema.HostUnfit.Reason("trying the host took over %s", trialsTimeout))
	defer cancel()
	agent, err := l.Start(ctx, wire.Spec{Trials: trials, Scratch: scratch})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, agent.Kill)()
	answer, err := io.ReadAll(agent)
	if err = errors.Join(err, agent.Wait()); err == nil {
		err = json.Unmarshal(answer, &failed)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("the agent could not run: %w", err)
	}
	return failed, nil
}

// passed holds "BACKEND TRIAL" for each trial that this process has seen pass.
var passed sync.Map

// Require returns why the first of the trials to fail did.
func Require(ctx context.Context, l Launcher, trials []string) error {
	key := func(trial string) string { return l.System().Backend + " " + trial }
	trials = slices.DeleteFunc(slices.Clone(trials), func(trial string) bool { _, ok := passed.Load(key(trial)); return ok })
	if len(trials) == 0 {
		return nil
	}
	failed, err := Try(ctx, l, trials)
	if err != nil {
		return schema.ReasonOf(err, schema.HostUnfit)
	}
	for _, trial := range trials {
		if why, ok := failed[trial]; ok {
			return why
		}
		passed.Store(key(trial), true)
	}
	return nil
}

// byDefault chooses embedded if every service opts in and the host allows it, and otherwise docker.
func byDefault(ctx context.Context, sys system.System) (string, Backend) {
	optedIn := !slices.ContainsFunc(sys.Services, func(svc system.Service) bool { return svc.Program == "" })
	b := backends[system.Docker]
	switch {
	case !optedIn:
		return system.Docker, b
	case checkDocker(sys) != nil:
		return system.Embedded, backends[system.Embedded]
	}
	unfit := sys.Check(system.Embedded)
	if unfit == nil {
		var l Launcher
		if l, unfit = openEmbedded(ctx, system.System{}, nil); unfit == nil {
			unfit = Require(ctx, l, hostcheck.For())
		}
	}
	if unfit == nil {
		return system.Embedded, backends[system.Embedded]
	}
	b.Open = func(ctx context.Context, sys system.System, note func(string)) (Launcher, error) {
		why := schema.ReasonOf(unfit, schema.HostUnfit)
		note(fmt.Sprintf("the embedded backend cannot be used: %s (try: %s)", why.Message, why.Hint))
		return openDocker(ctx, sys, note)
	}
	return system.Docker, b
}
