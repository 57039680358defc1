package names

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
	"github.com/vishvananda/netlink"
	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/system"
)

// The limits of one namespace. Past them a connection waits, and a query that would be forwarded is refused.
const maxConnections, maxForwards = 128, 256

const (
	// maxRate is how many messages a second one namespace may have read, and maxBurst how many at once. Without it a
	// flood would keep the fabric from running.
	maxRate, maxBurst = 10_000, 500
	// maxQuery is far above the size of any real query.
	maxQuery = 4096
	// idleTimeout ends a connection that asks nothing, or takes no answer.
	idleTimeout = 8 * time.Second
)

// Server serves any number of network namespaces.
type Server struct {
	sys     *system.System
	seed    int64
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	fail    func(error)
	// redirect is a field so that tests can stand in for a kernel that lacks it.
	redirect func(ns *os.File, trackAll bool) error
}

// NewServer returns a server, which must be closed. It keeps no copy of the system's names. It tells fail if it can
// no longer serve.
func NewServer(sys *system.System, seed int64, fail func(error)) *Server {
	s := &Server{sys: sys, seed: seed, redirect: redirect}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.fail = func(err error) {
		if s.ctx.Err() == nil {
			fail(fmt.Errorf("serving DNS: %w", err))
		}
	}
	return s
}

// Close returns when nothing uses the namespaces any more.
func (s *Server) Close() {
	s.stop()
	s.workers.Wait()
}

// ServeClient is Serve, for the host of a client or of a command from the project.
func (s *Server) ServeClient(ns *os.File, name string) error {
	client := system.Client
	client.Name = name
	return s.Serve(ns, client)
}

// Serve answers in the namespace that a service owns, which need not be plugged in yet. It is safe for concurrent use.
func (s *Server) Serve(ns *os.File, owner system.Service) error {
	port := uint16(hiddenPort)
	if s.redirect(ns, s.mayFilter(owner)) != nil {
		// A kernel without nftables or NAT still gets names, and only port 53 is lost to the service.
		port = dnsPort
	}
	at := &site{
		Server: s, ns: ns, forwards: make(chan struct{}, maxForwards), pace: rate.NewLimiter(maxRate, maxBurst),
		view: &view{sys: s.sys, asker: owner, seed: s.seed, asked: map[string]int{}},
	}
	if err := netns.Do(ns, func() error { return at.listen(netip.AddrPortFrom(system.NameServer, port)) }); err != nil {
		return fmt.Errorf("starting the DNS server of %s: %w", owner.Name, err)
	}
	return nil
}

// mayFilter reports whether a service in a namespace may set firewall rules, which may need connections tracked.
func (s *Server) mayFilter(owner system.Service) bool {
	return slices.ContainsFunc(s.sys.Services, func(svc system.Service) bool {
		return svc.Network() == owner.Name &&
			slices.ContainsFunc(svc.CapAdd, func(name string) bool {
				return slices.Contains([]string{"NET_ADMIN", "CAP_NET_ADMIN", "ALL"}, strings.ToUpper(name))
			})
	})
}

// serve runs work until it returns, or the server is closed, and then closes its socket.
func (s *Server) serve(socket io.Closer, work func()) {
	s.workers.Go(func() {
		defer socket.Close()
		defer context.AfterFunc(s.ctx, func() { _ = socket.Close() })()
		work()
	})
}

// site is the server in one namespace. It does not use dns.Server, which starts a goroutine for each datagram: here
// a flood waits in the socket's buffer, and the kernel drops the rest.
type site struct {
	*Server
	view *view
	ns   *os.File
	pace *rate.Limiter
	// forwards holds a token for each datagram that waits for another server.
	forwards chan struct{}
}

func (s *site) listen(at netip.AddrPort) error {
	// The fabric may not have done so yet, and a socket that is bound before would answer from another address.
	loopback, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(loopback)
	}
	if err != nil {
		return err
	}
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	socket, err := config.ListenPacket(s.ctx, "udp4", at.String())
	if err != nil {
		return err
	}
	datagrams := socket.(*net.UDPConn)
	s.serve(datagrams, func() { s.serveDatagrams(datagrams) })
	listener, err := config.Listen(s.ctx, "tcp4", at.String())
	if err != nil {
		return err
	}
	listener = netutil.LimitListener(listener, maxConnections)
	s.serve(listener, func() { s.accept(listener) })
	return datagrams.SetReadBuffer(1 << 20)
}

func (s *site) serveDatagrams(socket *net.UDPConn) {
	for buffer := make([]byte, maxQuery); ; {
		n, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			s.fail(err)
			return
		}
		send := func(message []byte) { _, _ = socket.WriteToUDPAddrPort(message, from) }
		query := s.respond(buffer[:n], udp, send)
		if query == nil {
			continue
		}
		select {
		case s.forwards <- struct{}{}:
			s.workers.Go(func() {
				defer func() { <-s.forwards }()
				send(pack(query, s.forward(query, udp), udp))
			})
		default:
			send(pack(query, replyTo(query, dns.RcodeRefused), udp))
		}
	}
}

func (s *site) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			s.fail(err)
			return
		}
		s.serve(conn, func() { s.serveConnection(&dns.Conn{Conn: conn}) })
	}
}

func (s *site) serveConnection(conn *dns.Conn) {
	send := func(message []byte) {
		_ = conn.SetWriteDeadline(time.Now().Add(idleTimeout))
		if _, err := conn.Write(message); err != nil {
			_ = conn.Close()
		}
	}
	for buffer := make([]byte, maxQuery); ; {
		_ = conn.SetReadDeadline(time.Now().Add(idleTimeout))
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		if query := s.respond(buffer[:n], tcp, send); query != nil {
			send(pack(query, s.forward(query, tcp), tcp))
		}
	}
}

// respond deals with a message, or returns its query if that is for another server.
func (s *site) respond(message []byte, transport string, send func([]byte)) (unanswered *dns.Msg) {
	if s.pace.Wait(s.ctx) != nil {
		return nil
	}
	query, refusal := read(message)
	if refusal != nil {
		send(pack(refusal, refusal, transport))
	} else if query != nil {
		reply := s.view.answer(query)
		if reply == nil {
			return query
		}
		send(pack(query, reply, transport))
	}
	return nil
}
