package names

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

const replicas = 200

// shop has app at 10.0.0.2, db at 10.0.0.3, and the replicas of web after them.
func shop() *system.System {
	sys, addr := &system.System{}, netip.MustParseAddr("10.0.0.1")
	add := func(names ...string) {
		addr = addr.Next()
		sys.Services = append(sys.Services, system.Service{Name: names[0], Addresses: []system.Address{{
			Prefix: netip.PrefixFrom(addr, 24), Names: names, Network: "shop_default", Container: "shop-" + names[0],
		}}})
	}
	add("app")
	add("db")
	for i := range replicas {
		add(fmt.Sprint("web-", i+1), "web")
	}
	return sys
}

func viewOf(seed int64, resolver system.Resolver) *view {
	sys := shop()
	sys.Services[0].Resolver = resolver
	return &view{sys: sys, asker: sys.Services[0], seed: seed, asked: map[string]int{}}
}

// question takes such as "A db".
func question(text string) *dns.Msg {
	kind, name, _ := strings.Cut(text, " ")
	return new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.StringToType[kind])
}

// spell gives such as "NOERROR 10.0.0.3".
func spell(reply *dns.Msg) string {
	if reply == nil {
		return "forwarded"
	}
	words := []string{dns.RcodeToString[reply.Rcode]}
	for _, record := range reply.Answer {
		words = append(words, dns.Field(record, 1))
	}
	return strings.Join(words, " ")
}

func TestAnswers(t *testing.T) {
	servers := []netip.Addr{netip.MustParseAddr("10.0.0.3")}
	plain, forwarding := viewOf(0, system.Resolver{}), viewOf(0, system.Resolver{Servers: servers})
	searching := viewOf(0, system.Resolver{Servers: servers, Options: []string{"rotate ndots:1"}})
	const db, name = "NOERROR 10.0.0.3", "NOERROR shop-db.shop_default."
	for text, want := range map[string][3]string{
		"A Db.shop_default":          {db, db, db},
		"AAAA db":                    {"NOERROR", "NOERROR", "NOERROR"},
		"MX db":                      {"NOERROR", "NOERROR", "NOERROR"},
		"SRV db":                     {"NOERROR", "forwarded", "forwarded"},
		"PTR 3.0.0.10.IN-ADDR.arpa":  {name, name, name},
		"PTR 3.9.0.10.in-addr.arpa":  {"NXDOMAIN", "forwarded", "forwarded"},
		"PTR 0.10.in-addr.arpa":      {"NXDOMAIN", "forwarded", "forwarded"},
		"A none":                     {"NXDOMAIN", "forwarded", "NOERROR"},
		"A none.test":                {"NXDOMAIN", "forwarded", "forwarded"},
		"SRV _pg._tcp.db":            {"NXDOMAIN", "forwarded", "forwarded"},
		"TXT 3.0.0.10.in-addr.arpa.": {"NOERROR", "forwarded", "forwarded"},
	} {
		for i, v := range []*view{plain, forwarding, searching} {
			require.Equal(t, want[i], spell(v.answer(question(text))), "%s, of view %d", text, i)
		}
	}
	reply := plain.answer(question("A Db"))
	require.Equal(t, "Db.\t600\tIN\tA\t10.0.0.3", reply.Answer[0].String())
	require.True(t, reply.RecursionAvailable, "or Go takes an empty answer for a lame referral")
}

func TestTheOrderOfReplicasChangesAndFollowsTheSeed(t *testing.T) {
	web := func(v *view) string { return spell(v.answer(question("A web"))) }
	one, again := viewOf(1, system.Resolver{}), viewOf(1, system.Resolver{})
	first, second := web(one), web(one)
	require.NotEqual(t, first, second)
	require.ElementsMatch(t, strings.Fields(first), strings.Fields(second))
	again.answer(question("A web.shop_default"))
	require.Equal(t, []string{first, second}, []string{web(again), web(again)})
	require.NotEqual(t, first, web(viewOf(2, system.Resolver{})))
}

func TestAnAnswerIsCutToWhatTheAskerTakes(t *testing.T) {
	for _, c := range []struct {
		transport  string
		edns, most int
		cut        bool
	}{
		{udp, 0, 512, true}, {udp, 100, 512, true}, {udp, 1232, 1232, true}, {udp, 4096, 4096, false},
		{tcp, 512, 1 << 16, false},
	} {
		query, reply := question("A web"), new(dns.Msg)
		if c.edns > 0 {
			query.SetEdns0(uint16(c.edns), false)
		}
		message := pack(query, viewOf(0, system.Resolver{}).answer(query), c.transport)
		require.NoError(t, reply.Unpack(message))
		require.LessOrEqual(t, len(message), c.most, c)
		require.Equal(t, c.cut, reply.Truncated, c)
		require.Equal(t, c.cut, len(reply.Answer) < replicas, c)
		require.NotEmpty(t, reply.Answer, c)
	}
}

func TestANameTooLongForDNSFailsAtOnce(t *testing.T) {
	v, query, reply := viewOf(0, system.Resolver{}), question("PTR 3.0.0.10.in-addr.arpa"), new(dns.Msg)
	v.sys.Services[1].Addresses[0].Container = strings.Repeat("x", 64)
	require.NoError(t, reply.Unpack(pack(query, v.answer(query), udp)))
	require.Equal(t, "SERVFAIL", spell(reply))
}

func TestWhatIsNoQueryIsRefusedOrIgnored(t *testing.T) {
	changed := func(change func(*dns.Msg)) []byte {
		query := question("A db")
		change(query)
		message, err := query.Pack()
		require.NoError(t, err)
		return message
	}
	whole := changed(func(*dns.Msg) {})
	for want, messages := range map[string][][]byte{
		"FORMERR": {whole[:14], changed(func(m *dns.Msg) { m.Question = nil })},
		"NOTIMP":  {changed(func(m *dns.Msg) { m.Opcode = dns.OpcodeUpdate })},
		"":        {nil, whole[:11], changed(func(m *dns.Msg) { m.Response = true })},
	} {
		for _, message := range messages {
			query, refusal := read(message)
			require.Nil(t, query)
			if want == "" {
				require.Nil(t, refusal)
			} else {
				require.Equal(t, want, spell(refusal))
			}
		}
	}
}
