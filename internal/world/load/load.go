// Package load runs a world's clients and writes its history.
package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/wire"
	"github.com/thesis/thesis/internal/world/client"
	"github.com/thesis/thesis/internal/world/cluster"
	"github.com/thesis/thesis/internal/world/fabric"
	"github.com/thesis/thesis/internal/world/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// errorPause keeps a client whose node is down from flooding the history.
const errorPause = 10 * time.Millisecond

// Load is the clients of one world.
type Load struct {
	workload.Generator
	world   schema.World
	rec     *wire.Recorder
	options client.Options
	// workers make the history. The first at each node only reads.
	workers []*worker
	// probers and roles, one of each at every node, stay out of it.
	probers []*worker
	roles   []*roleAsker

	malformed sync.Once
}

// worker is a client with its home node.
type worker struct {
	client.Client
	node string
	// process changes after an unknown outcome, since that operation never ends.
	process int64
}

// ControlHost names the address from which thesis probes and asks for roles.
const ControlHost = "client:control"

// Hosts lists the clients' addresses: the control host, then each client of the history.
func Hosts(w schema.World) []fabric.Host {
	hosts := make([]fabric.Host, w.Workload.Clients+1)
	addr := system.ClientNet.Addr()
	for i := range hosts {
		addr = addr.Next()
		hosts[i] = fabric.Host{
			Name: "client:" + strconv.Itoa(i-1), Everywhere: true,
			Addresses: []netip.Prefix{netip.PrefixFrom(addr, system.ClientNet.Bits())},
		}
	}
	for i := range w.Workload.Clients {
		hosts[i+1].Home = w.Nodes[i%len(w.Nodes)].Name
	}
	hosts[0].Name = ControlHost
	return hosts
}

// Open makes the clients. Hosts must be plugged into this process's network.
func Open(spec wire.Spec, rec *wire.Recorder) (*Load, error) {
	w := spec.World
	kind, err := workload.Lookup(w.Workload.Type)
	if err != nil {
		return nil, err
	}
	l := &Load{Generator: kind.New(w.Workload), world: w, rec: rec}
	if l.options, err = client.OptionsOf(w.Client); err != nil {
		return nil, err
	}
	open := func(from fabric.Host, home schema.Node, process int) *worker {
		c, failed := l.options.Open(client.Endpoint{
			Address: net.JoinHostPort(home.Name, strconv.Itoa(home.Port)),
			Dial:    dialer(spec.System, from.Addresses[0].Addr()),
			Secrets: spec.Secrets,
		})
		err = errors.Join(err, failed)
		return &worker{c, home.Name, int64(process)}
	}
	hosts := Hosts(w)
	for i, host := range hosts[1:] {
		l.workers = append(l.workers, open(host, w.Nodes[i%len(w.Nodes)], i))
	}
	for _, node := range w.Nodes {
		l.probers = append(l.probers, open(hosts[0], node, 0))
		if l.options.Supports(w.Workload.Type, client.FRole) {
			l.roles = append(l.roles, &roleAsker{worker: open(hosts[0], node, 0)})
		}
	}
	return l, err
}

func dialer(sys system.System, from netip.Addr) func(context.Context, string) (net.Conn, error) {
	d := net.Dialer{LocalAddr: &net.TCPAddr{IP: from.AsSlice()}}
	return func(ctx context.Context, address string) (net.Conn, error) {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		_, addr, ok := sys.Lookup(host)
		if !ok {
			return nil, fmt.Errorf("no service is called %q", host)
		}
		conn, err := d.DialContext(ctx, "tcp4", net.JoinHostPort(addr.String(), port))
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = fmt.Errorf("%s: %w", address, op.Err)
		}
		return conn, err
	}
}

// Close closes the clients.
func (l *Load) Close() {
	var closing sync.WaitGroup
	for _, w := range append(l.workers, l.probers...) {
		closing.Go(w.Close)
	}
	for _, r := range l.roles {
		closing.Go(r.Close)
	}
	closing.Wait()
}

// Run keeps the clients busy until stop ends, and returns when their last
// operations have. If ctx ends, those are cut short.
func (l *Load) Run(ctx, stop context.Context) {
	var running sync.WaitGroup
	for i, w := range l.workers {
		running.Go(func() { l.drive(ctx, stop, w, prng.New(l.world.Seed, "client", i), i < len(l.world.Nodes)) })
	}
	for _, r := range l.roles {
		running.Go(func() { l.watchRole(stop, r) })
	}
	running.Wait()
}

func (l *Load) drive(ctx, stop context.Context, w *worker, rng *prng.Stream, reader bool) {
	var interval time.Duration
	if rate := l.world.Workload.Rate; rate > 0 {
		interval = time.Duration(len(l.workers)) * time.Second / time.Duration(rate)
	}
	// The gaps are random, with the interval as their mean, so that operations overlap.
	for next := time.Now(); cluster.Sleep(stop, time.Until(next)); {
		next = time.Now().Add(time.Duration(rng.IntN(2*int(interval) + 1)))
		if reply := l.perform(ctx, w, l.Next(rng, reader), false); reply.Type != oracle.Ok && reply.Error != client.ErrMismatch {
			cluster.Sleep(stop, errorPause)
		}
	}
}

// perform puts one operation in the history: its invoke before it is sent, and
// its completion after the reply.
func (l *Load) perform(ctx context.Context, w *worker, req client.Request, final bool) client.Reply {
	rec := oracle.Record{Process: w.process, Type: oracle.Invoke, F: req.F, Key: req.Key, Value: req.Value, Node: w.node, Final: final}
	l.rec.Record(rec)
	reply := l.ask(ctx, w, req)
	rec.Type, rec.Error = reply.Type, reply.Error
	if reply.Type == oracle.Ok {
		rec.Value = reply.Value
	}
	l.rec.Record(rec)
	if reply.Type == oracle.Info {
		w.process += int64(len(l.workers))
	}
	if reply.Malformed {
		l.malformed.Do(func() {
			l.rec.Problem(schema.ClientProtocol.Reason("%s %s at %s: %s", req.F, req.Key, w.node, reply.Error).At(w.node))
		})
	}
	return reply
}

// ask sends a request and validates the reply.
func (l *Load) ask(ctx context.Context, w *worker, req client.Request) client.Reply {
	ctx, cancel := context.WithTimeout(ctx, l.world.Workload.Timeout)
	defer cancel()
	reply := w.Do(ctx, req)
	if reply.Type != oracle.Ok {
		return reply
	}
	var err error
	if reply.Value, err = l.Complete(req, reply.Value); err != nil {
		return client.Malformed("%v", err)
	}
	return reply
}

// FinalReads reads every key at every node, trying each until ctx ends.
func (l *Load) FinalReads(ctx context.Context) {
	var reading sync.WaitGroup
	reads := l.Final()
	for _, w := range l.workers[:len(l.world.Nodes)] {
		reading.Go(func() {
			for _, req := range reads {
				_ = cluster.Until(ctx, func() error {
					if ctx.Err() != nil {
						return nil
					}
					// A malformed answer has cost the world its PASS, and would only come again.
					if reply := l.perform(ctx, w, req, true); reply.Type != oracle.Ok && !reply.Malformed {
						return errors.New(reply.Error)
					}
					return nil
				})
			}
		})
	}
	reading.Wait()
}
