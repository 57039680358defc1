package clock

import (
	"fmt"
	"maps"
	"sync"
	"time"
)

// sampleEvery spaces the readings that are shown to the tracer, each of which stops a thread.
const sampleEvery = 100 * time.Millisecond

var errUnsupported error

func newControl() any {
	c := &control{services: map[string]*service{}}
	c.patch, c.unfit = newPatch()
	go c.sample()
	return c
}

// control is the sidecar's side of Clocks, whose methods say what these do.
type control struct {
	patch *patch
	unfit error

	mu       sync.Mutex
	services map[string]*service
	skews    []*skew
}

// service keeps the table in each of a service's processes equal to its dial.
type service struct {
	// Mutex is control's.
	*sync.Mutex
	patch *patch
	dial
	version uint8
	// wanted are the kinds whose next reading is to be reported.
	wanted    Kinds
	processes map[int]*process
	// failure is the first process that could not be given the clocks.
	failure error
	// withheld is the first program that the filter cost its privileges.
	withheld string
}

func (c *control) service(name string) *service {
	if c.services[name] == nil {
		c.services[name] = &service{Mutex: &c.mu, patch: c.patch, processes: map[int]*process{}}
	}
	return c.services[name]
}

func (c *control) Attach(a Attachment, _ *bool) error {
	if c.unfit != nil {
		return c.unfit
	}
	c.mu.Lock()
	s := c.service(a.Service)
	c.mu.Unlock()
	attached := make(chan error)
	go trace(s, a.Pid, attached)
	return <-attached
}

func (c *control) Impose(how Skew, id *int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, imposed := c.service(how.Service), &skew{Skew: how, readings: Readings{Offsets: map[Kinds]time.Duration{}}}
	*id, c.skews = len(c.skews), append(c.skews, imposed)
	if how.Jump != 0 {
		s.wanted |= how.Kinds
	}
	s.turn(func(at instant) { s.impose(imposed, at) })
	return s.failure
}

func (c *control) Readings(id int, r *Readings) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	imposed := c.skews[id]
	*r = Readings{imposed.readings.Count, maps.Clone(imposed.readings.Offsets)}
	return c.service(imposed.Service).failure
}

func (c *control) Lift(id int, _ *bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.service(c.skews[id].Service)
	s.turn(func(at instant) { s.lift(c.skews[id], at) })
	return s.failure
}

func (c *control) Withheld(_ bool, programs *map[string]string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	*programs = map[string]string{}
	for name, s := range c.services {
		if s.withheld != "" {
			(*programs)[name] = s.withheld
		}
	}
	return nil
}

func (c *control) sample() {
	for range time.Tick(sampleEvery) {
		c.mu.Lock()
		for _, s := range c.services {
			for _, imposed := range s.skews {
				s.want(s.wanted | imposed.Kinds)
			}
		}
		c.mu.Unlock()
	}
}

func (s *service) table() []byte {
	return encode(table{Version: s.version, Report: ids(s.wanted), Lines: s.lines})
}

// publish writes the first n bytes of the table to every process.
func (s *service) publish(n int) {
	data := s.table()[:n]
	for pid, p := range s.processes {
		s.fail(pid, p.write(p.vdso+s.patch.tableAt, data))
	}
}

// turn changes the dial while no reading can complete, so that every reading by
// the old lines is of a time before the change, and none by the new ones is.
func (s *service) turn(change func(instant)) {
	s.version++
	s.publish(1)
	change(now())
	s.publish(len(s.table()))
	s.version++
	s.publish(1)
}

func (s *service) want(kinds Kinds) {
	const throughReport = 8
	if kinds != s.wanted {
		s.wanted = kinds
		s.publish(throughReport)
	}
}

// adopt takes in a stopped process: one that was just forked, or has a new program.
func (s *service) adopt(pid int, newProgram bool) *process {
	s.Lock()
	defer s.Unlock()
	s.drop(pid)
	p, err := openProcess(pid)
	if err != nil {
		s.fail(pid, err)
		return nil
	}
	if newProgram {
		err = s.patch.apply(p)
	}
	if err == nil {
		err = p.write(p.vdso+s.patch.tableAt, s.table())
	}
	if err != nil {
		s.fail(pid, err)
		p.close()
		return nil
	}
	s.processes[pid] = p
	return p
}

func (s *service) drop(pid int) {
	if p := s.processes[pid]; p != nil {
		p.close()
		delete(s.processes, pid)
	}
}

// fail notes an error, unless it came of the process being killed meanwhile.
func (s *service) fail(pid int, err error) {
	if err != nil && s.failure == nil && !ending(pid) {
		s.failure = fmt.Errorf("the process %s cannot be given another clock: %w", statusOf(pid, "Name"), err)
	}
}
