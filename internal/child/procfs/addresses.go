package procfs

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// ListeningOn returns the address of each listening TCP socket in the network namespace of a process.
func ListeningOn(pid int) (addresses []netip.AddrPort) {
	const local, state, listen = 1, 3, "0A"
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > state && f[state] == listen {
				addresses = append(addresses, parseAddress(f[local]))
			}
		}
	}
	return addresses
}

// parseAddress reads ADDRESS:PORT in hexadecimal, where the address is 32-bit words in the host's byte order.
func parseAddress(text string) netip.AddrPort {
	words, portText, _ := strings.Cut(text, ":")
	var raw []byte
	for ; len(words) >= 8; words = words[8:] {
		word, _ := strconv.ParseUint(words[:8], 16, 32)
		raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
	}
	addr, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}
