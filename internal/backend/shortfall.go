package backend

import (
	"fmt"

	"github.com/thesis/thesis/pkg/schema"
)

// Shortfall is something that Docker would give a service, and this host cannot.
type Shortfall struct {
	// What is a clause about Service, and Cure says how to give it.
	Service, What, Cure string
	// Complaint, if set, is a line in which the service, or a command in it, told of the lack.
	Complaint string
	// Call, if set, is a system call that the kernel refused for the lack, and who made it.
	Call string
	// LivedOn says that nothing is known to have failed after the Call.
	LivedOn bool
}

// Sign returns a clause on the Call or the Complaint, to follow What, or nothing if there is neither.
func (s Shortfall) Sign() string {
	switch {
	case s.Call != "":
		return ", and the call " + s.Call + " was refused"
	case s.Complaint != "":
		return fmt.Sprintf(", and it printed %q", s.Complaint)
	}
	return ""
}

// Reason is for a failure that came of it. It leaves out the Complaint, which may hold a secret.
func (s Shortfall) Reason() schema.Reason {
	s.Complaint = ""
	return schema.HostLacksPrivilege.Reason("something failed in %s for want of what Docker would give: %s%s",
		s.Service, s.What, s.Sign()).Try("%s", s.Cure).At(s.Service)
}

// Constrained is a Backend whose services may have Shortfalls. If a command fails after a complaint, the error of its
// Exec or Run is that Shortfall's Reason.
type Constrained interface {
	// Shortfalls lists, until Booted, those that may be keeping a service from getting ready. From then on it lists
	// those that have made something fail, or may have, each with its Sign.
	Shortfalls() []Shortfall
	// Booted says that the services got ready, and so can live with whatever they have complained of. A
	// Shortfall that is still listed has left a part of the boot undone.
	Booted()
}
