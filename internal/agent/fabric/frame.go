package fabric

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// The layout of a frame as the switch reads it: a virtio header, which says
// what work the sender's kernel left undone, then Ethernet, then IPv4.
const (
	offloadAt     = 1
	segmentSizeAt = 4
	checkFromAt   = 6
	checkOffsetAt = 8
	ethernetAt    = 10
	ipAt          = ethernetAt + 14
	lengthAt      = ipAt + 2
	idAt          = ipAt + 4
	fragmentAt    = ipAt + 6
	protocolAt    = ipAt + 9
	ipCheckAt     = ipAt + 10
	sourceAt      = ipAt + 12
	destAt        = ipAt + 16
	payloadAt     = ipAt + 20
	maxFrame      = ipAt + 1<<16
)

// The layout of TCP's and UDP's headers, and TCP's flags.
const (
	seqAt, ackAt, offsetAt, flagsAt, tcpCheckAt, tcpHeader = 4, 8, 12, 13, 16, 20
	udpLengthAt, udpCheckAt, udpHeader                     = 4, 6, 8

	fin, syn, rst, psh, ack, cwr = 0x01, 0x02, 0x04, 0x08, 0x10, 0x80
)

// Protocol is an IP protocol's number.
type Protocol byte

// The protocols that a rule can be confined to.
const (
	AnyProtocol Protocol = 0
	TCP         Protocol = 6
	UDP         Protocol = 17
)

var network = binary.BigEndian

// frame is at least payloadAt bytes long.
type frame []byte

func (f frame) protocol() Protocol { return Protocol(f[protocolAt]) }
func (f frame) source() netip.Addr { return netip.AddrFrom4([4]byte(f[sourceAt:])) }
func (f frame) dest() netip.Addr   { return netip.AddrFrom4([4]byte(f[destAt:])) }

// transport returns a TCP or UDP header and the data after it. The header is nil
// for a fragment, for another protocol, and if it is cut short.
func (f frame) transport() (header, data []byte) {
	start := ipAt + 4*int(f[ipAt]&0xf)
	if start < payloadAt || start > len(f) || network.Uint16(f[fragmentAt:])&0x3fff != 0 {
		return nil, nil
	}
	switch rest := f[start:]; {
	case f.protocol() == UDP && len(rest) >= udpHeader:
		return rest[:udpHeader], rest[udpHeader:]
	case f.protocol() == TCP && len(rest) >= tcpHeader:
		if size := 4 * int(rest[offsetAt]>>4); size >= tcpHeader && size <= len(rest) {
			return rest[:size], rest[size:]
		}
	}
	return nil, nil
}

// packets splits a frame as a network card would. The kernel hands over up to
// 64 KB at once, and a fault must not treat those 45 packets as one.
func (f frame) packets() (packets []frame) {
	size := int(binary.NativeEndian.Uint16(f[segmentSizeAt:]))
	header, data := f.transport()
	if f[offloadAt] == 0 || size == 0 || header == nil || len(data) == 0 {
		return []frame{f}
	}
	headers := f[:len(f)-len(data)]
	for at := 0; at < len(data); at += size {
		p := slices.Concat(headers, data[at:min(at+size, len(data))])
		network.PutUint16(p[idAt:], network.Uint16(p[idAt:])+uint16(len(packets)))
		if h, own := p.transport(); p.protocol() == UDP {
			network.PutUint16(h[udpLengthAt:], uint16(udpHeader+len(own)))
		} else {
			network.PutUint32(h[seqAt:], network.Uint32(h[seqAt:])+uint32(at))
			if at > 0 {
				h[flagsAt] &^= cwr
			}
			if at+size < len(data) {
				h[flagsAt] &^= fin | psh
			}
		}
		packets = append(packets, p.seal())
	}
	return packets
}

// seal fills in the lengths and checksums of one TCP or UDP packet. As senders
// do, it sums only the pseudo-header, and marks the rest as left to the device.
func (f frame) seal() frame {
	const needsChecksum = 1
	header, data := f.transport()
	start, checkAt := len(f)-len(header)-len(data), tcpCheckAt
	if f.protocol() == UDP {
		checkAt = udpCheckAt
	}
	clear(f[:ethernetAt])
	f[0] = needsChecksum
	binary.NativeEndian.PutUint16(f[checkFromAt:], uint16(start-ethernetAt))
	binary.NativeEndian.PutUint16(f[checkOffsetAt:], uint16(checkAt))
	network.PutUint16(f[lengthAt:], uint16(len(f)-ipAt))
	network.PutUint16(f[ipCheckAt:], 0)
	network.PutUint16(f[ipCheckAt:], ^sum(f[ipAt:start], 0))
	network.PutUint16(header[checkAt:], sum(f[sourceAt:payloadAt], int(f.protocol())+len(f)-start))
	return f
}

// sum adds 16-bit words to total, in ones' complement.
func sum(words []byte, total int) uint16 {
	for word := range slices.Chunk(words, 2) {
		total += int(network.Uint16(word))
	}
	for total > 0xffff {
		total = total&0xffff + total>>16
	}
	return uint16(total)
}

// resetFrame forges the packet by which from aborts its connection with to.
func resetFrame(from, to netip.AddrPort, seq uint32) frame {
	const ipv4, versionAndLength, ttl = 0x0800, 0x45, 64
	f := make(frame, payloadAt+tcpHeader)
	network.PutUint16(f[ipAt-2:], ipv4)
	f[ipAt], f[protocolAt-1], f[protocolAt] = versionAndLength, ttl, byte(TCP)
	copy(f[sourceAt:], from.Addr().AsSlice())
	copy(f[destAt:], to.Addr().AsSlice())
	header := f[payloadAt:]
	network.PutUint16(header, from.Port())
	network.PutUint16(header[2:], to.Port())
	network.PutUint32(header[seqAt:], seq)
	header[offsetAt], header[flagsAt] = tcpHeader/4<<4, rst
	return f.seal()
}
