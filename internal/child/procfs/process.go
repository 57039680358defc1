package procfs

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Process is what one process is seen to do at one moment. What cannot be read has its zero value.
type Process struct {
	Pid, Parent int
	Args        []string
	// Busy says that one of its threads runs, or waits for a processor or a disk.
	Busy bool
	// Waits says that it has children and no listener, and is blocked until a child ends or a signal comes.
	Waits bool
	// Listens has an entry for each listening socket that it holds. That of a Unix socket is the zero value.
	Listens []netip.AddrPort
	// Shell says that it is one, and Script is then the text that it runs.
	Shell  bool
	Script string
	// Forked says that it has run no program of its own since its parent made it.
	Forked bool
	// IgnoresQuit says that it ignores SIGQUIT, as a shell makes each command do that it puts in the background.
	IgnoresQuit bool
}

// Name is the last part of its first word.
func (p Process) Name() string {
	if len(p.Args) == 0 {
		return ""
	}
	// A program may have replaced its arguments by a title, such as "npm start".
	word, _, _ := strings.Cut(p.Args[0], " ")
	return path.Base(word)
}

var shells = []string{"sh", "ash", "dash", "bash", "ksh", "mksh", "zsh"}

// The fields of stat that hold the kernel's flags and the ignored signals, and the bits of PF_FORKNOEXEC and SIGQUIT.
const flagsField, ignoredField, forkedBit, quitBit = 6, 30, 0x40, 0x4

func hasBit(field []byte, bit uint64) bool {
	bits, _ := strconv.ParseUint(string(field), 10, 64)
	return bits&bit != 0
}

// Processes describes those of pids that have not ended. They must share a network namespace, and come
// before their children.
func Processes(pids []int) (all []Process) {
	if len(pids) == 0 {
		return nil
	}
	sockets := slices.Concat(tcpListeners(pids[0]), unixListeners(pids[0]))
	for _, pid := range pids {
		fields, states := stat(fmt.Sprintf("/proc/%d/stat", pid)), ThreadStates(pid)
		if len(fields) <= ignoredField || len(bytes.Trim(states, "ZX")) == 0 {
			continue
		}
		p := Process{Pid: pid, Args: arguments(pid), Busy: bytes.ContainsAny(states, "RD")}
		p.Parent, _ = strconv.Atoi(string(fields[1]))
		p.Forked, p.IgnoresQuit = hasBit(fields[flagsField], forkedBit), hasBit(fields[ignoredField], quitBit)
		if p.Shell = slices.Contains(shells, p.Name()); p.Shell {
			p.Script = script(pid, p.Args)
		}
		if len(sockets) > 0 {
			files := slices.Collect(maps.Values(openFiles(pid)))
			for _, s := range sockets {
				if slices.Contains(files, s.file) {
					p.Listens = append(p.Listens, s.address)
				}
			}
		}
		all = append(all, p)
	}
	// Asking costs a read for each thread, of which a server may have thousands.
	for i, p := range all {
		isParent := slices.ContainsFunc(all[i:], func(other Process) bool { return other.Parent == p.Pid })
		all[i].Waits = isParent && len(p.Listens) == 0 && waits(p.Pid)
	}
	return all
}

func arguments(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	args := strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")
	if len(args) > 1 && path.Base(args[0]) == "busybox" {
		return args[1:]
	}
	return args
}

// mostScript is how much of a script's file is read.
const mostScript = 64 << 10

var commandFlag = regexp.MustCompile(`^-[a-zA-Z]*c[a-zA-Z]*$`)

func script(pid int, args []string) string {
	// A shell keeps the file of its script open.
	for fd, link := range openFiles(pid) {
		name := fmt.Sprintf("/proc/%d/fd/%s", pid, fd)
		named := slices.ContainsFunc(args[1:], func(arg string) bool { return path.Base(arg) == path.Base(link) })
		if !named || onFUSE(pid, fd) {
			continue
		}
		if about, err := os.Stat(name); err != nil || !about.Mode().IsRegular() {
			continue
		}
		if file, err := os.Open(name); err == nil {
			text, _ := io.ReadAll(io.LimitReader(file, mostScript))
			_ = file.Close()
			return string(text)
		}
	}
	if at := slices.IndexFunc(args, commandFlag.MatchString); at > 0 && at+1 < len(args) {
		return args[at+1]
	}
	return ""
}

var mountID = regexp.MustCompile(`mnt_id:\s*(\d+)`)

// onFUSE reports whether an open file may be one that the agent itself serves, and so must keep away from (D-035).
func onFUSE(pid int, fd string) bool {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%s", pid, fd))
	id := mountID.FindSubmatch(info)
	if id == nil {
		return true
	}
	mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", pid))
	for line := range strings.Lines(string(mounts)) {
		if strings.HasPrefix(line, string(id[1])+" ") {
			return strings.Contains(line, " - fuse")
		}
	}
	return false
}
