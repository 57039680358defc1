package names

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/miekg/dns"

	"github.com/thesis/thesis/internal/child/netns"
)

// forwardTimeout is how long Docker waits for each server.
const forwardTimeout = 4 * time.Second

// forward asks the service's own servers in turn, until one neither fails nor refuses.
func (s *site) forward(query *dns.Msg, transport string) *dns.Msg {
	for _, server := range s.view.asker.Resolver.Servers {
		reply, err := s.exchange(query, transport, netip.AddrPortFrom(server, dnsPort))
		if err == nil && reply.Rcode != dns.RcodeServerFailure && reply.Rcode != dns.RcodeRefused {
			return reply
		}
	}
	return replyTo(query, dns.RcodeServerFailure)
}

// exchange dials from the asker's namespace, so the faults of its links apply.
func (s *site) exchange(query *dns.Msg, transport string, server netip.AddrPort) (*dns.Msg, error) {
	ctx, cancel := context.WithTimeout(s.ctx, forwardTimeout)
	defer cancel()
	var conn net.Conn
	if err := netns.Do(s.ns, func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, transport, server.String())
		return err
	}); err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	client := dns.Client{Timeout: forwardTimeout, UDPSize: maxQuery}
	reply, _, err := client.ExchangeWithConnContext(ctx, query, &dns.Conn{Conn: conn})
	return reply, err
}
