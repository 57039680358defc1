package fabric

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/netns"
)

const (
	device = "eth0"
	// With the default buffer, the switch itself loses frames under load.
	receiveBuffer = 8 << 20
)

// New makes a switch, in a network namespace of its own.
func New() (*Switch, error) {
	ns, err := netns.New()
	if err != nil {
		return nil, err
	}
	s := &Switch{
		ns: ns, closed: make(chan struct{}),
		byName: map[string]*host{}, byAddr: map[netip.Addr]*host{}, lanes: map[Link][]*lane{},
		connections: connections{byEnds: map[[2]netip.AddrPort]*connection{}, probes: map[netip.AddrPort]bool{}},
		queue:       queue{alarm: time.NewTimer(0)},
	}
	s.workers.Go(s.release)
	return s, nil
}

// Plug gives a network namespace an eth0 that leads to the switch and holds the
// addresses of the hosts. It is safe for concurrent use.
func (s *Switch) Plug(ns *os.File, hosts ...Host) error {
	first := hosts[0].Addresses[0].Addr().As4()
	p := &port{mac: [6]byte{2, 0, first[0], first[1], first[2], first[3]}}
	name := fmt.Sprintf("p%x", first)
	err := netns.Do(s.ns, func() error { return p.wire(name, ns) })
	if err == nil {
		err = netns.Do(ns, func() error { return p.configure(hosts) })
	}
	if err == nil {
		err = netns.Do(s.ns, func() error { return awaitUp(name) })
	}
	if err != nil {
		p.close()
		return fmt.Errorf("plugging in %s: %w", hosts[0].Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports = append(s.ports, p)
	for _, h := range hosts {
		plugged := &host{h, p}
		s.byName[h.Name] = plugged
		for _, prefix := range h.Addresses {
			s.byAddr[prefix.Addr()] = plugged
		}
	}
	s.workers.Go(func() { s.serve(p) })
	s.workers.Go(func() { s.probes.receive(p.probes) })
	return nil
}

// wire makes the veth pair, and opens the switch's end.
func (p *port) wire(name string, peer *os.File) error {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.Flags = name, net.FlagUp
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = device, p.mac[:], netlink.NsFd(peer.Fd())
	if err := netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("making a veth pair: %w", err)
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening a packet socket: %w", err)
	}
	p.frames = os.NewFile(uintptr(fd), name)
	ipv4 := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_IP))
	return errors.Join(enlarge(fd),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS_NEW, 1),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: ipv4, Ifindex: veth.Index}))
}

// awaitUp waits for the kernel to notice that a device's peer has come up, which
// it does in the background. Until then it discards what the device sends.
func awaitUp(name string) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if link, err := netlink.LinkByName(name); err != nil || link.Attrs().OperState == netlink.OperUp {
			return err
		}
	}
	return errors.New("its link did not come up")
}

// configure sets up the hosts' end. It has no ARP: the switch writes in each
// frame's destination.
func (p *port) configure(hosts []Host) error {
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	eth, err := netlink.LinkByName(device)
	if err != nil {
		return err
	}
	err = errors.Join(netlink.LinkSetUp(lo), netlink.LinkSetARPOff(eth), netlink.LinkSetUp(eth))
	for _, h := range hosts {
		for _, a := range h.Addresses {
			ipNet := &net.IPNet{IP: a.Addr().AsSlice(), Mask: net.CIDRMask(a.Bits(), 32)}
			err = errors.Join(err, netlink.AddrAdd(eth, &netlink.Addr{IPNet: ipNet}))
		}
	}
	everything := &net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)}
	err = errors.Join(err, netlink.RouteAdd(&netlink.Route{LinkIndex: eth.Attrs().Index, Dst: everything, Scope: netlink.SCOPE_LINK}))
	if err != nil {
		return fmt.Errorf("configuring %s: %w", device, err)
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, probeProtocol)
	if err != nil {
		return fmt.Errorf("opening a raw socket: %w", err)
	}
	p.probes = os.NewFile(uintptr(fd), "probes")
	p.ns, err = netns.Current()
	return errors.Join(err, enlarge(fd))
}

func enlarge(socket int) error {
	if unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBuffer) == nil {
		return nil
	}
	return unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUF, receiveBuffer)
}

// serve forwards a port's frames until it is closed.
func (s *Switch) serve(p *port) {
	const timespecSize = 16
	f, stamp := make(frame, maxFrame), make([]byte, unix.CmsgSpace(timespecSize))
	var n, stamped int
	var failed error
	receive := func(fd uintptr) bool {
		n, stamped, _, _, failed = unix.Recvmsg(int(fd), f, stamp, 0)
		return !errors.Is(failed, unix.EAGAIN)
	}
	raw, err := p.frames.SyscallConn()
	for err == nil && raw.Read(receive) == nil {
		switch {
		case failed != nil || stamped < len(stamp):
			s.unsent.Add(1)
		case n >= payloadAt:
			sent := stamp[unix.CmsgLen(0):]
			s.forward(p, f[:n], time.Unix(int64(binary.NativeEndian.Uint64(sent)), int64(binary.NativeEndian.Uint64(sent[8:]))))
		}
	}
}

func (p *port) inside(fn func() error) error { return netns.Do(p.ns, fn) }

// overflow returns the frames that the kernel dropped, since the last call,
// because the switch was slow to read them.
func (p *port) overflow() (frames int64) {
	_ = control(p.frames, func(fd int) error {
		stats, err := unix.GetsockoptTpacketStats(fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
		if err == nil {
			frames = int64(stats.Drops)
		}
		return err
	})
	return frames
}

func (h *host) sendProbe(to netip.Addr, payload []byte) error {
	source := unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: h.sourceFor(to).As4()})
	return control(h.port.probes, func(fd int) error {
		return unix.Sendmsg(fd, payload, source, &unix.SockaddrInet4{Addr: to.As4()}, 0)
	})
}

func (h *host) sourceFor(to netip.Addr) netip.Addr {
	for _, p := range h.Addresses {
		if p.Contains(to) {
			return p.Addr()
		}
	}
	return h.Addresses[0].Addr()
}

// control lends out a descriptor without making it blocking, as File.Fd would.
func control(f *os.File, fn func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = fn(int(fd)) })
	return errors.Join(closed, err)
}
