package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Until calls try until it succeeds. If ctx ends first, it returns the Latest error of
// the attempts that ran their course.
func Until(ctx context.Context, try func() error) error {
	last := try()
	for last != nil && Sleep(ctx, pollEvery) {
		if err := try(); err == nil || !Expired(ctx) {
			last = Latest(last, err)
		}
	}
	return last
}

// Latest returns what to tell of some attempts after one more. That is its error, but a timeout says
// little, and comes with the last error that was none.
func Latest(earlier, err error) error {
	if was, ok := errors.AsType[unanswered](earlier); ok {
		earlier = was.answer
	}
	if earlier == nil || !errors.Is(err, context.DeadlineExceeded) || errors.Is(earlier, context.DeadlineExceeded) {
		return err
	}
	return unanswered{err, earlier}
}

type unanswered struct{ timeout, answer error }

func (u unanswered) Error() string { return fmt.Sprintf("%v; before that, %v", u.timeout, u.answer) }

func (u unanswered) Unwrap() []error { return []error{u.answer, u.timeout} }

// Expired reports whether ctx has ended or is due to, since a socket can see a deadline before the context does.
func Expired(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return ctx.Err() != nil || bounded && !time.Now().Before(deadline)
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
