package fabric

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
)

// Probes use an IP protocol number reserved for experiments, so that they need
// no port and reach no program.
const (
	probeProtocol = 253
	ipHeader      = payloadAt - ipAt
	probeSize     = 8
)

// probes tracks the probes under way.
type probes struct {
	last    atomic.Uint64
	pending sync.Map // id → chan bool
}

// Probe sends one packet from inside a link's sender, and reports whether it
// arrived inside the receiver or was dropped by a fault. So a link can be
// measured though the system leaves it idle.
func (s *Switch) Probe(ctx context.Context, l Link) (arrived bool, err error) {
	from, to, ok := s.route(l)
	if !ok {
		return false, fmt.Errorf("%s and %s share no network", l.From, l.To)
	}
	id, fate := s.probes.last.Add(1), make(chan bool, 1)
	s.probes.pending.Store(id, fate)
	defer s.probes.pending.Delete(id)
	if err := from.sendProbe(to, binary.BigEndian.AppendUint64(nil, id)); err != nil {
		return false, fmt.Errorf("probing %s: %w", l, err)
	}
	select {
	case arrived := <-fate:
		return arrived, nil
	case <-ctx.Done():
		return false, fmt.Errorf("a probe of %s neither arrived nor was dropped", l)
	}
}

// settle reports the fate of an IP packet, if it is a probe.
func (p *probes) settle(packet []byte, arrived bool) {
	if len(packet) < ipHeader+probeSize || packet[protocolAt-ipAt] != probeProtocol {
		return
	}
	if fate, ok := p.pending.LoadAndDelete(binary.BigEndian.Uint64(packet[ipHeader:])); ok {
		fate.(chan bool) <- arrived
	}
}

func (p *probes) receive(socket *os.File) {
	packet := make([]byte, ipHeader+probeSize)
	for {
		n, err := socket.Read(packet)
		if errors.Is(err, os.ErrClosed) {
			return
		}
		p.settle(packet[:n], true)
	}
}
