package antithesis

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/agent/part"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child"
)

const (
	stopVariable = "ANTITHESIS_STOP_FAULTS"
	stopName     = "thesis-stop-faults"
	stopFolder   = "bin"
	// stopSocket is abstract, so each service's network has its own, which any user there can reach.
	stopSocket = "@" + stopName
	// A request is one line with the seconds, and granted is its only answer.
	granted = "ok\n"
	// longestStop keeps a duration from overflowing. No world lasts so long.
	longestStop = 1e9
)

// StopFaults is the program that $ANTITHESIS_STOP_FAULTS names.
var StopFaults = child.Role{Name: stopName, Main: func() {
	if err := askToStop(stopSocket, os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", stopVariable, err)
		os.Exit(2)
	}
}}

func askToStop(socket string, args []string) error {
	if len(args) != 1 {
		return errors.New("give one argument: the number of seconds for which to stop the faults")
	}
	seconds := strings.TrimSpace(args[0])
	if _, err := parseSeconds(seconds); err != nil {
		return err
	}
	agent, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer agent.Close()
	if _, err := fmt.Fprintln(agent, seconds); err != nil {
		return err
	}
	if answer, _ := io.ReadAll(agent); string(answer) != granted {
		return errors.New("the faults were not stopped")
	}
	return nil
}

func parseSeconds(text string) (time.Duration, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longestStop) * float64(time.Second)), nil
	}
	return 0, fmt.Errorf("%.40q is not a number of seconds", text)
}

// offerStopFaults puts the program, and the variable that names it, in every service.
func offerStopFaults(hooks *backend.Hooks) {
	hooks.Env = append(hooks.Env, stopVariable+"="+path.Join(backend.FoldersDir, stopFolder, stopName))
	var once sync.Once
	var err error
	hooks.AddFolder(stopFolder, func(dir, _ string) (string, error) {
		once.Do(func() { err = showSelf(filepath.Join(dir, stopName)) })
		return dir, err
	})
}

// requests answers that program.
type requests struct {
	cancel  context.CancelFunc
	serving sync.WaitGroup
}

// listen serves every service until close, or the end of ctx.
func (r *requests) listen(ctx context.Context, w part.World) error {
	ctx, r.cancel = context.WithCancel(ctx)
	for _, m := range w.Cluster.Members {
		if m.Spec.NetworkOf != "" {
			// The socket is that of the network's owner.
			continue
		}
		listener, err := listenIn(m.Service.Netns(), stopSocket)
		if err != nil {
			return fmt.Errorf("listening in %s for $%s: %w", m.Spec.Name, stopVariable, err)
		}
		r.serve(ctx, listener, func(d time.Duration) error {
			err := w.StopFaults(ctx, m.Spec.Name, d)
			if err != nil && ctx.Err() == nil {
				w.Abort(err)
			}
			return err
		})
	}
	return nil
}

func (r *requests) serve(ctx context.Context, listener net.Listener, stop func(time.Duration) error) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	r.serving.Go(func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			r.serving.Go(func() { answer(ctx, caller, stop) })
		}
	})
}

func answer(ctx context.Context, caller net.Conn, stop func(time.Duration) error) {
	defer caller.Close()
	defer context.AfterFunc(ctx, func() { _ = caller.SetDeadline(time.Now()) })()
	line, _ := bufio.NewReader(io.LimitReader(caller, 1024)).ReadString('\n')
	if d, err := parseSeconds(strings.TrimSpace(line)); err == nil && stop(d) == nil {
		_, _ = io.WriteString(caller, granted)
	}
}

func (r *requests) close() {
	if r.cancel != nil {
		r.cancel()
	}
	r.serving.Wait()
}
