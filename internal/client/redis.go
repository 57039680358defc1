package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
	"github.com/tidwall/gjson"

	"github.com/thesis/thesis/pkg/oracle"
)

type redisOptions struct {
	User     Secret `json:"user"`
	Password Secret `json:"password"`
	// Wait is how many replicas must have a write for it to count as acknowledged.
	Wait     int             `json:"wait"`
	Sentinel sentinelOptions `json:"sentinel"`
	secured
}

type sentinelOptions struct {
	Master    string   `json:"master"`
	Addresses []string `json:"addresses"`
	User      Secret   `json:"user"`
	Password  Secret   `json:"password"`
}

// redisRefusals are the errors that Redis gives before it runs a command, or a
// script's first write.
var redisRefusals = []string{
	"ASK", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "NOAUTH", "NOPERM", "NOREPLICAS", "OOM", "READONLY", "TRYAGAIN",
}

const casScript = `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end redis.call('SET', KEYS[1], ARGV[2]) return 1`

// silenceRedis keeps the library off stderr. Its errors reach the history anyway.
var silenceRedis = sync.OnceFunc(logging.Disable)

func (o *redisOptions) Validate() error {
	s := o.Sentinel
	switch {
	case o.Wait < 0:
		return errors.New("wait counts replicas, and cannot be negative")
	case (s.Master == "") != (len(s.Addresses) == 0), s.Master == "" && (s.User != Secret{} || s.Password != Secret{}):
		return errors.New("sentinel needs both master, the name that the Sentinels know, and addresses")
	}
	for _, address := range s.Addresses {
		if _, port, _ := net.SplitHostPort(address); port == "" {
			return fmt.Errorf("the Sentinel %q needs a port, as in s1:26379", address)
		}
	}
	return o.TLS.validate()
}

func (*redisOptions) Supports(_, _ string) bool { return true }

// NeedsLeaderRoute reports whether the options would be ignored on another route.
func NeedsLeaderRoute(o Options) bool {
	r, ok := o.(*redisOptions)
	return ok && r.Sentinel.Master != ""
}

func (o *redisOptions) Open(e Endpoint) (Client, error) {
	silenceRedis()
	e, err := o.TLS.secure(e)
	link := func(address string, user, password Secret) *redisLink {
		return &redisLink{dial: e.Dial, address: address, user: user.In(e.Secrets), password: password.In(e.Secrets)}
	}
	c := &redisClient{redisOptions: o, workload: e.Workload, node: link(e.Address, o.User, o.Password)}
	for _, address := range o.Sentinel.Addresses {
		c.sentinels = append(c.sentinels, link(address, o.Sentinel.User, o.Sentinel.Password))
	}
	return c, err
}

type redisClient struct {
	*redisOptions
	workload string
	node     *redisLink
	// sentinels starts with the one to ask next.
	sentinels []*redisLink
}

func (c *redisClient) Do(ctx context.Context, req Request) (reply Reply) {
	err := c.node.use(ctx, func(conn *redis.Conn) (err error) {
		var wrote bool
		reply, wrote, err = c.send(ctx, conn, req)
		// A nil that is not GET's is no error of the server's, though the library makes it one.
		if _, answered := errors.AsType[redis.Error](err); !answered || errors.Is(err, redis.Nil) {
			err = c.node.socket.blame(err)
		}
		if err != nil || !wrote || c.Wait == 0 {
			return err
		}
		// With no timeout of its own, WAIT answers only once the replicas have the write.
		copies, err := conn.Do(ctx, "WAIT", c.Wait, 0).Int()
		if err != nil || copies < c.Wait {
			reply = broke(ctx, req, fmt.Sprintf("written, but WAIT gave %d, %v", copies, cause(err)))
		}
		return err
	})
	switch {
	case err == nil || reply.Type == oracle.Info:
		return reply
	case errors.Is(err, errNotSent):
		return Unsent(ctx, err)
	}
	return redisFailure(ctx, req, err)
}

func redisFailure(ctx context.Context, req Request, err error) Reply {
	if _, answered := errors.AsType[redis.Error](err); !answered {
		return broke(ctx, req, cause(err))
	}
	words := append(strings.Fields(err.Error()), "")
	switch code := words[0]; {
	case code == "EXECABORT":
		return refused(err)
	case code == "WRONGTYPE":
		return Malformed("a key holds what no client wrote: %v", err)
	case req.F == FTxn:
		// Redis rolls nothing back, and after a refused MULTI it takes each step by itself.
		return unknown(err)
	case code == "MOVED" && len(words) > 2:
		return redirected(words[2], err)
	case slices.Contains(redisRefusals, code):
		return refused(err)
	}
	return broke(ctx, req, err)
}

func (c *redisClient) send(ctx context.Context, conn *redis.Conn, req Request) (_ Reply, wrote bool, _ error) {
	value := string(req.Value)
	switch {
	case req.F == FTxn:
		return redisTxn(ctx, conn, StepsOf(req.Value))
	case req.F == "add":
		return succeeded(nil), true, conn.SAdd(ctx, req.Key, value).Err()
	case req.F == "write":
		status, err := conn.Set(ctx, req.Key, value, 0).Result()
		if err == nil && status != "OK" {
			err = fmt.Errorf("SET gave %q", status)
		}
		return succeeded(nil), true, err
	case req.F == "cas":
		swapped, err := conn.Eval(ctx, casScript, []string{req.Key}, gjson.Get(value, "0").Raw, gjson.Get(value, "1").Raw).Bool()
		if !swapped {
			return refused(ErrMismatch), false, err
		}
		return succeeded(nil), true, err
	case c.workload == Set:
		members, err := conn.SMembers(ctx, req.Key).Result()
		return succeeded(storedList(members)), false, err
	}
	value, err := conn.Get(ctx, req.Key).Result()
	if errors.Is(err, redis.Nil) {
		return succeeded(null), false, nil
	}
	return succeeded(stored(value)), false, err
}

func redisTxn(ctx context.Context, conn *redis.Conn, steps []Step) (_ Reply, wrote bool, _ error) {
	multi, lists := conn.TxPipeline(), map[int]*redis.StringSliceCmd{}
	for i, step := range steps {
		if step.Appends() {
			multi.RPush(ctx, step.Key, string(step.Value))
		} else {
			lists[i] = multi.LRange(ctx, step.Key, 0, -1)
		}
	}
	_, err := multi.Exec(ctx)
	for i, list := range lists {
		steps[i].Value = storedList(list.Val())
	}
	return succeeded(EncodeSteps(steps)), len(lists) < len(steps), err
}

func (c *redisClient) Role(ctx context.Context) (role string, err error) {
	err = c.node.use(ctx, func(conn *redis.Conn) error {
		info, err := conn.Info(ctx, "replication").Result()
		if role = Follower; slices.Contains(strings.Fields(info), "role:master") {
			role = Leader
		}
		return err
	})
	return role, cause(err)
}

// Locate asks one Sentinel, and the next one after a failure.
func (c *redisClient) Locate(ctx context.Context) (address string, err error) {
	if len(c.sentinels) == 0 {
		return "", nil
	}
	sentinel := c.sentinels[0]
	err = sentinel.use(ctx, func(conn *redis.Conn) error {
		parts, err := conn.Do(ctx, "SENTINEL", "get-master-addr-by-name", c.Sentinel.Master).StringSlice()
		if err != nil && !errors.Is(err, redis.Nil) {
			return cause(err)
		} else if len(parts) != 2 {
			return fmt.Errorf("it knows no master called %q", c.Sentinel.Master)
		}
		address = net.JoinHostPort(parts[0], parts[1])
		return nil
	})
	if err != nil {
		c.sentinels = append(c.sentinels[1:], sentinel)
		return "", fmt.Errorf("asking the Sentinel %s: %w", sentinel.address, err)
	}
	return address, nil
}

func (c *redisClient) Close() {
	for _, link := range append(c.sentinels, c.node) {
		link.close()
	}
}

// redisLink is a connection to one server. The library is given that one socket
// and can get no other, so it has no way to send a command again.
type redisLink struct {
	dial                    func(context.Context, string) (net.Conn, error)
	address, user, password string

	socket *watched
	pool   *redis.Client
	conn   *redis.Conn
}

// use connects if need be, and drops the connection after any error, since the
// library gives a connection up even after some that the server sent.
func (l *redisLink) use(ctx context.Context, ask func(*redis.Conn) error) (err error) {
	fresh := l.socket == nil
	if fresh {
		if err := l.connect(ctx); err != nil {
			return fmt.Errorf("%w: %w", errNotSent, err)
		}
	}
	socket := l.socket
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if fresh {
		// The library logs in with its first command.
		if err := l.conn.Ping(ctx).Err(); err != nil {
			stop()
			l.close()
			return fmt.Errorf("%w: %w", errNotSent, cause(err))
		}
	}
	if err = ask(l.conn); !stop() || err != nil {
		l.close()
	}
	return err
}

func (l *redisLink) connect(ctx context.Context) error {
	conn, err := l.dial(ctx, l.address)
	if err != nil {
		return err
	}
	socket := &watched{Conn: conn}
	unused := make(chan net.Conn, 1)
	unused <- socket
	close(unused)
	l.socket, l.pool = socket, redis.NewClient(&redis.Options{
		Addr: l.address, Username: l.user, Password: l.password, AuthEmptyPassword: true, Protocol: 2, DisableIdentity: true,
		PoolSize: 1, MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1, WriteTimeout: -1,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if socket, ok := <-unused; ok {
				return socket, nil
			}
			return nil, net.ErrClosed
		},
	})
	l.conn = l.pool.Conn()
	return nil
}

func (l *redisLink) close() {
	if l.socket != nil {
		_, _, _ = l.socket.Close(), l.conn.Close(), l.pool.Close()
		l.socket = nil
	}
}
