package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/image/progress"
)

// patience bounds what one download may cost before it is given up. Its counts start again when bytes arrive.
type patience struct {
	// silence is how long a registry may say nothing, and silences how often.
	silence  time.Duration
	silences int
	tries    int
	// firstWait doubles with each try. allWaits bounds their sum, with what Retry-After asks for.
	firstWait, allWaits time.Duration
}

var usualPatience = patience{
	silence: 20 * time.Second, silences: 2, tries: 6, firstWait: 500 * time.Millisecond, allWaits: 2 * time.Minute,
}

// busyError is an answer that asks for another try.
type busyError struct {
	status int
	// after is what Retry-After asks for, or 0.
	after time.Duration
}

func (e busyError) Error() string {
	if e.status == http.StatusTooManyRequests {
		return "it limits the rate of pulls (429)"
	}
	return fmt.Sprintf("it answered %d %s", e.status, http.StatusText(e.status))
}

func busyOf(reply *http.Response) (_ busyError, busy bool) {
	e, asked := busyError{status: reply.StatusCode}, reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		e.after = time.Duration(seconds) * time.Second
	} else if when, err := http.ParseTime(asked); err == nil {
		e.after = time.Until(when).Truncate(time.Second) + time.Second
	}
	return e, e.status == http.StatusTooManyRequests || e.status == http.StatusRequestTimeout ||
		e.status >= http.StatusInternalServerError && e.status != http.StatusNotImplemented
}

// attempts counts the failures in a row of one download.
type attempts struct {
	repo  *repository
	meter *progress.Meter

	failed, silent int
	waited         time.Duration
}

// again waits until a failure may be tried again. Otherwise it returns why not, as a reason.
func (a *attempts) again(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	why, limits := a.repo.explain(failure), a.repo.patience
	if !transient(failure, a.repo.network.answered.Load()) {
		return why
	}
	if isSilence(failure) {
		a.silent++
	}
	busy, _ := errors.AsType[busyError](failure)
	wait := max(limits.firstWait<<a.failed, busy.after)
	switch a.failed++; {
	case a.failed == limits.tries || a.silent == limits.silences:
		why.Message += fmt.Sprintf(", at the last of %d tries", a.failed)
		return why
	case wait > limits.allWaits-a.waited:
		why.Message += fmt.Sprintf(", and asks for a wait of %s; thesis waits at most %s in all", wait, limits.allWaits)
		return why
	}
	a.waited += wait
	a.meter.Say(fmt.Sprintf("%s; trying again in %s", why.Message, wait))
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait):
		return nil
	}
}

// transient reports whether another try may do better. A refused connection counts only after an answer, as when a
// registry restarts: before one, it is a wrong address.
func transient(err error, answered bool) bool {
	_, busy := errors.AsType[busyError](err)
	for _, cut := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE, syscall.ETIMEDOUT} {
		if errors.Is(err, cut) {
			return true
		}
	}
	_, ofNetwork := errors.AsType[*net.OpError](err)
	return busy || isSilence(err) || answered && ofNetwork && !errors.Is(err, errPlainHTTP)
}

func isSilence(err error) bool {
	_, silent := errors.AsType[silentError](err)
	lookup, ok := errors.AsType[*net.DNSError](err)
	return silent || ok && lookup.IsTimeout
}

// retried returns the first success of try, or the failure after which no attempt is left.
func retried[T any](ctx context.Context, r *repository, meter *progress.Meter, try func() (T, error)) (none T, _ error) {
	for tries := (attempts{repo: r, meter: meter}); ; {
		got, err := try()
		if err == nil {
			return got, nil
		}
		if err := tries.again(ctx, err); err != nil {
			return none, err
		}
	}
}
