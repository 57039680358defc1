//go:build bench

package fabric

import (
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
)

// bridged returns two machines on a kernel bridge.
func bridged(t *testing.T) (a, b machine) {
	hub, bridge := newMachine(t, "10.0.0.1"), &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "bridge", Flags: net.FlagUp, TxQLen: -1}}
	hub.do(func() error { return netlink.LinkAdd(bridge) })
	a, b = newMachine(t, "10.0.0.2"), newMachine(t, "10.0.0.3")
	for i, m := range []machine{a, b} {
		veth := netlink.NewVeth(netlink.NewLinkAttrs())
		veth.Name, veth.Flags, veth.MasterIndex = fmt.Sprint("p", i), net.FlagUp, bridge.Index
		veth.PeerName, veth.PeerNamespace = "eth0", netlink.NsFd(m.ns.Fd())
		hub.do(func() error { return netlink.LinkAdd(veth) })
		m.do(func() error {
			eth, err := netlink.LinkByName("eth0")
			require.NoError(t, err)
			require.NoError(t, netlink.LinkSetUp(eth))
			return netlink.AddrAdd(eth, &netlink.Addr{IPNet: &net.IPNet{IP: m.addr.AsSlice(), Mask: net.CIDRMask(24, 32)}})
		})
	}
	return a, b
}

// echoes counts the 100-byte requests a second that so many connections get answered.
func echoes(a, b machine, connections int) float64 {
	const period = time.Second
	var ends [][2]net.Conn
	for range connections {
		near, far := a.dial(b)
		ends = append(ends, [2]net.Conn{near, far})
	}
	var count atomic.Int64
	var running sync.WaitGroup
	deadline := time.Now().Add(period)
	for _, pair := range ends {
		for side, conn := range pair {
			running.Go(func() {
				defer conn.Close()
				message := make([]byte, 100)
				if side == 0 {
					_, _ = conn.Write(message)
				}
				for time.Now().Before(deadline) {
					if _, err := io.ReadFull(conn, message); err != nil {
						return
					}
					count.Add(int64(1 - side))
					_, _ = conn.Write(message)
				}
			})
		}
	}
	running.Wait()
	return float64(count.Load()) / period.Seconds()
}

// TestBenchRequestRate needs to be root of its own network: scripts/bench/fabric.sh runs it so.
func TestBenchRequestRate(t *testing.T) {
	s, a, b := pair(t)
	c, d := bridged(t)
	for _, connections := range []int{1, 12} {
		var switched, kernel, ratios []float64
		for i := range 7 {
			switched, kernel = append(switched, echoes(a, b, connections)), append(kernel, echoes(c, d, connections))
			ratios = append(ratios, switched[i]/kernel[i])
		}
		median := func(values []float64) float64 { slices.Sort(values); return values[len(values)/2] }
		fmt.Printf("fabric, %d connections: %.0f requests/s, a kernel bridge %.0f; ratio %.2f (%.2f to %.2f over %d rounds; aim 0.5)\n",
			connections, median(switched), median(kernel), median(ratios), slices.Min(ratios), slices.Max(ratios), len(ratios))
	}
	require.Zero(t, s.Figures()["lost"])
}
