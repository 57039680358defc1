package names

import (
	"encoding/binary"
	"os"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/system"
)

const (
	dnsPort = 53
	// hiddenPort is where the server really listens, so that a service can take port 53 on all its addresses. It is
	// above the ports that the kernel hands out.
	hiddenPort = 65053
)

// Where IPv4's header has its addresses, and where UDP's and TCP's have the port that a packet goes to.
const sourceAt, destAt, destPortAt = 12, 16, 2

// redirect has a namespace send what is meant for the server's port 53 to hiddenPort. That takes NAT, since a user
// namespace may not rewrite packets otherwise. NAT tracks connections in a table that drops packets when it is full,
// so all others are kept out of it, unless trackAll is set.
func redirect(ns *os.File, trackAll bool) error {
	var batch nftables.Conn
	table := batch.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "thesis-dns"})
	add := func(chain nftables.Chain, rules ...[]expr.Any) {
		chain.Table = table
		batch.AddChain(&chain)
		for _, rule := range rules {
			batch.AddRule(&nftables.Rule{Table: table, Chain: &chain, Exprs: rule})
		}
	}
	add(nftables.Chain{
		Name: "redirect", Type: nftables.ChainTypeNAT,
		Hooknum: nftables.ChainHookOutput, Priority: nftables.ChainPriorityNATDest,
	}, toHiddenPort(unix.IPPROTO_UDP), toHiddenPort(unix.IPPROTO_TCP))
	if !trackAll {
		others := slices.Concat(
			compareWithServer(sourceAt, expr.CmpOpNeq), compareWithServer(destAt, expr.CmpOpNeq),
			[]expr.Any{&expr.Notrack{}})
		add(nftables.Chain{
			Name: "in", Type: nftables.ChainTypeFilter,
			Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityRaw,
		}, others)
		add(nftables.Chain{
			Name: "out", Type: nftables.ChainTypeFilter,
			Hooknum: nftables.ChainHookOutput, Priority: nftables.ChainPriorityRaw,
		}, others)
	}
	// The library's own way into a namespace panics on a kernel that has no nfnetlink.
	return netns.Do(ns, batch.Flush)
}

func compareWithServer(addressAt uint32, op expr.CmpOp) []expr.Any {
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: addressAt, Len: 4},
		&expr.Cmp{Register: 1, Op: op, Data: system.NameServer.AsSlice()},
	}
}

func toHiddenPort(protocol byte) []expr.Any {
	return append(compareWithServer(destAt, expr.CmpOpEq),
		&expr.Meta{Register: 1, Key: expr.MetaKeyL4PROTO},
		&expr.Cmp{Register: 1, Data: []byte{protocol}},
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: destPortAt, Len: 2},
		&expr.Cmp{Register: 1, Data: binary.BigEndian.AppendUint16(nil, dnsPort)},
		&expr.Immediate{Register: 1, Data: system.NameServer.AsSlice()},
		&expr.Immediate{Register: 2, Data: binary.BigEndian.AppendUint16(nil, hiddenPort)},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegProtoMin: 2},
	)
}
