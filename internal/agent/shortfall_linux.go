package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// shortfalls returns the backend's, with complaints that are fit to show.
func (w *world) shortfalls() (all []backend.Shortfall) {
	if b, is := w.backend.(backend.Constrained); is {
		all = b.Shortfalls()
	}
	for i, s := range all {
		all[i].Complaint = text.Clip(client.Redactor(w.Secrets).Replace(s.Complaint), 300)
	}
	return all
}

// withShortfall adds to the reason of a boot that failed what a service lacked, and how to give it that.
func (w *world) withShortfall(why schema.Reason) schema.Reason {
	all := w.shortfalls()
	if at := slices.IndexFunc(all, func(s backend.Shortfall) bool { return s.Sign() != "" }); at >= 0 {
		s := all[at]
		if !strings.Contains(why.Message, s.What) {
			why.Message += "; " + s.What + s.Sign()
		}
		why.Hint = strings.TrimSuffix(s.Cure+"; if that is not the cause, "+why.Hint, "; if that is not the cause, ")
		return why
	}
	for _, s := range all {
		if s.Service == why.Node {
			why.Hint = strings.TrimPrefix(fmt.Sprintf("%s; %s: if that is why, %s", why.Hint, s.What, s.Cure), "; ")
		}
	}
	return why
}

// recordShortfalls keeps what failed for lack of one from counting against the system.
// cause ended the world, or is nil.
func (w *world) recordShortfalls(cause error) {
	if why, _ := errors.AsType[schema.Reason](cause); !w.booted || why.Code == schema.HostLacksPrivilege {
		return
	}
	for _, s := range w.shortfalls() {
		if s.LivedOn {
			w.rec.Event(oracle.Event{
				Type: schema.EventCallRefused, Service: s.Service, Message: s.What + s.Sign(), Hint: s.Cure,
			})
			continue
		}
		why := s.Reason()
		if s.Call == "" {
			why.Message += s.Sign()
		}
		w.problem(why)
	}
}
