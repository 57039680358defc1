// Package clock makes the processes of a service see another time than the
// host's, whatever their language and however they are linked.
//
// A sidecar traces a service from before its program starts. In each new
// program it points the vDSO's time functions at a stub, which applies a table
// that the sidecar can change at any moment. It also converts the absolute
// deadlines that programs hand to the kernel. The host's clock is only read.
package clock

import (
	"time"

	"github.com/thesis/thesis/internal/child/sidecar"
)

// Tracer is the sidecar that Start starts.
var Tracer = sidecar.Role("thesis-clock", newControl)

// Kinds is a set of kinds of clock.
type Kinds uint8

// The kinds of clock. Those that count CPU time are never changed.
const (
	Wall Kinds = 1 << iota
	Monotonic
)

// Skew is a change to a service's clocks. Jumps add up, and rates multiply.
type Skew struct {
	Service string
	Kinds   Kinds
	// Jump must not be negative for Monotonic.
	Jump time.Duration
	// Drift is what the clocks gain on each million nanoseconds. It must be above minus a million.
	Drift int64
}

// Readings are the times that a service's own threads were seen to be told
// under a skew. They are samples, of a few each second.
type Readings struct {
	Count int64
	// Offsets has, for each clock that was read, how far ahead it was the last time.
	Offsets map[Kinds]time.Duration
}

// Attachment names a process that is about to execute a service's program.
type Attachment struct {
	Service string
	Pid     int
}

// Clocks are those of a world's services. Its methods are safe for concurrent use.
type Clocks struct{ tracer *sidecar.Process }

// Start starts the sidecar, or says what this host lacks.
func Start() (*Clocks, error) {
	if errUnsupported != nil {
		return nil, errUnsupported
	}
	tracer, err := sidecar.Start(Tracer.Name)
	if err != nil {
		return nil, err
	}
	c := &Clocks{tracer}
	if err := c.try(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// try attaches to a spare process, as a host may forbid that in many ways.
func (c *Clocks) try() error {
	spare, err := sidecar.Start(Tracer.Name)
	if err != nil {
		return err
	}
	defer spare.Close()
	return c.Attach("", spare.Pid())
}

// Close kills every process that is attached.
func (c *Clocks) Close() { c.tracer.Close() }

// Attach gives a service's clocks to the next program that a process or a child
// of it executes, from its first instruction, and to all that the program starts.
func (c *Clocks) Attach(service string, pid int) error {
	return c.tracer.Call("Attach", Attachment{service, pid}, nil)
}

// Impose applies a skew until it is lifted. The service need not be running.
func (c *Clocks) Impose(s Skew) (id int, err error) {
	err = c.tracer.Call("Impose", s, &id)
	return id, err
}

// Readings measures the effect of a skew. It fails if a process of the service
// could not be given the service's clocks.
func (c *Clocks) Readings(id int) (r Readings, err error) {
	err = c.tracer.Call("Readings", id, &r)
	return r, err
}

// Withheld has, for each service, the first program that it ran without the privileges of its setuid or setgid
// bit or its file capabilities. That happens only if its process had no CAP_SYS_ADMIN when it was attached.
func (c *Clocks) Withheld() (programs map[string]string, err error) {
	programs = map[string]string{}
	err = c.tracer.Call("Withheld", true, &programs)
	return programs, err
}

// Lift ends a skew. The wall clock steps to where it would be without it. The
// monotonic clock returns to its rate but keeps its offset, as it may never step back.
func (c *Clocks) Lift(id int) error { return c.tracer.Call("Lift", id, nil) }
