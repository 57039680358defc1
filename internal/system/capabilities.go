package system

import (
	"slices"
	"strconv"
	"strings"
)

// Capabilities is a set of Linux's. Each has the bit that the kernel gives it.
type Capabilities uint64

// CapabilityNames are in the kernel's order.
var CapabilityNames = strings.Fields(`CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP
	LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT
	SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE
	AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF
	CHECKPOINT_RESTORE`)

var allCapabilities = Capabilities(1)<<len(CapabilityNames) - 1

// CapabilitiesOf reads names as Docker does: in any case, with or without CAP_, or ALL. It leaves out unknown ones.
func CapabilitiesOf(names ...string) (set Capabilities) {
	for _, name := range names {
		name = strings.ToUpper(name)
		if bit := slices.Index(CapabilityNames, strings.TrimPrefix(name, "CAP_")); bit >= 0 {
			set |= 1 << bit
		} else if name == "ALL" {
			set = allCapabilities
		}
	}
	return set
}

// Names lists the set.
func (c Capabilities) Names() (names []string) {
	for bit, name := range CapabilityNames {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Capabilities applies CapAdd and CapDrop to a default set, as Docker does.
func (s Sandbox) Capabilities(defaults Capabilities) Capabilities {
	add, drop := CapabilitiesOf(s.CapAdd...), CapabilitiesOf(s.CapDrop...)
	if add == allCapabilities {
		return add &^ drop
	}
	return defaults&^drop | add
}

// NoNewPrivileges reports whether SecurityOpt keeps setuid programs and file capabilities from taking effect.
func (s Sandbox) NoNewPrivileges() (set bool) {
	for _, option := range s.SecurityOpt {
		if value, is := NoNewPrivileges(option); is {
			set = value
		}
	}
	return set
}

// NoNewPrivileges reads a security option, if it is that one.
func NoNewPrivileges(option string) (value, is bool) {
	rest, is := strings.CutPrefix(option, "no-new-privileges")
	if !is || rest == "" {
		return is, is
	}
	value, err := strconv.ParseBool(rest[1:])
	return value, err == nil && strings.ContainsAny(rest[:1], ":=")
}
