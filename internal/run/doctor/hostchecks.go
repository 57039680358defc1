package doctor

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
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/pkg/schema"
)

const checksTimeout = 2 * time.Minute

// check has an agent make the named host checks, and returns why each one that
// failed did. An error means that no agent could run.
func check(ctx context.Context, l backend.Launcher, names []string) (failed map[string]schema.Reason, err error) {
	failed, err = ask(ctx, l, names)
	b, _ := all.Lookup(l.System().Backend)
	if _, noService := failed[hostcheck.Service]; err == nil && !noService || ctx.Err() != nil || b.Restriction == nil {
		return failed, err
	}
	if why, cure := b.Restriction(); why != "" {
		if err == nil {
			err = failed[hostcheck.Service]
		}
		return nil, schema.HostUnfit.Reason("%s: %v", why, err).Try("%s", cure)
	}
	return failed, err
}

func ask(ctx context.Context, l backend.Launcher, names []string) (failed map[string]schema.Reason, err error) {
	scratch, err := os.MkdirTemp("", "thesis-hostcheck")
	if err != nil {
		return nil, err
	}
	defer os.Remove(scratch)
	tooLong := schema.HostUnfit.Reason("trying the host took over %s", checksTimeout)
	ctx, cancel := stall.WithTimeout(ctx, checksTimeout, tooLong)
	defer cancel()
	agent, err := l.Start(ctx, wire.Spec{HostChecks: names, Scratch: scratch})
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

// passed holds "BACKEND CHECK" for each host check that this process has seen pass.
var passed sync.Map

// CheckHost returns the first reason why a backend cannot run worlds here with these kinds of fault.
func CheckHost(ctx context.Context, l backend.Launcher, kinds ...string) error {
	key := func(name string) string { return l.System().Backend + " " + name }
	names := slices.DeleteFunc(hostcheck.For(kinds...), func(name string) bool {
		_, ok := passed.Load(key(name))
		return ok
	})
	if len(names) == 0 {
		return nil
	}
	failed, err := check(ctx, l, names)
	if err != nil {
		return schema.ReasonOf(err, schema.HostUnfit)
	}
	for _, name := range names {
		if why, ok := failed[name]; ok {
			return why
		}
		passed.Store(key(name), true)
	}
	return nil
}
