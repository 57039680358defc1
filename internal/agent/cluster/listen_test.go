package cluster

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/system"
)

func TestTheMoreAServiceLacksTheLongerItHasToSettle(t *testing.T) {
	listening := func(addresses ...string) (a activity) {
		var parsed []netip.AddrPort
		for _, address := range addresses {
			parsed = append(parsed, netip.MustParseAddrPort(address))
		}
		a.ports, a.open = portsOf(parsed)
		return a
	}
	declares := system.Service{Ports: []int{80, 9229}}
	for name, c := range map[string]struct {
		service system.Service
		seen    activity
		want    time.Duration
	}{
		"healthy":               {system.Service{Ports: []int{80}, Health: &system.Health{}}, listening(), 0},
		"only kept alive":       {declares, activity{placeholder: true}, 0},
		"every declared port":   {declares, listening("0.0.0.0:80", "[::]:9229"), 0},
		"some undeclared port":  {system.Service{}, listening("0.0.0.0:80"), 500 * time.Millisecond},
		"one port of two":       {declares, listening("0.0.0.0:80"), 3 * time.Second},
		"only on loopback":      {system.Service{Ports: []int{80}}, listening("127.0.0.1:80"), 3 * time.Second},
		"no port, and none due": {system.Service{}, listening(), 3 * time.Second},
		"only the DNS server":   {system.Service{}, listening("127.0.0.11:65053"), 3 * time.Second},
		"no port of two":        {declares, listening(), 15 * time.Second},
	} {
		assert.Equal(t, c.want, settleTime(c.service, c.seen), name)
	}
}

func TestLoopbackIsEnoughOnlyForAServiceThatNobodyCouldReach(t *testing.T) {
	hidden, reachable, other := activity{}, activity{open: []int{80}}, []int{81}
	assert.Empty(t, hidden.lackOf(other, nil))
	assert.Empty(t, reachable.lackOf(other, other))
	assert.Contains(t, reachable.lackOf(other, nil), "only on loopback")
	assert.Contains(t, hidden.lackOf(nil, nil), "no port")
}
