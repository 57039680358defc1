// Package health judges the services of a world rather than its history: whether
// any crashed, logged a panic, or failed to recover in the time promised.
package health

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/thesis/thesis/pkg/oracle"
)

func readEvents(path string) ([]oracle.Event, error) {
	if path == "" {
		return nil, errors.New("the request names no events")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	events, err := oracle.ReadLines[oracle.Event](f)
	if err != nil {
		return nil, fmt.Errorf("reading the events: %w", err)
	}
	return events, nil
}

// NoCrash finds a service that ended by itself. It counts the starts of services.
func NoCrash(req oracle.Request) (oracle.Finding, error) {
	events, err := readEvents(req.Events)
	if err != nil {
		return oracle.Finding{}, err
	}
	var starts int64
	crash := -1
	for i, e := range events {
		switch {
		case e.Type == oracle.EventStart:
			starts++
		case e.Type == oracle.EventExit && e.Exit == nil:
			return oracle.Finding{}, fmt.Errorf("event %d is an exit that does not say how %s ended", i+1, e.Service)
		case e.Type == oracle.EventExit && e.Exit.Cause == oracle.CauseSelf && crash < 0:
			crash = i
		}
	}
	switch {
	case crash >= 0:
		e := events[crash]
		how := fmt.Sprintf("with status %d", e.Exit.Status)
		if e.Exit.Signal != "" {
			how = "on " + e.Exit.Signal
		}
		return oracle.Finding{
			Status: oracle.Violation, Class: "crash", Checked: max(starts, 1),
			Message: fmt.Sprintf("%s ended by itself, %s.", e.Service, how),
			Witness: &oracle.Witness{Events: []oracle.Event{e}, Lines: lastWords(req.Logs, e.Service, events[crash:])},
		}, nil
	case starts == 0:
		return oracle.Finding{Status: oracle.Unknown, Message: "No service was started."}, nil
	}
	return oracle.Finding{Status: oracle.OK, Checked: starts, Message: "No service ended by itself."}, nil
}

// Recovers judges the time from the last heal until every node served again.
func Recovers(req oracle.Request) (oracle.Finding, error) {
	events, err := readEvents(req.Events)
	if err != nil {
		return oracle.Finding{}, err
	}
	promise, err := promisedRecovery(req.World)
	if err != nil {
		return oracle.Finding{}, err
	}
	var began *oracle.Event
	for _, e := range events {
		switch {
		case e.Type == oracle.EventPhase && e.Phase == oracle.PhaseRecover:
			began = &e
		case began != nil && (e.Type == oracle.EventRecovered || e.Type == oracle.EventUnrecovered):
			return judgeRecovery(*began, e, promise), nil
		}
	}
	return oracle.Finding{Status: oracle.Unknown, Message: "The world ended before its recovery was measured."}, nil
}

func judgeRecovery(began, ended oracle.Event, promise time.Duration) oracle.Finding {
	took := time.Duration(ended.Time - began.Time)
	f := oracle.Finding{Status: oracle.OK, Checked: 1}
	f.Message = fmt.Sprintf("Every node served again %s after the last heal", took.Round(time.Microsecond))
	broken, class := took > promise, "slow-recovery"
	if ended.Type == oracle.EventUnrecovered {
		who := "some nodes"
		if len(ended.Services) > 0 {
			who = strings.Join(ended.Services, ", ")
		}
		f.Status, broken, class = oracle.Unknown, took >= promise, "no-recovery"
		f.Message = fmt.Sprintf("%s after the last heal, %s still did not serve", took.Round(time.Microsecond), who)
	}
	if promise > 0 && broken {
		f.Status, f.Class, f.Witness = oracle.Violation, class, &oracle.Witness{Events: []oracle.Event{began, ended}}
		f.Message += fmt.Sprintf("; the profile promises %s", promise)
	}
	f.Message += "."
	return f
}

func promisedRecovery(path string) (time.Duration, error) {
	if path == "" {
		return 0, errors.New("the request names no world")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var world struct {
		Require struct {
			Recovery time.Duration `json:"recovery"`
		} `json:"require"`
	}
	if err := json.Unmarshal(data, &world); err != nil {
		return 0, fmt.Errorf("reading the world: %w", err)
	}
	return world.Require.Recovery, nil
}
