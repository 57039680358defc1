package fabric

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/world/netns"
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
	return &Switch{ns: ns, byName: map[string]*host{}, byAddr: map[netip.Addr]*host{}, cuts: map[Link][]*Cut{}}, nil
}

// Plug gives a network namespace an eth0 that leads to the switch and holds the
// addresses of the hosts. It is safe for concurrent use.
func (s *Switch) Plug(ns *os.File, hosts ...Host) error {
	first := hosts[0].Addresses[0].Addr().As4()
	p := &port{mac: [6]byte{2, 0, first[0], first[1], first[2], first[3]}}
	err := netns.Do(s.ns, func() error { return p.wire(fmt.Sprintf("p%x", first), ns) })
	if err == nil {
		err = netns.Do(ns, func() error { return p.configure(hosts) })
	}
	if err != nil {
		_, _ = p.frames.Close(), p.probes.Close()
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
	s.readers.Go(func() { s.serve(p) })
	s.readers.Go(func() { s.probes.receive(p.probes) })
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
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBuffer) != nil {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, receiveBuffer)
	}
	ipv4 := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_IP))
	return errors.Join(err,
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: ipv4, Ifindex: veth.Index}))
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
	return nil
}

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
