// Package names is a world's DNS server. It listens at system.NameServer in each network namespace, and answers as
// Docker's does. Its packets never cross the fabric, so no fault meets them, but for those that it forwards.
package names

import (
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/miekg/dns"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/system"
)

// ttl is Docker's, in seconds.
const ttl = 600

// maxDatagram is the most that UDP carries over IPv4.
const maxDatagram = 65507

// The transports, as package net names them.
const udp, tcp = "udp", "tcp"

// view answers for one asker.
type view struct {
	sys   *system.System
	asker system.Service
	seed  int64

	mu sync.Mutex
	// asked counts the answers given for each name that has several addresses.
	asked map[string]int
}

// read returns the query in a message, or else the refusal to send, which is nil for what deserves none.
func read(message []byte) (query, refusal *dns.Msg) {
	const headerSize = 12
	query = new(dns.Msg)
	err := query.Unpack(message)
	switch {
	case len(message) < headerSize || query.Response:
		return nil, nil
	case query.Opcode != dns.OpcodeQuery:
		return nil, replyTo(&dns.Msg{MsgHdr: query.MsgHdr}, dns.RcodeNotImplemented)
	case err != nil || len(query.Question) != 1:
		return nil, replyTo(&dns.Msg{MsgHdr: query.MsgHdr}, dns.RcodeFormatError)
	}
	return query, nil
}

func replyTo(query *dns.Msg, code int) *dns.Msg {
	reply := new(dns.Msg).SetRcode(query, code)
	reply.RecursionAvailable = true
	return reply
}

// answer returns nil for a query that is to be forwarded.
func (v *view) answer(query *dns.Msg) *dns.Msg {
	question, reply := query.Question[0], replyTo(query, dns.RcodeSuccess)
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET, Ttl: ttl}
	addresses, host := v.sys.Resolve(v.asker, question.Name), v.sys.NameAt(v.asker, reversed(question.Name))
	forAddress := question.Qtype == dns.TypeA || question.Qtype == dns.TypeAAAA
	switch {
	case addresses != nil && question.Qtype == dns.TypeA:
		v.shuffle(question.Name, addresses)
		for _, addr := range addresses {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: addr.AsSlice()})
		}
	case host != "" && question.Qtype == dns.TypePTR:
		reply.Answer = []dns.RR{&dns.PTR{Hdr: header, Ptr: dns.Fqdn(host)}}
	case addresses != nil && (forAddress || question.Qtype == dns.TypeMX):
	case forAddress && v.asker.Resolver.SetsNdots() && dns.CountLabel(question.Name) == 1:
		// The empty answer sends the asker on to its search domains.
	case len(v.asker.Resolver.Servers) > 0:
		return nil
	case addresses == nil && host == "":
		reply.Rcode = dns.RcodeNameError
	}
	return reply
}

// shuffle gives an order that depends only on the seed, the asker, the name, and how often that has been asked for.
func (v *view) shuffle(name string, addresses []netip.Addr) {
	if len(addresses) < 2 {
		return
	}
	name = strings.ToLower(name)
	v.mu.Lock()
	turn := v.asked[name]
	v.asked[name]++
	v.mu.Unlock()
	copy(addresses, prng.Choose(prng.New(v.seed, "dns/"+v.asker.Name+"/"+name, turn), addresses, len(addresses)))
}

// reversed returns the address that a name under in-addr.arpa stands for, or the zero value.
func reversed(name string) netip.Addr {
	digits, ok := strings.CutSuffix(strings.ToLower(name), ".in-addr.arpa.")
	if !ok {
		return netip.Addr{}
	}
	parts := strings.Split(digits, ".")
	slices.Reverse(parts)
	addr, _ := netip.ParseAddr(strings.Join(parts, "."))
	return addr
}

// pack cuts a reply down to what the asker can take over a transport.
func pack(query, reply *dns.Msg, transport string) []byte {
	size := dns.MaxMsgSize
	if transport == udp {
		size = dns.MinMsgSize
		if options := query.IsEdns0(); options != nil {
			size = min(int(options.UDPSize()), maxDatagram)
		}
	}
	reply.Truncate(size)
	message, err := reply.Pack()
	if err != nil {
		// A container's name may be too long for DNS.
		message, _ = replyTo(query, dns.RcodeServerFailure).Pack()
	}
	return message
}
