package oracle

// EventType says what an Event reports. Readers pass over types they do not know.
type EventType string

// The event types, with the fields that each one sets.
const (
	// EventPhase: the world entered Phase.
	EventPhase EventType = "phase"
	// EventStart: Service was started, with LogOffset bytes already in its log.
	EventStart EventType = "start"
	// EventExit: Service ended, as Exit says.
	EventExit EventType = "exit"
	// EventReady: the world served its probes; Figures describe its storage.
	EventReady EventType = "ready"
	// EventRole: Service was seen to have the role in Message.
	EventRole EventType = "role"
	// EventCalmEnd: Service had LogOffset bytes in its log just before the world's first fault began.
	EventCalmEnd EventType = "calm-end"
	// EventFault: fault number Fault, of Kind and written as Message, took effect on Services.
	EventFault EventType = "fault"
	// EventProof: Figures are the measurements that prove the effect of Fault.
	EventProof EventType = "proof"
	// EventHeal: Fault was healed. Its window ends at Index.
	EventHeal EventType = "heal"
	// EventExcuse: from LogOffset in its log, a fault may fairly make Service panic or exit.
	EventExcuse EventType = "excuse"
	// EventExcuseEnd: one such excuse of Service's ends at LogOffset.
	EventExcuseEnd EventType = "excuse-end"
	// EventRecovered: after the last heal, every node served a probe.
	EventRecovered EventType = "recovered"
	// EventUnrecovered: the wait for that ended, with Services still not serving.
	EventUnrecovered EventType = "unrecovered"
	// EventStall: thesis's own agent did not run for Figures["duration"] nanoseconds, until now.
	EventStall EventType = "stall"
	// EventLate: what Message tells was due within Figures["limit"] nanoseconds, and was seen only now, after
	// Figures["duration"]. Stalls may have made the difference.
	EventLate EventType = "late"
	// EventWaited: the final reads waited Figures["duration"] nanoseconds for acknowledged writes to show, and
	// Figures["lacking"] did not in Figures["limit"]. Figures["within"] is what was promised, or 0.
	EventWaited EventType = "waited"
	// EventFabric: Figures count the packet switch's own work and losses.
	EventFabric EventType = "fabric"
	// EventProblem: the world cannot PASS, for the reason Code, told in Message and Hint.
	EventProblem EventType = "problem"
	// EventEnd: the agent's stream ended with its trailer, so nothing is missing.
	EventEnd EventType = "end"
)

// The phases of a world, in order. The load goes on into PhaseRecover, which
// begins at the last heal.
const (
	PhaseBoot     = "boot"
	PhaseLoad     = "load"
	PhaseRecover  = "recover"
	PhaseFinal    = "final"
	PhaseTeardown = "teardown"
)

// Event is one line of a world's events: something that thesis did or saw.
type Event struct {
	// Time is on the history's clock, so it is negative during boot.
	Time int64 `json:"time"`
	// Index is the number of history records that precede the event.
	Index     int64     `json:"index"`
	Type      EventType `json:"type"`
	Phase     string    `json:"phase,omitempty"`
	Service   string    `json:"service,omitempty"`
	LogOffset int64     `json:"log_offset,omitempty"`
	Exit      *Exit     `json:"exit,omitempty"`
	// Fault numbers the world's faults from 1.
	Fault    int              `json:"fault,omitempty"`
	Kind     string           `json:"kind,omitempty"`
	Services []string         `json:"services,omitempty"`
	Figures  map[string]int64 `json:"figures,omitempty"`
	Code     string           `json:"code,omitempty"`
	Message  string           `json:"message,omitempty"`
	Hint     string           `json:"hint,omitempty"`
}

// Exit says how and why a service ended.
type Exit struct {
	Status int `json:"status"`
	// Signal is the name of the signal that ended it, such as "SIGKILL".
	Signal string    `json:"signal,omitempty"`
	Cause  ExitCause `json:"cause"`
	// Excused marks an exit that no fault asked for, though one may fairly have caused it.
	Excused bool `json:"excused,omitempty"`
}

// ExitCause says who is answerable for an exit.
type ExitCause string

// The causes. Only CauseSelf is a crash.
const (
	// CauseSelf: the service ended by itself when it should have been running.
	CauseSelf ExitCause = "self"
	// CauseFault: a fault ended it, or fairly made it end.
	CauseFault ExitCause = "fault"
	// CauseBoot: it ended before the world was ready.
	CauseBoot ExitCause = "boot"
	// CauseJob: it is a job, and finished.
	CauseJob ExitCause = "job"
	// CauseHost: the host ended it, by a SIGKILL that nobody planned or a full disk.
	CauseHost ExitCause = "host"
)
