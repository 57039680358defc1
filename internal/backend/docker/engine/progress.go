package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// message is one step of the engine's account of a pull, a build or an import.
type message struct {
	ID, Status, Stream string
	ProgressDetail     struct{ Current, Total int64 }
	ErrorDetail        *struct{ Message string }
	Aux                json.RawMessage
}

func readMessages(r io.Reader, each func(message)) error {
	for decoder := json.NewDecoder(r); ; {
		var m message
		switch err := decoder.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case m.ErrorDetail != nil:
			return errors.New(m.ErrorDetail.Message)
		}
		each(m)
	}
}

// attend runs a job that may be long, but must call heard at least once in each silence.
func (e *Engine) attend(
	ctx context.Context, what string, silence time.Duration, job func(ctx context.Context, heard func()) error,
) error {
	ctx, stop := e.Watch(ctx)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(silence, func() {
		cancel(schema.EngineLost.Reason("the Docker engine said nothing for %s", silence))
	})
	defer timer.Stop()
	return explain(ctx, what, job(ctx, func() { timer.Reset(silence) }))
}

// follow attends to a job whose account is a stream of messages.
func (e *Engine) follow(ctx context.Context, what string, silence time.Duration,
	start func(context.Context) (io.ReadCloser, error), each func(message),
) error {
	return e.attend(ctx, what, silence, func(ctx context.Context, heard func()) error {
		account, err := start(ctx)
		if err != nil {
			return err
		}
		defer account.Close()
		return readMessages(account, func(m message) { heard(); each(m) })
	})
}

// refusedLogin matches what engines say when a registry turns them away.
var refusedLogin = regexp.MustCompile(`(?i)\bunauthorized\b|pull access denied|access to the resource is denied|` +
	`no basic auth credentials|authentication required|failed to authorize`)

const loginHint = "log in to the image's registry with `docker login`, and check the image's name"

// blame gives a code to the engine's refusal, and leaves alone a signal or an error that has one.
func blame(ctx context.Context, err error, code schema.Code) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	why := schema.ReasonOf(err, code)
	words, _, _ := strings.Cut(why.Message, outputFollows)
	// The error of a step that ran quotes its command, which may hold any words.
	if refusedLogin.MatchString(words) && !strings.Contains(words, "exit code") {
		return why.Try(loginHint)
	}
	return why
}

// downloads sums up what a build pulls, in a line every few seconds.
type downloads struct {
	say        func(string)
	said       time.Time
	got, sizes map[string]int64
}

func (d *downloads) advance(layer string, current, total int64) {
	d.got[layer], d.sizes[layer] = current, total
	var got, size int64
	for id := range d.got {
		got, size = got+d.got[id], size+d.sizes[id]
	}
	if size > 0 && time.Since(d.said) > 2*time.Second {
		d.said = time.Now()
		d.say(fmt.Sprintf("pulling layers: %.1f of %.1f MB", float64(got)/1e6, float64(size)/1e6))
	}
}
