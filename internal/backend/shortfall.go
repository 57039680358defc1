package backend

import (
	"github.com/thesis/thesis/pkg/schema"
)

// Shortfall is something that Docker would give a service, and this host cannot.
type Shortfall struct {
	// What is a clause about Service, and Cure says how to give it.
	Service, What, Cure string
	// Complaint, if set, is a line in which the service, or a command in it, told of the lack.
	Complaint string
}

// Reason is for a failure that came of it. It leaves out the Complaint, which may hold a secret.
func (s Shortfall) Reason() schema.Reason {
	return schema.HostLacksPrivilege.Reason("something failed in %s for want of what Docker would give: %s",
		s.Service, s.What).Try("%s", s.Cure).At(s.Service)
}

// Constrained is a Backend whose services may have Shortfalls. If a command fails after a complaint, the error of its
// Exec or Run is that Shortfall's Reason.
type Constrained interface {
	// Shortfalls lists, until Booted, those that may be keeping a service from getting ready. From then on it lists
	// those that have made something fail, each with its Complaint.
	Shortfalls() []Shortfall
	// Booted says that the services got ready, and so can live with whatever they have complained of.
	Booted()
}
