package bank

import (
	"math"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/oracle"
)

// Setbacks are rare while each is paid for by calmCost answers to varied transfers. mostCalm of those can be saved up.
const (
	calmCost = 5
	mostCalm = 3 * calmCost
)

// caution keeps unknown outcomes from hiding a loss. Each unknown transfer that is unlike the others doubles the
// number of final balances that are right, so a few dozen would make all of them right. Any number of like ones add
// little. So a client sends a varied transfer only if it can expect an answer, and otherwise the plain one.
type caution struct {
	// room is how many more varied transfers can be unknown at little cost, and flying is how many are under way.
	room, flying int
	// reserve is the room that is kept for outages, and calm counts the answers that are saved up.
	reserve, calm int
	// epoch rises at each setback, after which every client must show that it is still served.
	epoch int
	// setbacks counts, since the last fault or heal, the times that a client expected an answer and had none.
	setbacks int
	// clients are told apart by their streams.
	clients map[*prng.Stream]*standing
}

// standing is how one client's transfers have fared.
type standing struct {
	// streak counts its successes since its last unknown outcome.
	streak int
	// sent is the epoch of its latest transfer, and served that of its latest success.
	sent, served int
	// varied says that its transfer is under way, and is not the plain one.
	varied bool
}

// newCaution leaves room for about an eighth as many explanations as there are final balances within their reach,
// and for no more than can be searched in a moment.
func newCaution(accounts int, balance, plain int64) caution {
	bits := float64(accounts-2)*math.Log2(2*float64(balance)) + math.Log2(float64(plain))
	room := min(int(bits)-3, 30+2*accounts)
	return caution{room: room, reserve: room / 2, clients: map[*prng.Stream]*standing{}}
}

func (c *caution) of(client *prng.Stream) *standing {
	if c.clients[client] == nil {
		c.clients[client] = &standing{streak: 1}
	}
	return c.clients[client]
}

// mayVary is told that a client is about to send a transfer, and reports whether that may be a varied one. No outage
// can take more than a quarter of the room that is left, and each setback asks for a longer streak. When no room is
// left they still go one at a time: it is better that a world cannot PASS than that it is blind to its last faults.
func (c *caution) mayVary(client *prng.Stream) bool {
	s := c.of(client)
	s.sent = c.epoch
	s.varied = c.flying < max(1, (c.room+3)/4) && s.served == c.epoch && s.streak >= 1<<(2*min(c.setbacks, 8))
	if s.varied {
		c.flying++
	}
	return s.varied
}

// ended is told the outcome of each of a client's transfers.
func (c *caution) ended(client *prng.Stream, outcome oracle.Type) {
	s := c.of(client)
	switch outcome {
	case oracle.Ok:
		s.streak, s.served = s.streak+1, s.sent
	case oracle.Info:
		if s.streak = 0; s.varied {
			c.room--
		}
		if s.varied && s.sent == c.epoch {
			c.setBack()
		}
	default:
	}
	if s.varied {
		s.varied, c.flying = false, c.flying-1
		if outcome != oracle.Info {
			c.calm = min(c.calm+1, mostCalm)
		}
	}
}

// setBack takes one setback for an outage, which spares the clients of other nodes. Another shows that answers
// are lost by chance, and then no client's streak says much, unless that is rare and there is room to spare.
func (c *caution) setBack() {
	if c.epoch++; c.setbacks > 0 && c.calm >= calmCost && c.room > c.reserve {
		c.calm -= calmCost
	} else if c.setbacks++; c.setbacks > 1 {
		for _, s := range c.clients {
			s.streak = 0
		}
	}
}

// disturb is told that a fault has begun, or is about to be healed. The transfers that meet it should be varied.
func (c *caution) disturb() { c.setbacks = 0 }
