package system

import (
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Lifecycle is how a service is started again, and stopped.
type Lifecycle struct {
	// OnFailure limits the service's Restart to an exit that is not with status 0, and Attempts, unless it is 0, to
	// that many times.
	OnFailure bool `json:",omitzero"`
	Attempts  int  `json:",omitzero"`
	// MayExit lets the restart policy of a node answer for its exits, as that of any other service does.
	MayExit bool `json:",omitzero"`
	// StopSignal is 0, and StopGrace nil, where Compose leaves them to the image and the engine.
	StopSignal syscall.Signal `json:",omitzero"`
	StopGrace  *time.Duration `json:",omitzero"`
	PostStart  []Hook         `json:",omitempty"`
	PreStop    []Hook         `json:",omitempty"`
}

// Hook is a command that runs in a service just after its start, or just before its stop.
type Hook struct {
	Command []string
	// Env holds NAME=value entries, sorted, which add to the service's own.
	Env []string
	// User and WorkingDir are the service's, if they are empty.
	User, WorkingDir string
}

// The bounds of Linux's real-time signals, as Docker numbers them.
const firstRealTime, lastRealTime = 34, 64

// signals has Linux's numbers, whatever system reads the Compose file.
var signals = func() map[string]int {
	all := map[string]int{"IOT": 6, "CLD": 17, "POLL": 29, "RTMIN": firstRealTime, "RTMAX": lastRealTime}
	for i, name := range strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
		CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`) {
		all[name] = i + 1
	}
	for n := 1; n <= 15; n++ {
		all["RTMIN+"+strconv.Itoa(n)], all["RTMAX-"+strconv.Itoa(n)] = firstRealTime+n, lastRealTime-n
	}
	return all
}()

// ParseSignal reads a signal's number, or its name in either case, with or without SIG. It returns 0 for anything else.
func ParseSignal(text string) syscall.Signal {
	if n, err := strconv.Atoi(text); err == nil && n > 0 && n <= lastRealTime {
		return syscall.Signal(n)
	}
	return syscall.Signal(signals[strings.TrimPrefix(strings.ToUpper(text), "SIG")])
}
