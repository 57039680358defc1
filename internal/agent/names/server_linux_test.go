package names

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/fabric/veth"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
)

const patience = 30 * time.Second

// host is a service's network namespace.
type host struct {
	t  *testing.T
	ns *os.File
}

func newServer(t *testing.T, sys *system.System) *Server {
	s := NewServer(sys, 0, func(err error) { t.Error(err) })
	t.Cleanup(s.Close)
	return s
}

// serve begins with a namespace whose loopback device is down.
func serve(t *testing.T, s *Server, svc system.Service) host {
	ns, err := netns.New()
	require.NoError(t, err)
	require.NoError(t, s.Serve(ns, svc))
	return host{t, ns}
}

func needNAT(t *testing.T) {
	ns, err := netns.New()
	require.NoError(t, err)
	defer ns.Close()
	testenv.Need(t, "NAT with nftables", redirect(ns, false))
}

func (h host) dial(transport string) (conn *dns.Conn) {
	require.NoError(h.t, netns.Do(h.ns, func() (err error) {
		conn, err = dns.Dial(transport, "127.0.0.11:53")
		return err
	}))
	h.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(h.t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func (h host) ask(transport, text string) string {
	conn := h.dial(transport)
	defer conn.Close()
	reply, _, err := (&dns.Client{Timeout: patience}).ExchangeWithConn(question(text), conn)
	require.NoError(h.t, err)
	return spell(reply)
}

// takePort53 binds it on all addresses, with no option that shares a port.
func (h host) takePort53() (datagrams net.PacketConn, listener net.Listener) {
	bind := func(kind int) *os.File {
		var fd int
		require.NoError(h.t, netns.Do(h.ns, func() (err error) {
			if fd, err = unix.Socket(unix.AF_INET6, kind, 0); err == nil {
				return unix.Bind(fd, &unix.SockaddrInet6{Port: dnsPort})
			} else if fd, err = unix.Socket(unix.AF_INET, kind, 0); err != nil {
				return err
			}
			return unix.Bind(fd, &unix.SockaddrInet4{Port: dnsPort})
		}))
		return os.NewFile(uintptr(fd), "port 53")
	}
	datagrams, err := net.FilePacketConn(bind(unix.SOCK_DGRAM))
	require.NoError(h.t, err)
	stream := bind(unix.SOCK_STREAM)
	require.NoError(h.t, unix.Listen(int(stream.Fd()), 8))
	listener, err = net.FileListener(stream)
	require.NoError(h.t, err)
	return datagrams, listener
}

// tracked counts the connections in the kernel's table.
func (h host) tracked() (count string) {
	require.NoError(h.t, netns.Do(h.ns, func() error {
		text, err := os.ReadFile("/proc/sys/net/netfilter/nf_conntrack_count")
		count = strings.TrimSpace(string(text))
		return err
	}))
	return count
}

func TestAServiceCanBeAServerThatIsAskedAcrossTheFabric(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	needNAT(t)
	sys := shop()
	sys.Services[0].Resolver.Servers = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("10.0.0.3")}
	s := newServer(t, sys)
	app, db := serve(t, s, sys.Services[0]), serve(t, s, sys.Services[1])
	sw, err := fabric.NewSwitch(veth.Connect)
	require.NoError(t, err)
	defer sw.Close()
	require.NoError(t, sw.Plug(app.ns, fabric.Host{Name: "app", Addresses: sys.Services[0].Prefixes()}))
	require.NoError(t, sw.Plug(db.ns, fabric.Host{Name: "db", Addresses: sys.Services[1].Prefixes()}))
	for _, transport := range []string{udp, tcp} {
		require.Equal(t, "NOERROR 10.0.0.3", app.ask(transport, "A db"))
	}
	require.Len(t, strings.Fields(app.ask(tcp, "A web")), 1+replicas)
	require.Zero(t, sw.Figures()["forwarded"], "no fault can meet those")
	require.Equal(t, "SERVFAIL", app.ask(udp, "A whoami.test"), "neither server listens")

	whoami := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply, from := new(dns.Msg).SetReply(query), netip.MustParseAddrPort(w.RemoteAddr().String())
		header := dns.RR_Header{Name: query.Question[0].Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
		reply.Answer = []dns.RR{&dns.A{Hdr: header, A: from.Addr().AsSlice()}}
		_ = w.WriteMsg(reply)
	})
	datagrams, listener := db.takePort53()
	go func() { _ = dns.ActivateAndServe(nil, datagrams, whoami) }()
	go func() { _ = dns.ActivateAndServe(listener, nil, whoami) }()
	for _, transport := range []string{udp, tcp} {
		require.Equal(t, "NOERROR 10.0.0.2", app.ask(transport, "A whoami.test"))
	}
	require.Equal(t, "0", db.tracked())
	for _, transport := range []string{udp, tcp} {
		require.Equal(t, "NOERROR 10.0.0.2", db.ask(transport, "A app"))
		require.Equal(t, "NXDOMAIN", db.ask(transport, "A whoami.test"))
	}
}

func TestConnectionsAreTrackedForAServiceThatMayFilterThem(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	needNAT(t)
	sys := shop()
	sys.Services[2].NetworkOf, sys.Services[2].CapAdd = "db", []string{"net_admin"}
	s := newServer(t, sys)
	for i, want := range []string{"0", "1"} {
		h := serve(t, s, sys.Services[i])
		datagrams, _ := h.takePort53()
		_, err := datagrams.WriteTo([]byte("x"), &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: dnsPort})
		require.NoError(t, err)
		require.Equal(t, want, h.tracked())
	}
}

func TestAKernelWithoutNATStillGetsNames(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	s := newServer(t, shop())
	s.redirect = func(*os.File, bool) error { return errors.ErrUnsupported }
	h := serve(t, s, system.Client)
	for _, transport := range []string{udp, tcp} {
		require.Equal(t, "NOERROR 10.0.0.3", h.ask(transport, "A db"))
	}
}

func TestAFloodTakesBoundedRoom(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	needNAT(t)
	sys := shop()
	sys.Services[0].Resolver.Servers = []netip.Addr{netip.MustParseAddr("127.0.0.1")}
	h := serve(t, newServer(t, sys), sys.Services[0])
	mute, _ := h.takePort53()
	defer mute.Close()
	before := runtime.NumGoroutine()

	garbage, rng := h.dial(udp), prng.New(0, "garbage", 0)
	for range 100 {
		message := make([]byte, rng.IntN(100))
		for i := range message {
			message[i] = byte(rng.IntN(4))
		}
		_, err := garbage.Write(message)
		require.NoError(t, err)
	}
	for range maxConnections + 50 {
		h.dial(tcp)
	}
	// Each known name is asked for in between, so that the socket's buffer drops nothing.
	flood := h.dial(udp)
	for refused := false; !refused; {
		require.NoError(t, errors.Join(flood.WriteMsg(question("A none")), flood.WriteMsg(question("A db"))))
		for answer := ""; answer != "NOERROR 10.0.0.3"; refused = refused || answer == "REFUSED" {
			reply, err := flood.ReadMsg()
			require.NoError(t, err)
			answer = spell(reply)
		}
	}
	require.Less(t, runtime.NumGoroutine()-before, maxForwards+maxConnections+25)
}

func TestQuestionsPastTheRateWait(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	sys := shop()
	sys.Services = sys.Services[:2]
	conn, began := serve(t, newServer(t, sys), sys.Services[0]).dial(tcp), time.Now()
	const past = 1000
	go func() {
		for range maxBurst + past {
			_ = conn.WriteMsg(question("A db"))
		}
	}()
	for range maxBurst + past {
		_, err := conn.ReadMsgHeader(nil)
		require.NoError(t, err)
	}
	require.GreaterOrEqual(t, time.Since(began), past*time.Second/maxRate*9/10)
}
