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
	for _, s := range tcpListeners(pid) {
		addresses = append(addresses, s.address)
	}
	return addresses
}

// ListenedOnBy is ListeningOn for the sockets that some processes hold. They must share a network namespace.
func ListenedOnBy(pids []int) (addresses []netip.AddrPort) {
	if len(pids) == 0 {
		return nil
	}
	sockets, held := tcpListeners(pids[0]), map[string]bool{}
	for i := 0; i < len(pids) && len(sockets) > 0; i++ {
		for _, file := range openFiles(pids[i]) {
			held[file] = true
		}
	}
	for _, s := range sockets {
		if held[s.file] {
			addresses = append(addresses, s.address)
		}
	}
	return addresses
}

// HoldsIPSocket reports whether a process has a TCP or UDP socket that is bound or connected.
func HoldsIPSocket(pid int) bool {
	const inode = 9
	held := map[string]bool{}
	for _, file := range openFiles(pid) {
		if strings.HasPrefix(file, "socket:") {
			held[file] = true
		}
	}
	if len(held) == 0 {
		return false
	}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > inode && held["socket:["+f[inode]+"]"] {
				return true
			}
		}
	}
	return false
}

// socket is one that listens.
type socket struct {
	// file is its name in the links of /proc/PID/fd.
	file string
	// address is the zero value for a Unix socket.
	address netip.AddrPort
}

func tcpListeners(pid int) (sockets []socket) {
	const local, state, inode, listen = 1, 3, 9, "0A"
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > inode && f[state] == listen {
				sockets = append(sockets, socket{"socket:[" + f[inode] + "]", parseAddress(f[local])})
			}
		}
	}
	return sockets
}

func unixListeners(pid int) (sockets []socket) {
	const flags, inode, listen = 3, 6, "00010000"
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/unix", pid))
	for line := range strings.Lines(string(text)) {
		if f := strings.Fields(line); len(f) > inode && f[flags] == listen {
			sockets = append(sockets, socket{file: "socket:[" + f[inode] + "]"})
		}
	}
	return sockets
}

// openFiles returns the links in /proc/PID/fd, by their numbers. It does not touch the files.
func openFiles(pid int) map[string]string {
	dir, files := fmt.Sprintf("/proc/%d/fd/", pid), map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if file, err := os.Readlink(dir + entry.Name()); err == nil {
			files[entry.Name()] = file
		}
	}
	return files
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
