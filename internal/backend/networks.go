package backend

import (
	"fmt"
	"os"
	"sync"

	"github.com/thesis/thesis/internal/system"
)

// Networks remembers the network namespaces of a world's services, for their sidecars. It is safe for concurrent use.
type Networks struct{ byOwner sync.Map }

// Of returns a service's network namespace: that of its owner if it is a sidecar, or else the one that create makes.
func (n *Networks) Of(svc system.Service, create func() (*os.File, error)) (*os.File, error) {
	if svc.NetworkOf != "" {
		if ns, made := n.byOwner.Load(svc.NetworkOf); made {
			return ns.(*os.File), nil
		}
		return nil, fmt.Errorf("%s, whose network it shares, has none", svc.NetworkOf)
	}
	ns, err := create()
	if err == nil {
		n.byOwner.Store(svc.Name, ns)
	}
	return ns, err
}
