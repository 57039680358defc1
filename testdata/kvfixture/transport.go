package main

import (
	"fmt"
	"net"
	"sync/atomic"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A transport carries one Raft message per UDP datagram. Raft tolerates loss,
// reordering and duplicates, and with no connection to back off, a healed link
// works again at once.
type transport struct {
	conn    *net.UDPConn
	members []string                      // host:port, by Raft id - 1
	addrs   []atomic.Pointer[net.UDPAddr] // nil until the name resolves
}

func newTransport(listen string, members []string) (*transport, error) {
	for _, member := range members {
		if _, _, err := net.SplitHostPort(member); err != nil {
			return nil, fmt.Errorf("-peers: %w", err)
		}
	}
	addr, err := net.ResolveUDPAddr("udp", listen)
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP("udp", addr)
	if err != nil {
		return nil, err
	}
	return &transport{conn: conn, members: members, addrs: make([]atomic.Pointer[net.UDPAddr], len(members))}, nil
}

// resolve keeps the addresses current: under Compose a name exists only while
// its container runs, and may come back with another address.
func (t *transport) resolve() {
	for {
		pause := 2 * time.Second
		for i, member := range t.members {
			if addr, err := net.ResolveUDPAddr("udp", member); err == nil {
				t.addrs[i].Store(addr)
			} else if t.addrs[i].Load() == nil {
				pause = 50 * time.Millisecond
			}
		}
		time.Sleep(pause)
	}
}

func (t *transport) addr(id uint64) *net.UDPAddr { return t.addrs[id-1].Load() }

// send makes one attempt: to Raft, a failure is one more lost message.
func (t *transport) send(m *pb.Message) {
	addr := t.addr(m.GetTo())
	if data, err := proto.Marshal(m); err == nil && addr != nil {
		_, _ = t.conn.WriteToUDP(data, addr)
	}
}

// receive passes on the members' messages until the socket fails.
func (t *transport) receive(inbox chan<- *pb.Message) error {
	buf := make([]byte, 64<<10)
	for {
		size, err := t.conn.Read(buf)
		if err != nil {
			return err
		}
		m := new(pb.Message)
		if proto.Unmarshal(buf[:size], m) == nil && m.GetFrom() >= 1 && m.GetFrom() <= uint64(len(t.members)) {
			inbox <- m
		}
	}
}
